#include "outside/rounds/rounds.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "outside/record/old_pieces.h"
#include "outside/rounds/perf_news.h"
#include "outside/sampling/image.h"
#include "outside/sampling/visit.h"

#define LEAST_STAY_NS (10 * PP_MS_NS)
#define LONGEST_REST_NS (20 * PP_MS_NS)

/*
 * While an interpreter is sampled by stops, its events only tell of its code. A child inherits
 * their period, so it is not lengthened for one that starts children.
 */
#define IDLE_PERIOD_NS (60 * PP_SECOND_NS)

static void take_stop(const struct pp_stopped *stopped, void *context)
{
	struct pp_outside *outside = context;

	pp_perf_news_drain(outside);

	const struct pp_sampled_image *image = pp_roster_find(outside, stopped->pid);
	struct pp_outside_thread *thread =
		image ? pp_outside_thread_find(image, stopped->tid) : NULL;

	if (thread)
		outside->run.method->take_stop(thread, stopped);
}

/* For an exec that no perf event has told of. */
static void follow_layout(struct pp_outside *outside, struct pp_sampled_image *image,
			  uint64_t now_ns)
{
	struct pp_task_stat stat = { 0 };

	pp_proc_stat(image->process_fd, &stat);
	image = pp_roster_follow_exec(outside, image, stat.name, now_ns);
	if (image)
		pp_sampled_image_read_code(image);
}

static void tend(struct pp_outside *outside, struct pp_sampled_image *image, uint64_t now_ns)
{
	if (image->is_gone) {
		pp_roster_end(outside, image, PP_END_GONE, image->exited_ns ?: now_ns);
		return;
	}
	if (image->has_other_layout) {
		follow_layout(outside, image, now_ns);
		return;
	}
	if (image->may_lack_code)
		pp_sampled_image_read_code(image);
	image->may_lack_code = false;
	if (image->events && image->needs_stops) {
		bool is_needed = image->stops_refused_ns || image->has_forked ||
				 pp_perf_events_are_shared(image->events);

		pp_perf_events_set_period(image->events,
					  is_needed ? outside->run.period_ns : IDLE_PERIOD_NS);
	}
	pp_visit(image, now_ns);
	outside->has_new_piece |= pp_sampled_image_rotate(image, now_ns);
}

/* Images rotate at different times, and each would find the same pieces too old. */
static void remove_old_pieces(struct pp_outside *outside, uint64_t now_ns)
{
	const struct pp_settings *settings = &outside->run.settings;

	if (!outside->has_new_piece || now_ns < outside->removal_due_ns)
		return;
	outside->has_new_piece = false;
	outside->removal_due_ns =
		now_ns + (settings->rotate_ns ? settings->rotate_ns / 4 : 60 * PP_SECOND_NS);
	pp_old_pieces_remove(outside->run.folder, settings);
	pp_loaded_binaries_renew_copies(outside->run.binaries);
}

/* The rings are drained before a quarter of one can be full. */
static uint64_t drain_gap_ns(const struct pp_outside *outside)
{
	const struct pp_perf_rings *rings = outside->rings;

	return rings ? rings->size / rings->stack_size / 4 * outside->run.period_ns : PP_SECOND_NS;
}

/* It rests for as long as it has worked. Stops then get fewer, and each weighs more. */
static uint64_t next_round_ns(struct pp_outside *outside, uint64_t due_ns)
{
	uint64_t now_ns = pp_monotonic_ns(), cpu_ns = pp_read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	uint64_t rest_ns = MIN(cpu_ns - outside->round_cpu_ns, LONGEST_REST_NS);
	/* So that no loop of the program stays in step with the rounds. */
	uint64_t jitter_ns = pp_random_from(now_ns) % (outside->run.period_ns / 2);

	outside->round_cpu_ns = cpu_ns;
	due_ns = MAX(due_ns + jitter_ns, now_ns + rest_ns);
	return MIN(due_ns, now_ns + drain_gap_ns(outside));
}

/*
 * On the CPU of a thread that runs in short bursts, the scheduler may let us run only between them.
 * From another CPU we see it at any time.
 */
static void change_cpu_if_eluded(struct pp_outside *outside, uint64_t now_ns)
{
	cpu_set_t allowed, others;
	int cpu = sched_getcpu();

	if (outside->run.is_eluded && now_ns >= outside->moved_ns + LEAST_STAY_NS && cpu >= 0 &&
	    sched_getaffinity(0, sizeof(allowed), &allowed) == 0 && CPU_COUNT(&allowed) > 1) {
		others = allowed;
		CPU_CLR(cpu, &others);
		sched_setaffinity(0, sizeof(others), &others);
		sched_setaffinity(0, sizeof(allowed), &allowed);
		outside->moved_ns = now_ns;
	}
	outside->run.is_eluded = false;
}

static void make_round(struct pp_outside *outside)
{
	outside->run.round_ns = pp_monotonic_ns();
	pp_perf_news_drain(outside);

	g_autoptr(GList) pids = g_hash_table_get_keys(outside->images);
	uint64_t now_ns = pp_monotonic_ns(), due_ns = now_ns + PP_SECOND_NS;

	for (GList *each = pids; each; each = each->next) {
		struct pp_sampled_image *image =
			pp_roster_find(outside, GPOINTER_TO_INT(each->data));

		if (image && image->due_ns <= now_ns)
			tend(outside, image, now_ns);
		if ((image = pp_roster_find(outside, GPOINTER_TO_INT(each->data))))
			due_ns = MIN(due_ns, image->due_ns);
	}
	change_cpu_if_eluded(outside, now_ns);
	remove_old_pieces(outside, now_ns);
	pp_loaded_binaries_trim(outside->run.binaries, now_ns);
	outside->due_ns = next_round_ns(outside, due_ns);
}

bool pp_rounds_run(struct pp_outside *outside, const sigset_t *signals, uint64_t deadline_ns,
		   siginfo_t *signal_ret)
{
	sigset_t awaited = *signals;

	sigaddset(&awaited, SIGCHLD);
	for (;;) {
		if (pp_monotonic_ns() >= outside->due_ns)
			make_round(outside);

		uint64_t now_ns = pp_monotonic_ns();
		struct timespec rest =
			pp_timespec(pp_excess(MIN(outside->due_ns, deadline_ns), now_ns));
		int number = sigtimedwait(&awaited, signal_ret, &rest);

		if (number == SIGCHLD && outside->run.stopper)
			pp_stopper_poll(outside->run.stopper);
		if (number > 0 && sigismember(signals, number))
			return true;
		if (pp_monotonic_ns() >= deadline_ns)
			return false;
	}
}

/*
 * From Linux 6.12 on, a thread that asks for short time slices gets a CPU as soon as it wakes. Else
 * on a busy machine it would mostly get one as the program goes to sleep, and see it only there.
 */
static void ask_for_short_slices(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime_ns, deadline_ns, period_ns;
	} wish = { .size = sizeof(wish),
		   .nice = getpriority(PRIO_PROCESS, 0),
		   .runtime_ns = PP_MS_NS / 10 };

	if (sched_getscheduler(0) == SCHED_OTHER)
		syscall(SYS_sched_setattr, 0, &wish, 0);
}

void pp_rounds_prepare(struct pp_outside *outside)
{
	struct rlimit files;

	if (outside->run.stopper)
		return;
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	ask_for_short_slices();
	outside->run.remote = pp_remote_new();
	outside->run.stopper = pp_stopper_new(take_stop, outside);
	outside->run.charged_cpu_ns = pp_read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}
