#include "preload/signal_safe/handler/stand_in.h"

#include "preload/signal_safe/base/fault_guard.h"
#include "preload/signal_safe/base/sampler_stack.h"
#include "preload/signal_safe/base/sys.h"
#include "preload/signal_safe/handler/deliver.h"
#include "preload/signal_safe/pure/mask.h"
#include "preload/signal_safe/state/host_signals.h"
#include "preload/signal_safe/state/thread.h"
#include "preload/signal_safe/state/thread_table.h"

/*
 * A frame that lands on our alternate stack has to be moved off it before any other signal comes.
 */
static bool blocks_all(const void *handler, unsigned flags)
{
	return !pp_is_function(handler) || (flags & SA_ONSTACK);
}

struct pp_kernel_action pp_stand_in_action(int number, void *handler, unsigned flags, uint64_t mask)
{
	if (!pp_is_function(handler))
		flags = SA_ONSTACK;
	/* A fault of ours must not use up the host's handler. */
	if (pp_is_fault_signal(number))
		flags &= ~SA_RESETHAND;
	return (struct pp_kernel_action){ .handler = pp_stand_in,
					  .flags = flags | SA_SIGINFO,
					  .mask = blocks_all(handler, flags)
							  ? UINT64_MAX
							  : mask & ~pp_signal_bit(pp_signal) };
}

/* The guard of the code that was interrupted, or NULL. Such code has our signal blocked. */
static struct pp_fault_guard *guard_of(struct pp_thread *thread, const ucontext_t *context)
{
	if (!(PP_SIGNAL_BITS(&context->uc_sigmask) & pp_signal_bit(pp_signal)))
		return NULL;
	if (pp_on_sampler())
		return &pp_sampler_fault_guard;
	thread = thread ?: pp_thread_find(pp_sys(gettid));
	return thread ? &thread->fault_guard : NULL;
}

static __attribute__((used)) void
dispatch_for_host(int number, siginfo_t *info, ucontext_t *context, struct pp_delivery *delivery)
{
	/* A handler that passes the signal on need not have a context to pass. */
	if (delivery->was_called)
		context = NULL;

	struct pp_thread *thread = context ? pp_thread_of_altstack(&context->uc_stack) : NULL;
	struct pp_fault_guard *guard =
		context && pp_is_fault_signal(number) ? guard_of(thread, context) : NULL;
	const struct pp_host_action *action = &pp_host_actions[number];

	if (!guard || !guard->landing)
		pp_deliver(
			thread, number, info, context,
			blocks_all(action->handler, action->flags) ||
				(thread && pp_is_on_stack(&context->uc_stack, (uintptr_t)context)),
			delivery);
	else if (info->si_code > 0 && !(number == SIGBUS && info->si_code == BUS_MCEERR_AO))
		pp_guard_abort(guard);
	else
		pp_deliver_later(number, info, context);
}

PP_DEFINE_SIGNAL_ENTRY(pp_stand_in, dispatch_for_host);
