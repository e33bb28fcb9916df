#include "preload/signal_safe/handler/stand_in.h"

#include "preload/signal_safe/base/fault_guard.h"
#include "preload/signal_safe/base/sampler_stack.h"
#include "preload/signal_safe/base/sys.h"
#include "preload/signal_safe/handler/deliver.h"
#include "preload/signal_safe/pure/mask.h"
#include "preload/signal_safe/state/thread.h"
#include "preload/signal_safe/state/thread_table.h"

#define STAND_INS 512

PP_DEFINE_SIGNAL_ENTRIES(pp_stand_ins, STAND_INS, dispatch_for_host);
extern const char pp_stand_ins[STAND_INS][PP_SIGNAL_ENTRY_SIZE]
	__attribute__((visibility("hidden")));

/* The first stands for the default action of a fault. */
static struct pp_host_action actions[STAND_INS];
static _Atomic bool is_filled[STAND_INS];
static _Atomic uint32_t last_used;

/* STAND_INS if there is no room. Two threads may each add the same action, which does no harm. */
static uint32_t index_of(const struct pp_kernel_action *action)
{
	uint64_t mask = action->mask & ~PP_UNBLOCKABLE_SIGNALS;
	uint32_t index = 1;

	if (action->handler == SIG_DFL)
		return 0;
	for (; index <= last_used && index < STAND_INS; index++) {
		if (is_filled[index] && actions[index].handler == action->handler &&
		    actions[index].flags == (unsigned)action->flags && actions[index].mask == mask)
			return index;
	}
	if (index == STAND_INS || (index = ++last_used) >= STAND_INS)
		return STAND_INS;
	actions[index].handler = action->handler;
	actions[index].flags = action->flags;
	actions[index].mask = mask;
	is_filled[index] = true;
	return index;
}

/*
 * A frame that lands on our alternate stack has to be moved off it before any other signal comes.
 */
static bool blocks_all(const struct pp_host_action *action)
{
	return action->handler == SIG_DFL || (action->flags & SA_ONSTACK);
}

void pp_stand_in_for(int number, struct pp_kernel_action *action)
{
	uint32_t index = index_of(action);

	if (index == STAND_INS)
		return;
	if (index == 0)
		*action = (struct pp_kernel_action){ .flags = SA_ONSTACK | PP_SA_RESTORER,
						     .restorer = pp_sigreturn };
	/* A fault of ours must not use up the host's handler. */
	if (pp_is_fault_signal(number))
		action->flags &= ~(unsigned long)SA_RESETHAND;
	action->handler = (void *)pp_stand_ins[index];
	action->flags |= SA_SIGINFO;
	action->mask =
		blocks_all(&actions[index]) ? UINT64_MAX : action->mask & ~pp_signal_bit(pp_signal);
}

const struct pp_host_action *pp_stood_in_for(const void *handler)
{
	uintptr_t offset = (uintptr_t)handler - (uintptr_t)pp_stand_ins;

	return offset < sizeof(pp_stand_ins) ? &actions[offset / PP_SIGNAL_ENTRY_SIZE] : NULL;
}

bool pp_stand_ins_catch_faults(void)
{
	return pp_stood_in_for(pp_real_action(SIGSEGV).handler) &&
	       pp_stood_in_for(pp_real_action(SIGBUS).handler);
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

static __attribute__((noinline)) void reset_fault_action(int number)
{
	struct pp_kernel_action action = { .handler = SIG_DFL };

	pp_stand_in_for(number, &action);
	pp_sys(rt_sigaction, number, &action, NULL, sizeof(action.mask));
}

static __attribute__((used)) void
dispatch_for_host(int number, siginfo_t *info, ucontext_t *context, struct pp_delivery *delivery)
{
	const struct pp_host_action *action = &actions[delivery->entry];

	/* A handler that passes the signal on need not have a context to pass. */
	if (delivery->was_called) {
		pp_deliver(NULL, action, number, info, NULL, delivery);
		return;
	}
	struct pp_thread *thread = pp_thread_of_altstack(&context->uc_stack);
	struct pp_fault_guard *guard =
		pp_is_fault_signal(number) ? guard_of(thread, context) : NULL;

	if (guard && guard->landing) {
		if (info->si_code > 0 && !(number == SIGBUS && info->si_code == BUS_MCEERR_AO))
			pp_guard_abort(guard);
		pp_deliver_later(number, info, context);
		return;
	}
	if (pp_is_fault_signal(number) && (action->flags & SA_RESETHAND))
		reset_fault_action(number);
	delivery->sets_mask = blocks_all(action);
	pp_deliver(thread, action, number, info, context, delivery);
}
