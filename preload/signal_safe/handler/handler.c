#include "preload/signal_safe/handler/handler.h"

#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/fault_guard.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/base/sys.h"
#include "preload/signal_safe/capture/capture.h"
#include "preload/signal_safe/handler/deliver.h"
#include "preload/signal_safe/handler/forward.h"
#include "preload/signal_safe/handler/restart.h"
#include "preload/signal_safe/pure/mask.h"
#include "preload/signal_safe/pure/weight.h"
#include "preload/signal_safe/state/host_signals.h"
#include "preload/signal_safe/state/modules.h"
#include "preload/signal_safe/state/own_waits.h"
#include "preload/signal_safe/state/plan.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/rights.h"
#include "preload/signal_safe/state/thread.h"
#include "preload/signal_safe/state/thread_table.h"
#include "preload/signal_safe/state/timer.h"
#include "unwind/arch.h"
#include "unwind/hot.h"
#include "unwind/unwinder.h"

/* Where the tick that raised the timer's signal seems to have landed, or 0. */
static inline uint16_t register_flags_of(const ucontext_t *context)
{
	if (pp_process.times_user_only)
		return PP_SAMPLE_IN_USER;
	if (pp_context_ends_call(context, pp_is_readable))
		return PP_SAMPLE_IN_KERNEL;
	return pp_context_may_end_fault(context) ? 0 : PP_SAMPLE_IN_USER;
}

/* Read what pp_weigh needs, and keep what it returns. */
static inline struct pp_weight weigh(struct pp_thread *thread, const siginfo_t *info,
				     const ucontext_t *context)
{
	uint8_t trigger = atomic_load_explicit(&thread->trigger, memory_order_acquire);
	bool is_from_timer = info->si_code == SI_TIMER;
	struct pp_sample_signal signal = {
		.trigger = trigger,
		.is_from_timer = is_from_timer,
		.is_in_step = thread->is_in_step,
		.overruns = is_from_timer ? info->si_overrun : 0,
		.period_ns = thread->period_ns,
		.perf_weight_ns = thread->perf_weight_ns,
		.tick_ns = pp_process.tick_ns,
		.register_flags = is_from_timer ? register_flags_of(context) : 0,
	};

	if (pp_weight_needs_clocks(trigger, is_from_timer)) {
		signal.user_ns = pp_clock_ns(pp_thread_user_clock(0));
		signal.cpu_ns = pp_clock_ns(pp_thread_clock(0));
	} else if (pp_weight_needs_ticks(&thread->account, &signal)) {
		signal.user_ns = pp_clock_ns(pp_thread_user_clock(0));
		signal.ticked_ns = pp_clock_ns(pp_thread_ticked_clock(0));
		if (trigger == PP_TRIGGER_NEW_TIMER && thread->shortfall_ns)
			signal.shortfall_ns = *thread->shortfall_ns;
	}
	struct pp_weight weight = pp_weigh(&thread->account, &signal);

	/* With no trigger the account is the sampler's, which may be starting one. */
	if (trigger != PP_TRIGGER_NONE)
		thread->account = weight.account;
	if (weight.shortfall_taken_ns != 0)
		*thread->shortfall_ns -= weight.shortfall_taken_ns;
	/* If the sampler has changed the trigger meanwhile, its choice stands. */
	if (weight.trigger != trigger)
		atomic_compare_exchange_strong(&thread->trigger, &trigger, weight.trigger);
	return weight;
}

/*
 * Whether the signal was pending for long because it was really blocked. It then comes as the mask
 * is lifted, or in a call such as ppoll, and the stack there says nothing of where the time went.
 */
static inline bool was_delayed(const ucontext_t *context, uint64_t weight_ns, uint64_t period_ns)
{
	return weight_ns > 3 * pp_process.tick_ns + period_ns &&
	       (pp_context_has_unblocked(context, pp_is_readable) ||
		(PP_SIGNAL_BITS(&context->uc_sigmask) & pp_signal_bit(pp_signal)));
}

static inline void sample_thread(struct pp_thread *thread, const siginfo_t *info,
				 ucontext_t *context)
{
	/* rt_sigreturn installs the alternate stack that it finds in the context. */
	if (thread->needs_altstack &&
	    (context->uc_stack.ss_flags & SS_DISABLE || !context->uc_stack.ss_size)) {
		context->uc_stack = pp_thread_altstack(thread);
		thread->needs_altstack = false;
	}
	if (__builtin_expect(pp_process.times_user_only, false) &&
	    (info->si_code == SI_TIMER || thread->trigger == PP_TRIGGER_NEW_PERF))
		pp_capture_system_time(thread);

	uint64_t wait_ns =
		pp_plan.is_wall ? pp_own_waits_look(thread, info->si_code == SI_TIMER) : 0;
	struct pp_weight weight = weigh(thread, info, context);
	struct pp_origin origin;

	if (thread->is_asked_to_probe)
		pp_rights_answer_probe(thread);
	if (weight.ns == 0 && wait_ns == 0)
		return;
	/* The context does not have the mask of a call such as ppoll, under which we now run. */
	origin.are_faults_blocked = (PP_SIGNAL_BITS(&context->uc_sigmask) & PP_FAULT_SIGNALS) ||
				    pp_context_has_returned(context, -EINTR, pp_is_readable);
	origin.context = context;
	pp_regs_from_context(&origin.regs, context);

	bool is_seen = !was_delayed(context, weight.ns, thread->period_ns);

	if (!is_seen)
		weight.flags &= ~(PP_SAMPLE_IN_USER | PP_SAMPLE_IN_KERNEL);
	if (wait_ns > 0 && is_seen)
		pp_capture_cpu_wait(thread, &origin, wait_ns);
	if (weight.ns > 0)
		pp_capture(thread, is_seen && !(weight.flags & PP_WEIGHT_UNPLACED) ? &origin : NULL,
			   weight.ns, weight.flags & ~PP_WEIGHT_UNPLACED);
}

/* NULL for a thread that has no block. */
static inline struct pp_thread *thread_of(const siginfo_t *info, const ucontext_t *context)
{
	bool is_from_timer = pp_is_timer_signal(info);
	struct pp_thread *thread =
		is_from_timer ? (void *)((uintptr_t)info->si_value.sival_ptr & ~PP_TIMER_TAG_MASK)
			      : pp_thread_of_altstack(&context->uc_stack);

	if (!thread)
		return pp_thread_find(pp_sys(gettid));
	pp_thread_prefetch(thread);
	/* A timer's signal can outlast the timer, and the block may be another thread's by now. */
	return !is_from_timer || thread->timer_id == info->si_timerid ? thread : NULL;
}

static PP_HOT __attribute__((used)) void
dispatch_ours(int number, siginfo_t *info, ucontext_t *context, struct pp_delivery *delivery)
{
	pp_prefetch_hot_data();
	pp_modules_prefetch();
	if (!info || !context)
		return;
	struct pp_thread *thread = thread_of(info, context);
	bool is_sample = pp_is_sampling_signal(thread, info);

	if (thread && is_sample) {
		pp_unwind_prefetch(&pp_own_unwinder, pp_thread_walk(thread), pp_context_pc(context),
				   (const void *)pp_context_sp(context));
		sample_thread(thread, info, context);
	}
	if (pp_context_restarted_call(context) >= 0)
		pp_restart_cancel_if_interrupted(context);
	bool is_hosts =
		is_sample ? thread && thread->host.is_owed && pp_forward_take_owed(thread, info)
			  : !thread || !pp_forward_is_duplicate(thread, info);

	delivery->sets_mask = true;
	if (is_hosts)
		pp_forward_signal(thread, info, context, delivery);
	else if (pp_host_shares_signal)
		pp_deliver(thread, &pp_host_action, number, info, context, delivery);
	else if (pp_context_has_returned(context, -EINTR, pp_is_readable))
		pp_restart_interrupted_wait(thread, context);
}

PP_DEFINE_SIGNAL_ENTRY(pp_handler, dispatch_ours);
