#include "preload/sampler/engines/perf_event.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "preload/host/signals/signals.h"
#include "preload/host/start/run.h"

/* Descriptors that perf events leave free, for files and sockets. */
enum { SPARE_DESCRIPTORS = 24 };

enum { STEADY_PERIODS = 32 };

static uint64_t draw_period_ns(const struct pp_thread *thread)
{
	uint64_t planned_ns = thread->period_ns;

	return planned_ns - planned_ns / 8 + pp_random_from(pp_now_ns()) % (planned_ns / 4);
}

long pp_perf_event_open(struct pp_thread *thread)
{
	const struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					      .size = PERF_ATTR_SIZE_VER0,
					      .config = PERF_COUNT_SW_TASK_CLOCK,
					      .sample_period = draw_period_ns(thread),
					      .exclude_kernel = 1,
					      .exclude_hv = 1 };
	const struct f_owner_ex owner = { F_OWNER_TID, thread->tid };

	/* A filter that came from outside cannot be read, and many kill for this call. */
	if (pp_process.settings.engine == PP_ENGINE_AUTO && pp_sys(SYS_prctl, PR_GET_SECCOMP) != 0)
		return -EPERM;
	long fd = pp_sys(SYS_perf_event_open, &attr, thread->tid, -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return fd;
	if ((uint64_t)fd + SPARE_DESCRIPTORS >= pp_limit(RLIMIT_NOFILE) ||
	    pp_sys(SYS_fcntl, fd, F_SETOWN_EX, &owner) != 0 ||
	    pp_sys(SYS_fcntl, fd, F_SETSIG, pp_signal) != 0 ||
	    pp_sys(SYS_fcntl, fd, F_SETFL, O_ASYNC) != 0) {
		pp_sys(SYS_close, fd);
		return -EMFILE;
	}
	thread->watch.perf_fd = fd;
	thread->watch.varied_at_ns = thread->watch.weight_ns;
	thread->perf_weight_ns = attr.sample_period;
	return 0;
}

void pp_perf_event_close(struct pp_thread *thread)
{
	if (thread->watch.perf_fd >= 0)
		pp_sys(SYS_close, thread->watch.perf_fd);
	thread->watch.perf_fd = -1;
}

void pp_perf_event_vary(struct pp_thread *thread)
{
	struct pp_watch *watch = &thread->watch;
	uint64_t span_ns = watch->weight_ns - watch->varied_at_ns;

	if (watch->perf_fd < 0 || span_ns < STEADY_PERIODS * thread->period_ns)
		return;
	uint64_t period_ns = draw_period_ns(thread);

	watch->varied_at_ns = watch->weight_ns;
	/*
	 * The kernel drops the period that has begun, half of one on average. The samples share
	 * that out, on the guess that this span will be as long as the last.
	 */
	if (pp_sys(SYS_ioctl, watch->perf_fd, PERF_EVENT_IOC_PERIOD, &period_ns) == 0)
		thread->perf_weight_ns = period_ns + period_ns * (period_ns / 2) / span_ns;
}
