#include "preload/signal_safe/capture/capture.h"

#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/fault_guard.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/capture/annotate.h"
#include "preload/signal_safe/state/counters.h"
#include "preload/signal_safe/state/host_signals.h"
#include "preload/signal_safe/state/modules.h"
#include "preload/signal_safe/state/record_queue.h"
#include "preload/signal_safe/state/sample_buffer.h"
#include "preload/signal_safe/state/timer.h"
#include "unwind/hot.h"
#include "unwind/memory/target.h"
#include "unwind/unwinder.h"

/*
 * After a walk the thread runs this many times as long without one, so walks take a fifth at most.
 */
enum { THROTTLE_FACTOR = 4 };

struct attempt {
	struct pp_thread *thread;
	const struct pp_regs *regs;
	struct pp_stream_sample *sample;
};

static inline bool is_throttled(const struct pp_thread *thread,
				const struct pp_stream_sample *sample)
{
	return sample->time_ns < thread->capture.throttled_until_ns;
}

/* On the thread's own stack, all from sp up is nearly always readable, so it is not checked. */
static inline bool is_on_trusted_stack(const struct pp_thread *thread, const struct pp_regs *regs)
{
	uint64_t sp = regs->value[PP_REG_SP];

	return sp >= thread->stack_start_avma && sp < thread->stack_end_avma &&
	       !thread->capture.is_careful && pp_faults_are_caught;
}

static PP_HOT void walk_and_annotate(void *argument)
{
	const struct attempt *attempt = argument;
	struct pp_thread *thread = attempt->thread;
	struct pp_walk *walk = pp_thread_walk(thread);
	struct pp_target target = pp_modules_target();
	uint64_t sp = attempt->regs->value[PP_REG_SP];

	attempt->sample->time_ns = pp_now_ns();
	if (is_throttled(thread, attempt->sample))
		return;

	if (is_on_trusted_stack(thread, attempt->regs))
		target.stack = pp_view_in_place(
			PP_MAX(sp - PP_RED_ZONE_SIZE, sp & -(uint64_t)PP_LEAST_PAGE_BYTES),
			thread->stack_end_avma);
	if (!thread->capture.has_walked)
		*walk = (struct pp_walk){ 0 };
	thread->capture.has_walked = false;
	pp_unwind(&pp_own_unwinder, &target, attempt->regs, walk);
	thread->capture.has_walked = true;
	pp_annotate(thread, &target, attempt->regs, walk, pp_thread_scratch_frames(thread),
		    attempt->sample);
}

/*
 * A handler starts with every protection key shut but the default one. On the thread's own stack
 * the others are opened only after a fault.
 */
static inline bool try_walk(struct pp_thread *thread, const struct pp_origin *origin,
			    struct pp_stream_sample *sample)
{
	bool opens_keys = origin->context && !is_on_trusted_stack(thread, &origin->regs) &&
			  pp_context_has_keys(origin->context);
	uint32_t rights = pp_arch_swap_keys(opens_keys, PP_ALL_KEYS_OPEN);
	bool is_whole =
		pp_guard_run(&thread->fault_guard, origin->are_faults_blocked, walk_and_annotate,
			     &(struct attempt){ thread, &origin->regs, sample });

	pp_arch_swap_keys(opens_keys, rights);
	return is_whole;
}

/*
 * It may have been the clock, which PR_SET_TSC can forbid; the stack, which can be checked; or
 * unwind tables or code, which are not.
 */
static PP_RARE void walk_after_fault(struct pp_thread *thread, const struct pp_origin *origin,
				     struct pp_stream_sample *sample)
{
	bool may_succeed = sample->time_ns == 0 || !thread->capture.is_careful;
	uint64_t *frames = pp_thread_scratch_frames(thread);

	if (sample->time_ns == 0)
		pp_clock_avoid_vdso();
	else
		thread->capture.is_careful = true;
	thread->capture.shared_limit = 0;
	if (may_succeed && try_walk(thread, origin, sample))
		return;
	frames[0] = origin->regs.value[PP_REG_PC] & ((UINT64_C(1) << PP_FRAME_KIND_SHIFT) - 1);
	sample->frames = frames;
	sample->depth = 1;
	sample->stop = PP_STOP_OFF_STACK;
}

/* How many outer frames of a stack with annotations are known to equal those of the one before. */
static __attribute__((noinline)) uint32_t update_digest(struct pp_stack_digest *digest,
							const struct pp_stream_sample *sample)
{
	uint32_t count = sample->depth / PP_DIGEST_FRAMES, same = 0;
	uint64_t hash = 0;

	for (uint32_t part = 0; part < count; part++) {
		for (uint32_t i = 0; i < PP_DIGEST_FRAMES; i++)
			hash = pp_hash_pair(hash, sample->frames[part * PP_DIGEST_FRAMES + i]);
		same += same == part && part < digest->count && digest->hashes[part] == hash;
		digest->hashes[part] = hash;
	}
	digest->count = count;
	return same * PP_DIGEST_FRAMES;
}

static inline void store(struct pp_thread *thread, const struct pp_stream_sample *sample)
{
	const struct pp_walk *walk = pp_thread_walk(thread);
	/*
	 * The walk knows what it shares with the walk before, which is of use if that was stored.
	 */
	bool is_plain = sample->depth > 0 && sample->frames == walk->frames;
	uint32_t shared = is_plain ? PP_MIN(walk->shared, thread->capture.shared_limit)
				   : update_digest(&thread->digest, sample);
	bool is_stored = pp_samples_store(thread, sample, shared);

	thread->capture.shared_limit = is_stored && is_plain ? walk->depth : 0;
	if (is_plain || !is_stored)
		thread->digest.count = 0;
}

static PP_RARE void note_throttling(void)
{
	static atomic_bool is_noted;

	if (!atomic_exchange(&is_noted, true))
		pp_note("some stacks took too long to walk for this rate, so they got fewer and "
			"heavier samples",
			0);
}

/*
 * Walks that take as long as the period would keep the thread from ever running on. So after slow
 * ones the next signals only add to the weight. It takes two in a row, since one alone may have
 * been preempted.
 */
static inline void throttle(struct pp_thread *thread, uint64_t began_ns)
{
	struct pp_capture_state *state = &thread->capture;
	uint64_t now_ns = pp_now_ns(), walk_ns = now_ns - began_ns;
	uint64_t pause_ns = THROTTLE_FACTOR * PP_MIN(walk_ns, state->walk_ns);

	state->walk_ns = walk_ns;
	state->throttled_until_ns = now_ns + pause_ns;
	if (pause_ns > PP_MAX(thread->period_ns, PP_MS_NS / 5))
		note_throttling();
}

PP_HOT void pp_capture(struct pp_thread *thread, const struct pp_origin *origin, uint64_t weight_ns,
		       uint16_t flags)
{
	struct pp_capture_state *state = &thread->capture;

	if (state->is_busy || (!thread->buffers && !pp_thread_map_buffers(thread))) {
		state->carried_ns += weight_ns;
		return;
	}
	state->is_busy = true;
	atomic_signal_fence(memory_order_seq_cst);
	pp_samples_prefetch(thread);

	struct pp_stream_sample sample = { .weight = weight_ns,
					   .flags = flags,
					   .stop = PP_STOP_UNSEEN };

	if (!origin)
		sample.time_ns = pp_clock_ns(CLOCK_MONOTONIC);
	else if (!try_walk(thread, origin, &sample))
		walk_after_fault(thread, origin, &sample);
	if (!origin) {
		store(thread, &sample);
	} else if (is_throttled(thread, &sample)) {
		state->carried_ns += weight_ns;
	} else {
		sample.weight += state->carried_ns > 0 ? atomic_exchange(&state->carried_ns, 0) : 0;
		store(thread, &sample);
		throttle(thread, sample.time_ns);
	}
	atomic_signal_fence(memory_order_seq_cst);
	state->is_busy = false;
}

PP_RARE void pp_capture_system_time(struct pp_thread *thread)
{
	uint64_t system_ns = thread->capture.is_busy ? 0 : pp_timer_take_system_ns(thread);

	if (system_ns > 0)
		pp_capture(thread, NULL, system_ns, PP_SAMPLE_IN_KERNEL);
}

void pp_capture_cpu_wait(struct pp_thread *thread, const struct pp_origin *origin, uint64_t wait_ns)
{
	struct pp_capture_state *state = &thread->capture;
	struct pp_stream_sample sample = { .weight = wait_ns,
					   .activity = PP_RUNNABLE,
					   .stop = PP_STOP_UNSEEN };

	if (state->is_busy || !pp_thread_map_buffers(thread))
		return;
	state->is_busy = true;
	atomic_signal_fence(memory_order_seq_cst);
	if (!try_walk(thread, origin, &sample))
		walk_after_fault(thread, origin, &sample);
	if (!is_throttled(thread, &sample))
		store(thread, &sample);
	atomic_signal_fence(memory_order_seq_cst);
	state->is_busy = false;
}

void pp_capture_stack(struct pp_thread *thread, const struct pp_origin *origin,
		      struct pp_stream_sample *sample_ret)
{
	struct pp_capture_state *state = &thread->capture;
	uint64_t throttled_until_ns = state->throttled_until_ns;

	*sample_ret = (struct pp_stream_sample){ .activity = PP_ACTIVITY_UNKNOWN };
	state->throttled_until_ns = 0;
	if (!try_walk(thread, origin, sample_ret))
		walk_after_fault(thread, origin, sample_ret);
	state->throttled_until_ns = throttled_until_ns;
	state->shared_limit = 0;
}
