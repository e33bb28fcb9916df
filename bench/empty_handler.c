/*
 * The least that any sampler costs: a handler that does nothing, on the signal source that preprof
 * has at the same rate. It is preloaded, and samples the main thread alone, at EMPTY_HANDLER_RATE.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static void do_nothing(int number)
{
	(void)number;
}

static void start_timer(long period_ns)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID,
				  .sigev_signo = SIGPROF,
				  ._sigev_un._tid = gettid() };
	struct timespec period = { period_ns / 1000000000, period_ns % 1000000000 };
	timer_t timer;

	if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) != 0 ||
	    timer_settime(timer, 0, &(struct itimerspec){ period, period }, NULL) != 0)
		err(1, "a CPU timer");
}

static void start_perf_event(long period_ns)
{
	struct perf_event_attr attributes = { .type = PERF_TYPE_SOFTWARE,
					      .size = sizeof(attributes),
					      .config = PERF_COUNT_SW_TASK_CLOCK,
					      .sample_period = period_ns,
					      .exclude_kernel = 1 };
	int fd = syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0 || fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){ F_OWNER_TID, gettid() }) != 0 ||
	    fcntl(fd, F_SETSIG, SIGPROF) != 0 || fcntl(fd, F_SETFL, O_ASYNC) != 0)
		err(1, "a perf event");
}

__attribute__((constructor)) static void start(void)
{
	const char *rate = getenv("EMPTY_HANDLER_RATE");
	long period_ns = 1000000000 / (rate ? atol(rate) : 997);
	struct timespec tick;

	signal(SIGPROF, do_nothing);
	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	(period_ns >= tick.tv_nsec ? start_timer : start_perf_event)(period_ns);
}
