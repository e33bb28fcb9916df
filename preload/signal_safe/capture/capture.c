#include "preload/signal_safe/capture/capture.h"

#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/capture/annotate.h"
#include "preload/signal_safe/state/counters.h"
#include "preload/signal_safe/state/modules.h"
#include "preload/signal_safe/state/record_queue.h"
#include "preload/signal_safe/state/sample_buffer.h"
#include "unwind/hot.h"
#include "unwind/memory/target.h"
#include "unwind/unwinder.h"

/*
 * After a walk the thread runs this many times as long without one, so walks take a fifth at most.
 */
enum { THROTTLE_FACTOR = 4 };

/* Store a stack with annotations, without the outer parts that equal those of the one before. */
static __attribute__((noinline)) void store_annotated(struct pp_thread *thread,
						      const struct pp_stream_sample *sample)
{
	struct pp_stack_digest *digest = &thread->digest;
	uint32_t count = sample->depth / PP_DIGEST_FRAMES, same = 0;
	uint32_t known = thread->capture.is_digest_stored ? digest->count : 0;
	uint64_t hash = 0;

	for (uint32_t part = 0; part < count; part++) {
		for (uint32_t i = 0; i < PP_DIGEST_FRAMES; i++)
			hash = pp_hash_pair(hash, sample->frames[part * PP_DIGEST_FRAMES + i]);
		same += same == part && part < known && digest->hashes[part] == hash;
		digest->hashes[part] = hash;
	}
	digest->count = count;
	thread->capture.is_digest_stored =
		pp_samples_store(thread, sample, same * PP_DIGEST_FRAMES);
	thread->capture.shared_limit = 0;
}

static inline void walk_and_store(struct pp_thread *thread, const struct pp_regs *regs,
				  struct pp_stream_sample *sample)
{
	struct pp_walk *walk = pp_thread_walk(thread);
	struct pp_target target = pp_modules_target();
	uint64_t sp = regs->value[PP_REG_SP];

	/* On the thread's own stack, all from sp up can be read with no check. */
	if (sp >= thread->stack_start_avma && sp < thread->stack_end_avma)
		target.stack = pp_view_in_place(
			PP_MAX(sp - PP_RED_ZONE_SIZE, sp & -(uint64_t)PP_PAGE_SIZE),
			thread->stack_end_avma);
	pp_unwind(&pp_own_unwinder, &target, regs, walk);
	pp_annotate(thread, &target, regs, walk, pp_thread_scratch_frames(thread), sample);
	if (sample->frames != walk->frames) {
		store_annotated(thread, sample);
		return;
	}
	/*
	 * The walk knows what it shares with the walk before, which is of use if that was stored.
	 */
	uint32_t shared = PP_MIN(walk->shared, thread->capture.shared_limit);

	thread->capture.shared_limit = pp_samples_store(thread, sample, shared) ? walk->depth : 0;
	thread->capture.is_digest_stored = false;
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

PP_HOT void pp_capture(struct pp_thread *thread, const struct pp_regs *regs, uint8_t kind,
		       uint64_t weight, uint16_t flags)
{
	struct pp_capture_state *state = &thread->capture;
	bool is_time = kind == PP_KIND_TIME;

	if (state->is_busy) {
		if (is_time)
			state->carried_ns += weight;
		else
			pp_counter_add(PP_COUNT_LOST_SAMPLES, 1);
		return;
	}
	state->is_busy = true;
	atomic_signal_fence(memory_order_seq_cst);
	pp_samples_prefetch(thread);

	struct pp_stream_sample sample = { .time_ns = pp_now_ns(),
					   .weight = weight,
					   .flags = flags,
					   .kind = kind,
					   .stop = PP_STOP_UNSEEN };

	if (!regs) {
		pp_samples_store(thread, &sample, 0);
		state->shared_limit = 0;
		state->is_digest_stored = false;
	} else if (is_time && sample.time_ns < state->throttled_until_ns) {
		state->carried_ns += weight;
	} else {
		if (is_time) {
			sample.weight += state->carried_ns;
			state->carried_ns = 0;
		}
		walk_and_store(thread, regs, &sample);
		if (is_time)
			throttle(thread, sample.time_ns);
	}
	atomic_signal_fence(memory_order_seq_cst);
	state->is_busy = false;
}
