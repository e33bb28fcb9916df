#include "preload/sampler/main/sampler.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "format/text.h"
#include "preload/blocking/files.h"
#include "preload/blocking/mailbox.h"
#include "preload/blocking/sys.h"
#include "preload/sampler/main/round.h"
#include "preload/sampler/proc/cpu_time.h"
#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/pure/mask.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/wake.h"

static uint64_t held_until_ns;
static bool is_leaving;

void pp_sampler_leave(enum pp_detach_reason reason, int wait_status)
{
	if (!is_leaving)
		pp_round_detach(reason, wait_status);
	is_leaving = true;
}

static void stop_by_itself(void)
{
	pp_sampler_leave(PP_DETACH_STOP, 0);
	pp_process_deactivate();
}

void pp_sampler_hold(bool is_held)
{
	held_until_ns = is_held ? pp_now_ns() + PP_PATIENCE_NS : 0;
}

static long await_wake_signal(uint64_t timeout_ns)
{
	const uint64_t set = pp_signal_bit(PP_WAKE_SIGNAL);
	const struct timespec timeout = pp_timespec(timeout_ns);

	return pp_sys(rt_sigtimedwait, &set, NULL, &timeout, sizeof(set));
}

/* Returns whether anyone has asked for a round. */
static bool sleep_until(uint64_t due_ns)
{
	uint64_t now_ns = pp_now_ns();
	uint64_t duration_ns = pp_wake_begin_sleep(due_ns - PP_MIN(due_ns, now_ns));
	long result = await_wake_signal(duration_ns);
	bool has_work = pp_wake_end_sleep();

	/* It is a real-time signal, and so queues. Those that have piled up count as one. */
	for (int i = 0; result > 0 && i < 1000 && await_wake_signal(0) > 0; i++)
		continue;
	/* A seccomp filter forbids the sleep, and the thread must not spin. */
	if (result < 0 && result != -EAGAIN && result != -EINTR)
		stop_by_itself();
	return result > 0 || (has_work && duration_ns >= PP_FLUSH_INTERVAL_NS);
}

static void close_listed(const char *name, void *folder)
{
	long fd = (long)pp_take_number(&name, 10);

	if (fd != *(const long *)folder)
		pp_sys(close, fd);
}

/* Returns false if /proc does not list them. */
static bool close_those_in_proc(void)
{
	/* The table may be full. */
	pp_sys(close, 0);

	long folder = pp_sys(openat, AT_FDCWD, "/proc/thread-self/fd",
			     O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	bool is_done = folder >= 0 && pp_list_folder((int)folder, close_listed, &folder) >= 0;

	pp_sys(close, folder);
	return is_done;
}

/*
 * clone has copied the host's table, which would keep the host's pipes open. close_range came with
 * Linux 5.9.
 */
static void close_descriptors(void)
{
	if (pp_sys(close_range, 0, UINT32_MAX, 0) == 0 || close_those_in_proc())
		return;
	for (uint64_t fd = 0, limit = pp_limit(RLIMIT_NOFILE); fd < limit && fd < 1 << 16; fd++)
		pp_sys(close, fd);
}

/* Returns the status that the thread is to end with. */
static int serve(void)
{
	int status = 0;

	for (bool is_woken = false; !is_leaving;) {
		bool is_called = pp_mailbox_serve();
		uint64_t due_ns = held_until_ns;

		if (is_leaving)
			break;
		if (pp_now_ns() >= held_until_ns) {
			pp_wake_clear();
			due_ns = pp_round_run(is_woken, is_called);
		}
		if (is_called)
			pp_mailbox_reply();
		if (pp_round_found_host_gone(&status))
			pp_sampler_leave(PP_DETACH_EXIT, status);
		else if (pp_round_must_stop())
			stop_by_itself();
		else
			is_woken = sleep_until(due_ns);
	}
	return status;
}

/* If this is the last thread, the way in which it ends is the way in which the process does. */
static _Noreturn void end_with(int status)
{
	int number = WTERMSIG(status);

	if (number != 0) {
		pp_sys(rt_sigaction, number, &(struct pp_kernel_action){ 0 }, NULL, 8);
		pp_sys(tgkill, pp_process.pid, pp_sampler_tid, number);
		pp_set_signal_mask(~pp_signal_bit(number));
	}
	for (;;)
		pp_sys(exit, number != 0 ? 128 + number : WEXITSTATUS(status));
}

void pp_sampler_main(void)
{
	is_leaving = false;
	held_until_ns = 0;
	close_descriptors();
	pp_sys(chdir, "/");
	pp_sys(umask, 077);
	pp_sys(prctl, PR_SET_NAME, "preprof");
	pp_mailbox_reply_to_start(pp_round_attach());

	int status = serve();

	pp_sampler_cpu_carry_over();
	pp_mailbox_close();
	end_with(status);
}
