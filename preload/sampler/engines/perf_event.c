#include "preload/sampler/engines/perf_event.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "preload/blocking/sys.h"
#include "preload/sampler/engines/thread_engine.h"
#include "preload/sampler/record/thread_log.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/state/host_signals.h"

/* Descriptors that perf events leave free, for files and sockets. */
enum { SPARE_DESCRIPTORS = 24 };

/* For how many samples an event keeps one period. */
enum { STEADY_PERIODS = 32 };

static uint64_t draw_period_ns(const struct pp_thread *thread)
{
	uint64_t planned_ns = thread->period_ns;

	return planned_ns - planned_ns / 8 + pp_random_from(pp_now_ns()) % (planned_ns / 4);
}

/*
 * A signal carries the number that the descriptor had when O_ASYNC was set. A high one tells it
 * from those of the host's own descriptors, which are in another table.
 */
static bool turn_signals_on(struct pp_thread *thread, long fd)
{
	enum { HIGH_DESCRIPTOR = 1021 };
	long high = pp_sys(fcntl, fd, F_DUPFD_CLOEXEC,
			   PP_MIN(pp_limit(RLIMIT_NOFILE) - 1, (uint64_t)HIGH_DESCRIPTOR));

	if (high < 0)
		return false;
	thread->perf_signal_fd = (int)high;

	long result = pp_sys(fcntl, high, F_SETFL, O_ASYNC);

	pp_sys(close, high);
	return result == 0;
}

long pp_perf_event_open(struct pp_thread *thread)
{
	const struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					      .size = PERF_ATTR_SIZE_VER0,
					      .config = PERF_COUNT_SW_TASK_CLOCK,
					      .sample_period = draw_period_ns(thread),
					      .exclude_kernel = 1,
					      .exclude_hv = 1 };
	struct pp_thread_engine *engine = pp_thread_engine(thread);
	const struct f_owner_ex owner = { F_OWNER_TID, thread->tid };

	long fd = pp_sys(perf_event_open, &attr, thread->tid, -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return fd;
	if ((uint64_t)fd + SPARE_DESCRIPTORS >= pp_limit(RLIMIT_NOFILE) ||
	    pp_sys(fcntl, fd, F_SETOWN_EX, &owner) != 0 ||
	    pp_sys(fcntl, fd, F_SETSIG, pp_signal) != 0 || !turn_signals_on(thread, fd)) {
		pp_sys(close, fd);
		return -EMFILE;
	}
	engine->perf_fd = fd;
	engine->has_perf = true;
	engine->varied_at_ns = pp_thread_log(thread)->weight_ns;
	thread->perf_weight_ns = attr.sample_period;
	return 0;
}

void pp_perf_event_close(struct pp_thread *thread)
{
	struct pp_thread_engine *engine = pp_thread_engine(thread);

	if (engine->has_perf)
		pp_sys(close, engine->perf_fd);
	engine->has_perf = false;
}

void pp_perf_event_vary(struct pp_thread *thread)
{
	struct pp_thread_engine *engine = pp_thread_engine(thread);
	uint64_t span_ns = pp_thread_log(thread)->weight_ns - engine->varied_at_ns;

	if (!engine->has_perf || span_ns < STEADY_PERIODS * thread->period_ns)
		return;
	uint64_t period_ns = draw_period_ns(thread);

	engine->varied_at_ns += span_ns;
	/*
	 * At this ioctl the kernel drops the period that has begun, half of one on average. The
	 * next samples make up for that, on the guess that there will be as many as last time.
	 */
	if (pp_sys(ioctl, engine->perf_fd, PERF_EVENT_IOC_PERIOD, &period_ns) == 0)
		thread->perf_weight_ns = period_ns + period_ns * (period_ns / 2) / span_ns;
}
