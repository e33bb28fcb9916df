/* In wall mode: how often the cgroup's CPU quota held the process back. Context: the sampler. */
#include <fcntl.h>
#include <linux/limits.h>
#include <string.h>

#include "format/text.h"
#include "preload/blocking/files.h"
#include "preload/sampler/record/sink.h"
#include "preload/sampler/record/sinks.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/counters.h"
#include "preload/signal_safe/state/plan.h"

struct throttle_figures {
	uint64_t periods, throttles, throttled_ns;
};

static char stat_path[PATH_MAX];
static struct throttle_figures before;
static uint64_t due_ns;
static bool has_looked;

static uint64_t figure(const char *text, const char *name)
{
	const char *value = pp_find_after(text, name);

	return value ? pp_take_number(&value, 10) : 0;
}

/* cpu.stat: cgroup v1 gives nanoseconds, and v2 microseconds. */
static struct throttle_figures read_figures(void)
{
	char text[1024];

	pp_read_file(AT_FDCWD, stat_path, text, sizeof(text));
	return (struct throttle_figures){ figure(text, "nr_periods "),
					  figure(text, "nr_throttled "),
					  figure(text, "throttled_time ") +
						  1000 * figure(text, "throttled_usec ") };
}

/* From `group` upward, the nearest that has a quota. A container sees its own group as the root. */
static bool find_quota(const char *mount, const char *group)
{
	size_t length = 0;

	while (group && group[length] && group[length] != '\n')
		length++;
	for (; group; length--) {
		if (length == 0 || group[length] == '/' || group[length] == '\n') {
			pp_format(stat_path, sizeof(stat_path), "%s%.*s/cpu.stat", mount,
				  (int)length, group);
			before = read_figures();
			if (before.periods > 0)
				return true;
		}
		if (length == 0)
			break;
	}
	stat_path[0] = 0;
	return false;
}

static void look_for_quota(void)
{
	static char groups[2 * PATH_MAX] = "";

	pp_read_file(AT_FDCWD, "/proc/thread-self/cgroup", groups, sizeof(groups));
	has_looked = true;
	if (!find_quota("/sys/fs/cgroup/cpu",
			pp_find_after(groups, ":cpu,cpuacct:") ?: pp_find_after(groups, ":cpu:")))
		find_quota("/sys/fs/cgroup", pp_find_after(groups, "0::"));
}

static void put_count(enum pp_counter counter, uint64_t amount)
{
	struct pp_record record = pp_counter_record(counter, amount);

	pp_sinks_put(&record);
}

static void count_throttles(void)
{
	struct throttle_figures now = has_looked && stat_path[0] ? read_figures() : before;

	if (now.throttles <= before.throttles || now.throttled_ns < before.throttled_ns)
		return;
	put_count(PP_COUNT_THROTTLES, now.throttles - before.throttles);
	put_count(PP_COUNT_THROTTLED_NS, now.throttled_ns - before.throttled_ns);
	before = now;
}

/* A process that is gone within 20 ms is spared the search. */
static uint64_t poll_quota(uint64_t now_ns)
{
	if (!pp_plan.is_wall) {
		has_looked = false;
	} else if (now_ns >= due_ns && now_ns >= pp_plan.since_ns + 20 * PP_MS_NS) {
		if (has_looked && stat_path[0])
			count_throttles();
		else
			look_for_quota();
		due_ns = now_ns + (stat_path[0] ? PP_SECOND_NS / 4 : PP_SECOND_NS);
	}
	return PP_NEVER;
}

static void count_at_close(struct pp_sink *sink __attribute__((unused)))
{
	count_throttles();
}

static void forget(void)
{
	has_looked = false;
	due_ns = 0;
}

const struct pp_component pp_component_throttle = { .sampler_after_fork = forget,
						    .poll = poll_quota,
						    .sink_closing = count_at_close };
