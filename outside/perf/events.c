#include "outside/perf/events.h"

#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "outside/arch/arch.h"

struct opened_event {
	uint64_t id, set; /* the set goes by the id of its first event */
	int fd;
};

struct pp_perf_events {
	GArray *opened; /* struct opened_event, by id, which the kernel counts up */
	uint64_t period_ns;
	unsigned references;
};

struct pp_perf_events *pp_perf_events_ref(struct pp_perf_events *events)
{
	if (events)
		events->references++;
	return events;
}

void pp_perf_events_unref(struct pp_perf_events *events)
{
	if (!events || --events->references > 0)
		return;
	for (unsigned i = 0; i < events->opened->len; i++)
		close(g_array_index(events->opened, struct opened_event, i).fd);
	g_array_unref(events->opened);
	g_free(events);
}

bool pp_perf_events_are_shared(const struct pp_perf_events *events)
{
	return events->references > 1;
}

static struct perf_event_attr clock_attr(uint32_t stack_size, uint64_t period_ns, bool at_exec)
{
	struct perf_event_attr attr = pp_perf_base_attr();

	attr.config = PERF_COUNT_SW_TASK_CLOCK;
	attr.sample_period = period_ns;
	attr.sample_type = PP_PERF_SAMPLE_TYPE;
	attr.sample_regs_user = PP_PERF_REGS_MASK;
	attr.sample_stack_user = stack_size;
	attr.exclude_kernel = 0;
	attr.disabled = attr.enable_on_exec = at_exec;
	attr.inherit = attr.sample_id_all = 1;
	attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
	return attr;
}

static bool open_set(struct pp_perf_events *events, const struct pp_perf_rings *rings,
		     struct perf_event_attr *attr, pid_t tid)
{
	uint64_t set = 0;

	for (unsigned i = 0; i < rings->count; i++) {
		struct opened_event event = { .fd = pp_perf_open(attr, tid, rings->each[i].cpu) };

		if (event.fd < 0 && !attr->exclude_kernel && (errno == EACCES || errno == EPERM)) {
			attr->exclude_kernel = 1;
			event.fd = pp_perf_open(attr, tid, rings->each[i].cpu);
		}
		if (event.fd < 0)
			return errno == ESRCH;

		bool is_joined =
			ioctl(event.fd, PERF_EVENT_IOC_SET_OUTPUT, rings->each[i].fd) == 0 &&
			ioctl(event.fd, PERF_EVENT_IOC_ID, &event.id) == 0;

		event.set = set = set ?: event.id;
		g_array_append_val(events->opened, event);
		if (!is_joined)
			return false;
	}
	return true;
}

/* A quarter of the descriptors are left for files. */
static bool has_room_for(uint64_t count)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_NOFILE, &limit) == 0 && count <= limit.rlim_cur / 4 * 3;
}

struct pp_perf_events *pp_perf_events_open(const struct pp_perf_rings *rings, const GArray *tids,
					   uint64_t period_ns, bool at_exec)
{
	struct perf_event_attr attr = clock_attr(rings->stack_size, period_ns, at_exec);
	struct pp_perf_events *events = pp_perf_events_ref(g_new0(struct pp_perf_events, 1));
	bool is_whole = has_room_for((uint64_t)tids->len * rings->count);

	events->opened = g_array_new(false, false, sizeof(struct opened_event));
	events->period_ns = period_ns;
	errno = EMFILE;
	for (unsigned i = 0; is_whole && i < tids->len; i++)
		is_whole = open_set(events, rings, &attr, g_array_index(tids, pid_t, i));
	if (is_whole && events->opened->len > 0 &&
	    has_room_for(
		    g_array_index(events->opened, struct opened_event, events->opened->len - 1).fd))
		return events;

	int cause = is_whole && events->opened->len > 0 ? EMFILE : errno;

	pp_perf_events_unref(events);
	errno = cause;
	return NULL;
}

static int compare_id(const void *id, const void *event)
{
	uint64_t one = *(const uint64_t *)id, other = ((const struct opened_event *)event)->id;

	return (one > other) - (one < other);
}

uint64_t pp_perf_events_set_of(const struct pp_perf_events *events, uint64_t event_id)
{
	const struct opened_event *event = bsearch(&event_id, events->opened->data,
						   events->opened->len, sizeof(*event), compare_id);

	return event ? event->set : 0;
}

void pp_perf_events_set_period(struct pp_perf_events *events, uint64_t period_ns)
{
	for (unsigned i = 0; period_ns != events->period_ns && i < events->opened->len; i++)
		ioctl(g_array_index(events->opened, struct opened_event, i).fd,
		      PERF_EVENT_IOC_PERIOD, &period_ns);
	events->period_ns = period_ns;
}
