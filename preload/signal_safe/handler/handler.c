#include "preload/signal_safe/handler/handler.h"

#include "preload/host/signals/signals.h"
#include "preload/host/start/run.h"
#include "preload/signal_safe/arch/x86_64/context.h"
#include "preload/signal_safe/capture/annotate.h"
#include "preload/signal_safe/state/modules.h"
#include "preload/signal_safe/state/record_queue.h"
#include "preload/signal_safe/state/sample_buffer.h"
#include "unwind/hot.h"

/* After this much system time that no tick has landed in, the kernel is not telling. */
enum { UNPLACED_TICKS = 8 };

/* Walks take no more than a fifth of a thread's time. */
enum { REST_FACTOR = 4 };

/* How many times its own weight one sample takes over from other threads. */
enum { MOST_DEBT_FACTOR = 16 };

/* Thread 0 is the caller. The second clock advances only at ticks that land in user code. */
enum { OWN_CPU_CLOCK = -2, OWN_USER_CLOCK = -3 };

static void age_source(struct pp_thread *thread, uint8_t fresh)
{
	atomic_compare_exchange_strong(&thread->source, &fresh, fresh + 1);
}

static uint64_t unaccounted_ns(struct pp_thread *thread)
{
	uint64_t cpu_ns = pp_clock_ns(OWN_CPU_CLOCK);

	/* A perf event also counts time that a hypervisor took away. */
	if (cpu_ns > 0 && cpu_ns + 2 * thread->period_ns < thread->accounted_cpu_ns) {
		thread->excess_ns += thread->accounted_cpu_ns - cpu_ns;
		thread->accounted_cpu_ns = cpu_ns;
	}
	return cpu_ns > thread->accounted_cpu_ns ? cpu_ns - thread->accounted_cpu_ns : 0;
}

/*
 * A perf event sees only user code. What it leaves of the thread's CPU time is system time, and
 * goes to the ticks that land in the kernel.
 */
static uint64_t weigh_system_time(struct pp_thread *thread, uint16_t *flags)
{
	uint64_t user_ns = pp_clock_ns(OWN_USER_CLOCK), owed_ns = unaccounted_ns(thread);
	bool was_in_kernel = user_ns == thread->user_ns;

	thread->user_ns = user_ns;
	/* On average half a period of user time is still on its way to a perf sample. */
	owed_ns -= PP_MIN(owed_ns, thread->period_ns / 2);
	if (was_in_kernel)
		*flags |= PP_SAMPLE_IN_KERNEL;
	return was_in_kernel || owed_ns > UNPLACED_TICKS * pp_process.tick_ns + thread->period_ns
		       ? owed_ns
		       : 0;
}

/* What earlier samples weighed beyond the CPU clock comes off the next ones. */
static uint64_t weigh_user_time(struct pp_thread *thread)
{
	uint64_t weight_ns = thread->perf_weight_ns;
	uint64_t repaid_ns = PP_MIN(thread->excess_ns, weight_ns / 2);

	thread->accounted_cpu_ns += weight_ns;
	thread->excess_ns -= repaid_ns;
	return weight_ns - repaid_ns;
}

/* A thread's first sample also stands for the threads that no tick ever meets. */
static uint64_t weigh_first(struct pp_thread *thread, uint64_t passed_ns)
{
	uint64_t tick_ns = pp_process.tick_ns;
	int64_t weight_ns = thread->period_ns > tick_ns ? thread->period_ns + passed_ns
							: PP_MAX(tick_ns, passed_ns);
	int64_t debt_ns = thread->debt_ns ? *thread->debt_ns : 0;

	/* A long period's first expiry comes by chance, so the timer cannot tell the time gone by.
	 */
	thread->advance_ns = thread->period_ns > tick_ns ? 0 : weight_ns - passed_ns;
	thread->accounted_cpu_ns += weight_ns - thread->advance_ns;
	debt_ns = PP_MAX(debt_ns, -weight_ns / 2);
	debt_ns = PP_MIN(debt_ns, MOST_DEBT_FACTOR * weight_ns);
	if (debt_ns != 0)
		*thread->debt_ns -= debt_ns;
	return weight_ns + debt_ns;
}

/* The CPU time that this signal stands for; 0 if it calls for no sample. */
static uint64_t weigh(struct pp_thread *thread, const siginfo_t *info, uint16_t *flags)
{
	uint8_t source = atomic_load_explicit(&thread->source, memory_order_relaxed);
	bool is_tick = info->si_code == SI_TIMER;
	uint64_t weight_ns = thread->period_ns;

	*flags = source >= PP_TRIGGER_NEW_PERF ? PP_SAMPLE_FROM_PERF : 0;
	if (source == PP_TRIGGER_TIMER && is_tick) {
		weight_ns *= 1 + (uint64_t)info->si_overrun;
	} else if (source == PP_TRIGGER_NEW_TIMER && is_tick) {
		age_source(thread, source);
		return weigh_first(thread, weight_ns * info->si_overrun);
	} else if (source == PP_TRIGGER_NEW_PERF) {
		age_source(thread, source);
		thread->user_ns = pp_clock_ns(OWN_USER_CLOCK);
		weight_ns = unaccounted_ns(thread);
	} else if (source != PP_TRIGGER_PERF) {
		return 0;
	} else if (is_tick) {
		weight_ns = weigh_system_time(thread, flags);
	} else {
		return weigh_user_time(thread);
	}
	thread->accounted_cpu_ns += weight_ns;
	return weight_ns;
}

static struct pp_stack view_of(uint64_t start_avma, uint64_t end_avma)
{
	return (struct pp_stack){ (const unsigned char *)start_avma, start_avma,
				  end_avma - start_avma };
}

static bool is_on_stack(const struct pp_thread *thread, uint64_t avma)
{
	return avma >= thread->stack_start_avma && avma < thread->stack_end_avma;
}

static bool view_memory(void *context __attribute__((unused)), uint64_t avma,
			struct pp_stack *view_ret)
{
	const uint64_t page_mask = PP_PAGE_SIZE - 1;
	uint64_t start_avma = avma & ~page_mask, end_avma = ((avma + 7) | page_mask) + 1;

	if (!pp_is_readable(avma) ||
	    (end_avma - start_avma > PP_PAGE_SIZE && !pp_is_readable(end_avma - PP_PAGE_SIZE)))
		return false;
	*view_ret = view_of(start_avma, end_avma);
	return true;
}

static void take_sample(struct pp_thread *thread, const ucontext_t *context,
			struct pp_stream_sample *sample)
{
	struct pp_walk *walk = pp_thread_walk(thread);
	struct pp_unwind_source source = { .find_object = pp_modules_find,
					   .view = view_memory,
					   .generation = pp_modules_generation(),
					   .method = pp_process.settings.unwind };
	struct pp_regs regs;

	pp_regs_from_context(&regs, context);
	uint64_t sp = regs.value[PP_REG_SP];

	if (is_on_stack(thread, sp))
		source.stack = view_of(PP_MAX(sp - PP_RED_ZONE_SIZE, sp & -(uint64_t)PP_PAGE_SIZE),
				       thread->stack_end_avma);
	pp_unwind(&source, &regs, walk);
	pp_annotate(thread, &source, walk, pp_thread_scratch_frames(thread), sample);
	bool is_plain = sample->frames == walk->frames;
	uint32_t shared = is_plain ? PP_MIN(walk->shared, thread->shared_limit) : 0;

	thread->shared_limit =
		pp_samples_store(thread, sample, shared) && is_plain ? walk->depth : 0;
}

/* The time passed with our signal really blocked, and says nothing of the stack that is here now.
 */
static bool was_held_back(const ucontext_t *context, uint64_t weight_ns, uint64_t period_ns)
{
	return weight_ns > 3 * pp_process.tick_ns + period_ns &&
	       (pp_context_left_mask_call(context) ||
		(PP_SIGNAL_BITS(&context->uc_sigmask) & pp_signal_bit(pp_signal)));
}

static PP_RARE void note_rest(void)
{
	static atomic_bool is_noted;

	if (!atomic_exchange(&is_noted, true))
		pp_note("some stacks took too long to walk for this rate, so they got fewer and "
			"heavier samples",
			0);
}

/*
 * Walks that take as long as the period would keep the thread from ever running on. So after a slow
 * one the next signals only add to the weight. One alone may have been preempted, and does not
 * count.
 */
static void plan_rest(struct pp_thread *thread, uint64_t began_ns)
{
	uint64_t now_ns = pp_now_ns(), walk_ns = now_ns - began_ns;
	uint64_t rest_ns = REST_FACTOR * PP_MIN(walk_ns, thread->walk_ns);

	thread->walk_ns = walk_ns;
	thread->rest_until_ns = now_ns + rest_ns;
	if (rest_ns > PP_MAX(thread->period_ns, PP_MS_NS / 5))
		note_rest();
}

static void sample_thread(struct pp_thread *thread, const siginfo_t *info, ucontext_t *context)
{
	struct pp_stream_sample sample = { .stop = PP_STOP_UNSEEN };

	/* The kernel installs what it finds here when the handler returns. */
	if (thread->needs_altstack &&
	    (context->uc_stack.ss_flags & SS_DISABLE || !context->uc_stack.ss_size)) {
		context->uc_stack = (stack_t){ pp_thread_altstack(thread), 0, PP_ALTSTACK_SIZE };
		thread->needs_altstack = false;
	}
	sample.weight = weigh(thread, info, &sample.flags);
	if (sample.weight == 0)
		return;
	pp_samples_prefetch(thread);
	sample.time_ns = pp_now_ns();
	if (was_held_back(context, sample.weight, thread->period_ns)) {
		pp_samples_store(thread, &sample, 0);
		thread->shared_limit = 0;
	} else if (sample.time_ns < thread->rest_until_ns) {
		thread->carried_ns += sample.weight;
	} else {
		sample.weight += thread->carried_ns;
		thread->carried_ns = 0;
		take_sample(thread, context, &sample);
		plan_rest(thread, sample.time_ns);
	}
}

PP_HOT void pp_handler(int number, siginfo_t *info, void *context)
{
	struct pp_thread *thread;

	pp_prefetch_hot_data();
	pp_modules_prefetch();
	if (pp_is_timer_signal(info)) {
		thread = (void *)((uintptr_t)info->si_value.sival_ptr & ~PP_TIMER_TAG_MASK);
	} else if (info->si_code == POLL_IN) {
		thread = pp_self;
	} else {
		thread = NULL;
	}
	if (thread)
		pp_unwind_prefetch(pp_thread_walk(thread), pp_context_pc(context),
				   pp_context_sp(context));
	if (thread && (info->si_code == POLL_IN || thread->timer_id == info->si_timerid))
		sample_thread(thread, info, context);
	if (pp_context_restarted_call(context) >= 0)
		pp_signals_keep_interruption(context);
	if (!pp_is_sampling_signal(info) || pp_host_shares_signal)
		pp_signals_forward(number, info, context);
	else if (pp_context_has_eintr(context))
		pp_signals_keep_waiting(context);
}
