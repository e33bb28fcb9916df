#include "preload/sampler/main/round.h"

#include <sys/resource.h>

#include "preload/blocking/jit_code.h"
#include "preload/sampler/demand/demand.h"
#include "preload/sampler/disk/file.h"
#include "preload/sampler/engines/engine.h"
#include "preload/sampler/proc/cpu_time.h"
#include "preload/sampler/record/queued.h"
#include "preload/sampler/record/sink.h"
#include "preload/sampler/record/sinks.h"
#include "preload/sampler/record/title.h"
#include "preload/sampler/rights/watch.h"
#include "preload/sampler/scan/adopt.h"
#include "preload/sampler/scan/thread_scan.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/seccomp_gate.h"
#include "preload/signal_safe/base/sys.h"
#include "preload/signal_safe/handler/stand_in.h"
#include "preload/signal_safe/state/host_signals.h"
#include "preload/signal_safe/state/plan.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"
#include "preload/signal_safe/state/thread_table.h"
#include "preload/signal_safe/state/wake.h"
#include "preload/signal_safe/state/wall_schedule.h"

/* Wall mode rests this many times as long as it worked, so it takes a quarter of a core at most. */
enum { WALL_REST_FACTOR = 3 };

/* With fewer threads than this, measuring that would cost more than the work. */
enum { MEASURED_THREADS = 17 };

static uint64_t flush_due_ns, poll_due_ns, wall_rest_ns;
static bool is_host_gone, must_stop, was_handler_removed;
static int host_status;

static void begin_sampler(void)
{
	static uint32_t fork_depth;

	if (fork_depth != pp_process.fork_depth)
		PP_COMPONENTS_CALL(sampler_after_fork);
	fork_depth = pp_process.fork_depth;
	PP_COMPONENTS_CALL(new_sampler);
}

long pp_round_attach(void)
{
	begin_sampler();
	PP_COMPONENTS_CALL(attach);
	pp_scan_threads(pp_now_ns());
	pp_wall_observe_all_soon();
	if (pp_plan.is_wall)
		pp_scan_wall(pp_now_ns());
	if (pp_plan.period_ns == 0)
		pp_watch_paused();
	flush_due_ns = pp_now_ns() + PP_FLUSH_INTERVAL_NS;
	poll_due_ns = wall_rest_ns = 0;
	is_host_gone = must_stop = was_handler_removed = false;
	return pp_file_error();
}

/* A process that takes no samples may be idle; or it may be gone, or have removed the handler. */
static void check_silence(void)
{
	is_host_gone = pp_host_is_gone(&host_status);
	if (pp_plan.period_ns == 0 || was_handler_removed || !pp_handler_was_removed())
		return;
	was_handler_removed = true;
	pp_note("the program removed the signal handler by a direct system call; no samples were "
		"taken on the CPU after that",
		0);
}

static void poll_components(uint64_t now_ns)
{
	/*
	 * JIT code comes in bursts. With a round in view, the sampler is not woken for each
	 * function.
	 */
	poll_due_ns = pp_jit_code_take_news() ? now_ns + PP_FLUSH_INTERVAL_NS : PP_NEVER;
	PP_FOR_EACH_COMPONENT(each) {
		uint64_t due_ns = (*each)->poll ? (*each)->poll(now_ns) : PP_NEVER;

		poll_due_ns = PP_MIN(poll_due_ns, due_ns);
	}
}

static void put_progress(bool is_last)
{
	PP_FOR_EACH_SINK(sink)
		pp_sink_put_progress(sink, is_last);
}

static void flush_sinks(void)
{
	PP_FOR_EACH_SINK(sink)
		pp_sink_flush(sink);
}

static void write_out(uint64_t now_ns)
{
	bool is_due = now_ns >= flush_due_ns, has_samples = pp_scan_threads(now_ns);

	if (is_due && !has_samples)
		check_silence();
	if (is_due)
		pp_faults_are_caught = pp_stand_ins_catch_faults();
	if (is_due && pp_plan.period_ns > 0)
		pp_adopt_threads(now_ns);
	if (is_due && pp_plan.period_ns > 0 && !was_handler_removed)
		pp_engine_find_missed(now_ns);
	pp_queued_write();
	poll_components(now_ns);
	pp_demand_apply();
	if (is_due) {
		put_progress(false);
		/* By whole intervals, so that it does not drift. */
		flush_due_ns +=
			((now_ns - flush_due_ns) / PP_FLUSH_INTERVAL_NS + 1) * PP_FLUSH_INTERVAL_NS;
	}
	flush_sinks();
}

static uint64_t observe_threads(void)
{
	uint64_t start_ns = pp_now_ns();

	if (start_ns < wall_rest_ns)
		return wall_rest_ns;
	uint64_t cpu_ns = pp_threads.count >= MEASURED_THREADS ? pp_sampler_cpu_ns() : 0;
	uint64_t due_ns = pp_scan_wall(start_ns);

	if (cpu_ns > 0)
		wall_rest_ns = start_ns + (WALL_REST_FACTOR + 1) * (pp_sampler_cpu_ns() - cpu_ns);
	return PP_MAX(due_ns, wall_rest_ns);
}

/*
 * The host's own attempt to stop the sampler may have failed, under a filter that forbids waking
 * it.
 */
static void watch_rights(uint64_t now_ns)
{
	const char *why = pp_watch_model(now_ns);

	if (why)
		pp_note(why, 0);
	must_stop = why || !pp_is_active();
}

/* See pp_wake_for_sample. The engines are left alone, since a perf event is slow to open. */
static void write_early(uint64_t now_ns)
{
	pp_scan_samples(now_ns);
	pp_queued_write();
	pp_title_look();
	put_progress(false);
	flush_sinks();
}

void pp_round_write_all(void)
{
	pp_scan_write_missed();
	pp_scan_flush();
	pp_title_look();
	put_progress(true);
	flush_sinks();
}

uint64_t pp_round_run(bool is_woken, bool is_called)
{
	uint64_t now_ns = pp_now_ns();
	/* Whoever else has woken the sampler at the same moment is served at the next flush. */
	bool is_early = pp_wake_take_early_write() && pp_plan.period_ns > 0;
	bool is_full = is_called || (is_woken && !is_early) || now_ns >= flush_due_ns ||
		       now_ns >= poll_due_ns;

	if (is_full || !is_early)
		watch_rights(now_ns);
	if (must_stop)
		return now_ns;

	if (is_full)
		write_out(now_ns);
	if (is_early)
		write_early(now_ns);
	uint64_t due_ns = pp_plan.is_wall ? observe_threads() : PP_NEVER;

	due_ns = PP_MIN(due_ns, poll_due_ns);
	/*
	 * A paused process needs rounds only to watch its rights, unless its last thread could
	 * leave unseen.
	 */
	if (pp_plan.period_ns > 0 || pp_threads.has_bare_exit || pp_seccomp_kills_threads)
		due_ns = PP_MIN(due_ns, flush_due_ns);
	else
		due_ns = PP_MIN(due_ns, pp_watch_paused());
	return due_ns;
}

bool pp_round_must_stop(void)
{
	return must_stop;
}

bool pp_round_found_host_gone(int *status_ret)
{
	*status_ret = is_host_gone ? host_status : 0;
	return is_host_gone;
}

void pp_round_detach(enum pp_detach_reason reason, int wait_status)
{
	pp_scan_write_missed();
	pp_scan_flush();
	if (pp_detach_is_final(reason)) {
		PP_FOR_EACH_SINK(sink)
			pp_demand_close(sink,
					reason == PP_DETACH_EXIT ? PP_END_EXIT : PP_END_STOPPED,
					wait_status);
	}
	flush_sinks();
	PP_COMPONENTS_CALL(detach, reason);
	pp_queued_write();
	put_progress(true);
	pp_queued_write_exec();
	flush_sinks();
	if (reason == PP_DETACH_STOP)
		pp_plan_set(0, false);
	if (reason == PP_DETACH_STOP || reason == PP_DETACH_SUSPEND)
		pp_scan_stop_all();
}

void pp_round_give_up(const char *why, int error)
{
	/* Past a limit on file sizes this thread would get a fatal signal. */
	if (pp_limit(RLIMIT_FSIZE) != UINT64_MAX)
		return;
	begin_sampler();
	pp_plan_set(0, false);
	pp_note(why, error);
	pp_file_write_last();
	pp_scan_stop_all();
}
