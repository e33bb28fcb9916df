/* The sampler thread itself: its birth, its sleep, and the calls that the host makes to it. */
#include "preload/sampler/main/sampler.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

#include "preload/host/start/run.h"
#include "preload/sampler/main/round.h"
#include "preload/signal_safe/arch/x86_64/context.h"
#include "preload/signal_safe/base/seccomp_gate.h"
#include "preload/signal_safe/state/record_queue.h"

/* libc's signal for cancelling: only ever aimed at one thread, so the host loses none to us. */
enum { WAKE_SIGNAL = 32 };

/* The host's patience is counted in slices, so that time spent stopped does not use it up. */
enum { STACK_SIZE = 256 << 10, PATIENCE_SLICES = 100, UNWOKEN_SLICES = 5 };
#define SLICE_NS (100 * PP_MS_NS)

#define CLONE_FLAGS                                                                                \
	(CLONE_VM | CLONE_SIGHAND | CLONE_THREAD | CLONE_SETTLS | CLONE_PARENT_SETTID |            \
	 CLONE_CHILD_CLEARTID)

enum { AWAKE, DOZING, ASLEEP }; /* for no more than 2 ms; for a flush interval; for longer */

static _Alignas(PP_PAGE_SIZE) char stack[STACK_SIZE];
static void *control_block[64];

static _Atomic uint32_t tid, asked, answered, rest;
static _Atomic bool is_serving, is_nudged;
static pp_lock_t call_lock;
static struct pp_job job;
static long (*_Atomic job_to_run)(const long *arguments);
static long answer;

static uint64_t earlier_cpu_ns, held_until_ns;
static bool is_leaving;

bool pp_on_sampler(void)
{
	return (uintptr_t)__builtin_frame_address(0) - (uintptr_t)stack < sizeof(stack);
}

uint32_t pp_sampler_tid(void)
{
	return tid;
}

uint64_t pp_sampler_cpu_ns(void)
{
	return earlier_cpu_ns + (pp_on_sampler() ? pp_clock_ns(CLOCK_THREAD_CPUTIME_ID) : 0);
}

static long send_wake(void)
{
	uint32_t target = tid;

	return target != 0 && pp_is_active()
		       ? pp_sys(SYS_tgkill, pp_process.pid, target, WAKE_SIGNAL)
		       : -ESRCH;
}

void pp_wake_now(void)
{
	is_nudged = true;
	if (atomic_exchange(&rest, AWAKE) != AWAKE)
		send_wake();
}

void pp_wake_for_flush(void)
{
	if (!is_nudged)
		is_nudged = true;
	if (rest == ASLEEP && atomic_exchange(&rest, AWAKE) != AWAKE)
		send_wake();
}

void pp_wake_for_wall(void)
{
	if (rest != AWAKE && atomic_exchange(&rest, AWAKE) != AWAKE)
		send_wake();
}

long pp_listener_wake_on(int fd)
{
	const struct f_owner_ex owner = { F_OWNER_TID, (int)tid };

	return pp_sys(SYS_fcntl, fd, F_SETOWN_EX, &owner)
		       ?: pp_sys(SYS_fcntl, fd, F_SETSIG, WAKE_SIGNAL)
				  ?: pp_sys(SYS_fcntl, fd, F_SETFL, O_NONBLOCK | O_ASYNC);
}

/* Returns whether it was woken. Wake-ups that have piled up count as one. */
static bool sleep_until(uint64_t due_ns)
{
	const uint64_t wake = UINT64_C(1) << (WAKE_SIGNAL - 1), now_ns = pp_now_ns();
	uint64_t left_ns = due_ns > now_ns ? due_ns - now_ns : 0;

	rest = left_ns > PP_FLUSH_INTERVAL_NS ? ASLEEP : left_ns > 2 * PP_MS_NS ? DOZING : AWAKE;
	if (is_nudged)
		left_ns = PP_MIN(left_ns, PP_FLUSH_INTERVAL_NS);
	if (is_nudged && rest == ASLEEP)
		rest = DOZING;
	struct timespec left = pp_timespec(left_ns);
	long result = pp_sys(SYS_rt_sigtimedwait, &wake, NULL, &left, 8);

	rest = AWAKE;
	left = (struct timespec){ 0 };
	for (int i = 0;
	     result > 0 && i < 1000 && pp_sys(SYS_rt_sigtimedwait, &wake, NULL, &left, 8) > 0; i++)
		continue;
	if (result < 0 && result != -EAGAIN && result != -EINTR)
		pp_sampler_leave(PP_DETACH_STOP, 0);
	return result > 0 || (is_nudged && left_ns >= PP_FLUSH_INTERVAL_NS);
}

void pp_sampler_leave(enum pp_detach_reason reason, int wait_status)
{
	if (!is_leaving)
		pp_round_detach(reason, wait_status);
	is_leaving = true;
}

void pp_sampler_hold(bool is_held)
{
	held_until_ns = is_held ? pp_now_ns() + PATIENCE_SLICES * SLICE_NS : 0;
}

static void reply(uint32_t request)
{
	answered = request;
	pp_futex_wake(&answered);
}

/* The copied table would keep the host's pipes open. */
static void close_descriptors(void)
{
	if (pp_sys(SYS_close_range, 0, UINT32_MAX, 0) == 0)
		return;
	for (uint64_t fd = 0, limit = pp_limit(RLIMIT_NOFILE); fd < limit && fd < 1 << 16; fd++)
		pp_sys(SYS_close, fd);
}

static void serve(int *status_ret)
{
	for (bool is_woken = false; !is_leaving;) {
		uint32_t request = asked;
		long (*run)(const long *) =
			request != answered ? atomic_exchange(&job_to_run, NULL) : NULL;
		uint64_t due_ns;

		if (run)
			answer = run(job.arguments);
		if (is_leaving)
			return;
		if (pp_now_ns() >= held_until_ns) {
			is_nudged = false;
			due_ns = pp_round_run(is_woken || request != answered);
		} else {
			due_ns = held_until_ns;
		}
		if (request != answered)
			reply(request);
		if (pp_round_found_host_gone(status_ret))
			pp_sampler_leave(PP_DETACH_EXIT, *status_ret);
		else
			is_woken = sleep_until(due_ns);
	}
}

/* The last thread to leave may be the one that sets the process's status. */
static _Noreturn void end_with(int status)
{
	int number = WTERMSIG(status);

	if (number != 0) {
		pp_sys(SYS_rt_sigaction, number, &(struct pp_kernel_action){ 0 }, NULL, 8);
		pp_sys(SYS_tgkill, pp_process.pid, tid, number);
		pp_set_signal_mask(~(UINT64_C(1) << (number - 1)));
	}
	for (;;)
		pp_sys(SYS_exit, number != 0 ? 128 + number : WEXITSTATUS(status));
}

static void run_sampler(void)
{
	int status = 0;

	close_descriptors();
	pp_sys(SYS_chdir, "/");
	pp_sys(SYS_umask, 077);
	pp_sys(SYS_prctl, PR_SET_NAME, "preprof");
	answer = pp_round_attach();
	reply(asked);
	serve(&status);
	earlier_cpu_ns = pp_sampler_cpu_ns();
	is_serving = false;
	reply(asked);
	end_with(status);
}

/* Sleeps, or where a filter forbids that, spins. */
static void wait_a_slice(_Atomic uint32_t *word, uint32_t value)
{
	long result = pp_futex_wait(word, value, SLICE_NS);

	if (result == 0 || result == -EAGAIN || result == -ETIMEDOUT)
		return;
	for (uint64_t end_ns = pp_now_ns() + SLICE_NS; *word == value && pp_now_ns() < end_ns;)
		continue;
}

static bool await_answer(int slices)
{
	for (uint32_t seen; (seen = answered) != asked && is_serving && slices > 0; slices--)
		wait_a_slice(&answered, seen);
	return answered == asked;
}

long pp_sampler_start(void)
{
	uint64_t mask = pp_block_signals();
	long result = -EPERM;

	control_block[0] = control_block[2] = control_block;
	pp_seccomp_bind_sampler();
	is_leaving = false;
	is_serving = true;
	held_until_ns = 0;
	rest = AWAKE;
	asked = answered + 1;
	if (pp_seccomp_allows(SYS_clone, (const long[6]){ CLONE_FLAGS }))
		result = pp_clone(CLONE_FLAGS, stack + sizeof(stack), &tid, control_block,
				  run_sampler);
	if (result < 0) {
		is_serving = false;
		pp_round_give_up(result);
		pp_process_set_active(false);
	} else {
		result = await_answer(PATIENCE_SLICES) ? answer : 0;
	}
	pp_set_signal_mask(mask);
	return result;
}

void pp_sampler_after_fork(void)
{
	tid = call_lock = 0;
	is_serving = false;
	job_to_run = NULL;
	earlier_cpu_ns = 0;
}

long pp_sampler_call(struct pp_job wanted)
{
	long result = -ESRCH;

	if (!is_serving || !pp_is_active())
		return result;
	uint64_t mask = pp_block_signals();

	pp_lock(&call_lock);
	/* If it has not answered the call before, it is stuck, and one long wait was enough. */
	if (is_serving && answered == asked) {
		job = wanted;
		job_to_run = wanted.run;
		answer = 0;
		asked++;
		bool is_answered =
			await_answer(send_wake() == 0 ? PATIENCE_SLICES : UNWOKEN_SLICES);

		if (!atomic_exchange(&job_to_run, NULL) && is_answered)
			result = answer;
	}
	pp_unlock(&call_lock);
	pp_set_signal_mask(mask);
	return result;
}

static long leave(const long *arguments)
{
	pp_sampler_leave(arguments[0], (int)arguments[1]);
	return 0;
}

/* After its id is cleared the kernel still counts it for a moment. */
bool pp_sampler_join(enum pp_detach_reason reason, int wait_status)
{
	uint32_t old_tid = tid;

	if (!pp_is_own_process() ||
	    pp_sampler_call((struct pp_job){ leave, { reason, wait_status } }) != 0)
		return false;
	for (int slices = PATIENCE_SLICES; tid != 0 && slices > 0; slices--)
		wait_a_slice(&tid, old_tid);
	for (int i = 0; i < 10000 && pp_sys(SYS_tgkill, pp_process.pid, old_tid, 0) == 0; i++)
		pp_sleep(PP_MS_NS / 50);
	return tid == 0;
}

void pp_sampler_exit(int wait_status)
{
	if (is_serving && pp_is_own_process())
		pp_sampler_call((struct pp_job){ leave, { PP_DETACH_EXIT, wait_status } });
}

void pp_sampler_stop(const char *why)
{
	if (!pp_is_own_process())
		return;
	pp_note(why, 0);
	pp_sampler_join(PP_DETACH_STOP, 0);
	pp_process_set_active(false);
}
