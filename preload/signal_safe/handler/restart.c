#include "preload/signal_safe/handler/restart.h"

#include <fcntl.h>
#include <string.h>

#include "format/text.h"
#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/base/sys.h"
#include "preload/signal_safe/handler/would_wait.h"
#include "preload/signal_safe/pure/mask.h"
#include "preload/signal_safe/state/host_signals.h"
#include "preload/signal_safe/state/thread_table.h"
#include "unwind/memory/target.h"

/* The calls that a handler without SA_RESTART interrupts, and one with it restarts. */
static bool can_be_interrupted(long call)
{
	static const uint16_t calls[] = {
#ifdef SYS_open
		SYS_open,
#endif
		SYS_read,     SYS_write,  SYS_readv,	SYS_writev,   SYS_openat,  SYS_ioctl,
		SYS_fcntl,    SYS_flock,  SYS_wait4,	SYS_waitid,   SYS_accept,  SYS_accept4,
		SYS_connect,  SYS_sendto, SYS_sendmsg,	SYS_recvfrom, SYS_recvmsg, SYS_futex,
		SYS_sendfile, SYS_splice, SYS_recvmmsg, SYS_sendmmsg,
	};

	for (size_t i = 0; i < PP_COUNT_OF(calls); i++) {
		if (calls[i] == call)
			return true;
	}
	return false;
}

static uint64_t pending_signals(void)
{
	uint64_t pending = 0;

	pp_sys(rt_sigpending, &pending, sizeof(pending));
	return pending;
}

/* Those of the host's that will be delivered as soon as our handler returns. */
static uint64_t deliverable_signals(const ucontext_t *context)
{
	return pending_signals() & ~PP_SIGNAL_BITS(&context->uc_sigmask) &
	       ~pp_signal_bit(pp_signal);
}

static bool would_wait(const ucontext_t *context)
{
	struct pp_context_call call;

	pp_context_next_call(context, &call);
	return pp_call_would_wait(&call);
}

void pp_restart_cancel_if_interrupted(ucontext_t *context)
{
	if (!can_be_interrupted(pp_context_restarted_call(context)) ||
	    !pp_context_is_at_call(context, pp_is_readable))
		return;
	for (uint64_t rest = deliverable_signals(context); rest; rest &= rest - 1) {
		struct pp_kernel_action action = pp_real_action(__builtin_ctzll(rest) + 1);

		if (!pp_is_function(action.handler))
			continue;
		if (!(action.flags & SA_RESTART) && (PP_RESTART_IS_CERTAIN || would_wait(context)))
			pp_context_interrupt_call(context);
		return;
	}
}

bool pp_wait_mask_of(long call, const long *arguments, uint64_t *mask_ret)
{
	struct pp_memory memory = { .target = &pp_own_memory };
	uint64_t avma = 0;

	if (call == SYS_rt_sigsuspend)
		avma = arguments[0];
	else if (call == SYS_ppoll)
		avma = arguments[3];
	else if (call == SYS_epoll_pwait || call == SYS_epoll_pwait2)
		avma = arguments[4];
	else if (call == SYS_pselect6) /* a pointer to the mask's address and size */
		pp_memory_word(&memory, arguments[5], &avma);
	return avma != 0 && pp_memory_word(&memory, avma, mask_ret);
}

static bool is_io_uring(unsigned fd)
{
	char path[48], target[32] = "";

	pp_format(path, sizeof(path), "/proc/thread-self/fd/%u", fd);
	pp_sys(readlinkat, AT_FDCWD, path, target, sizeof(target) - 1);
	return strcmp(target, "anon_inode:[io_uring]") == 0;
}

/*
 * libc has no function for io_uring_enter(fd, to_submit, min_complete, flags), so the code before
 * it has no fixed form. It is known by its arguments.
 */
static bool is_io_uring_wait(const ucontext_t *context, const struct pp_context_call *call)
{
	enum {
		IORING_ENTER_GETEVENTS = 1,
		IORING_ENTER_REGISTERED_RING = 16,
		MOST_EVENTS = 1 << 16
	};
	const long *a = call->arguments;

	if ((call->number >= 0 && call->number != SYS_io_uring_enter) ||
	    !(a[3] & IORING_ENTER_GETEVENTS) || (uint64_t)a[1] > MOST_EVENTS ||
	    (uint64_t)a[2] > MOST_EVENTS)
		return false;
	return a[3] & IORING_ENTER_REGISTERED_RING
		       ? pp_context_may_have_called(context, SYS_io_uring_enter, pp_is_readable)
		       : is_io_uring(a[0]);
}

static uint64_t place_of(const ucontext_t *context)
{
	return pp_hash_pair(pp_context_pc(context), pp_context_sp(context));
}

/*
 * Where the context cannot be marked, its place is remembered. A later call from the same place may
 * then keep an EINTR of our making, but the program has been seen to get one there.
 */
void pp_restart_keep_interrupted(struct pp_thread *thread, ucontext_t *context)
{
	if (pp_context_forget_call(context))
		return;
	thread = thread ?: pp_thread_find(pp_sys(gettid));
	if (thread)
		thread->host.interrupted_place = place_of(context);
}

void pp_restart_interrupted_wait(struct pp_thread *thread, ucontext_t *context)
{
	struct pp_context_call call;
	uint64_t wait_mask;

	if (thread && thread->host.interrupted_place == place_of(context))
		return;
	bool can_repeat = pp_context_returned_call(context, pp_is_readable, &call);

	if (can_repeat && pp_wait_mask_of(call.number, call.arguments, &wait_mask)) {
		/*
		 * ppoll and its like unblock signals while they wait, and block them again after
		 * the first handler. If that was ours, it either woke the wait itself or has shut
		 * out the signal that did.
		 */
		uint64_t let_in = ~wait_mask & PP_SIGNAL_BITS(&context->uc_sigmask);

		if (let_in & (pending_signals() | pp_signal_bit(pp_signal)))
			pp_context_repeat_call(context, &call);
	} else if (deliverable_signals(context)) {
		return;
	} else if (can_repeat && is_io_uring_wait(context, &call)) {
		/*
		 * io_uring_enter runs the thread's task work before it waits, and so its CPU
		 * timers.
		 */
		call.number = SYS_io_uring_enter;
		pp_context_repeat_call(context, &call);
	} else if (thread && thread->host.is_in_interposed_wait) {
		thread->host.was_wait_cut = true;
	} else if (!can_repeat && call.number == SYS_io_uring_enter) {
		/* It ends early with no error, as it does if it has submitted anything. */
		pp_context_set_result(context, 0);
	}
}
