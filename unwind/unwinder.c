/*
 * A walk steps outward from the interrupted frame until it meets a frame of the thread's previous
 * stack. From there it only checks that the old return addresses are still in place. It knows where
 * they all are, so those loads do not wait for each other as the steps of a walk do.
 */
#include "unwind/unwinder.h"

#include "unwind/step/fp_search.h"
#include "unwind/step/link_search.h"
#include "unwind/step/step.h"

enum {
	FIRST_CAPACITY = 64,
	START_UP_FRAMES = 4,   /* between main or a thread's function and the root */
	STACK_TOP_BYTES = 320, /* prefetched before a walk */
	LOOK_AHEAD_FROM = 1,   /* many walks meet the old stack after one step, and need none */
	LOOK_AHEAD_BYTES = 320,
};

/*
 * What is kept of a frame beside its address. Here the flags speak of all the steps from this frame
 * outward: PP_FRAME_USES_FP says that one of them depends on this frame's fp, and PP_FRAME_NO_TABLE
 * and PP_FRAME_NOT_REUSABLE that one of them had that flag.
 */
struct saved_frame {
	uint64_t sp : PP_ADDRESS_BITS;
	uint64_t fp_slot : PP_FP_SLOT_BITS;
	uint64_t flags : 8;
	uint64_t fp;
};

/*
 * The pp_walk_size() bytes of a struct pp_walk. Three arrays of `capacity` entries follow:
 *
 *	uint64_t frames[]		     the latest stack's addresses, outermost first
 *	struct saved_frame saved[]	     the rest of each of those frames
 *	struct pp_unwind_frame new_frames[]  those of the walk under way, innermost first
 *
 * The capacity doubles as stacks get deeper, so that for most threads all three share a page.
 */
struct walk_state {
	struct pp_walk walk;
	uint64_t salt; /* that the latest stack was walked under */
	uint32_t capacity;
	uint32_t jit_changes; /* as they were when that stack was last considered for reuse */
	uint64_t frames[];
};

static struct saved_frame *saved_frames_of(struct walk_state *state)
{
	return (struct saved_frame *)(state->frames + state->capacity);
}

static struct pp_unwind_frame *new_frames_of(struct walk_state *state)
{
	return (struct pp_unwind_frame *)(saved_frames_of(state) + state->capacity);
}

PP_HOT size_t pp_walk_size(void)
{
	/* There is one more new frame, for the caller of the last that is kept. */
	return sizeof(struct walk_state) + sizeof(struct pp_unwind_frame) +
	       PP_UNWIND_MAX_FRAMES * (sizeof(uint64_t) + sizeof(struct saved_frame) +
				       sizeof(struct pp_unwind_frame));
}

uint64_t pp_walk_sp(const struct pp_walk *walk, uint32_t index)
{
	return saved_frames_of((struct walk_state *)walk)[index].sp;
}

uint64_t pp_walk_fp(const struct pp_walk *walk, uint32_t index)
{
	return saved_frames_of((struct walk_state *)walk)[index].fp;
}

/* Is the step from old frame `index` to its caller still as it was? */
static inline bool step_holds(struct pp_walker *walker, const uint64_t *frames,
			      const struct saved_frame *saved, uint32_t index)
{
	struct saved_frame caller = saved[index - 1];
	uint64_t word, fp_slot = saved[index].fp_slot;

	if (!pp_walker_load(walker, pp_saved_return_avma(caller.sp, fp_slot), &word) ||
	    pp_code_address(word) != frames[index - 1] + !(caller.flags & PP_FRAME_EXACT_PC))
		return false;
	return !(caller.flags & PP_FRAME_USES_FP) || !pp_slot_has_fp(fp_slot) ||
	       (pp_walker_load(walker, pp_saved_fp_avma(caller.sp, fp_slot), &word) &&
		word == caller.fp);
}

/*
 * The outermost `*count` frames of the previous stack are candidates for reuse. Returns whether
 * `frame` is the innermost of them, and every step from there to the root still holds. Frames that
 * are ruled out leave the count, so that a walk looks at none twice.
 */
static inline bool meets_old_stack(struct pp_walker *walker, struct walk_state *state,
				   const struct pp_unwind_frame *frame, uint32_t *count)
{
	const struct saved_frame *saved = saved_frames_of(state);

	while (*count > 0 && saved[*count - 1].sp < frame->sp)
		--*count;
	if (*count == 0)
		return false;
	uint32_t index = *count - 1;
	const struct saved_frame *old = &saved[index];

	if (old->sp != frame->sp || state->frames[index] != frame->avma ||
	    ((old->flags ^ frame->flags) & (PP_FRAME_STATE | PP_FRAME_NOT_REUSABLE)) ||
	    ((old->flags & PP_FRAME_USES_FP) && old->fp != frame->fp))
		return false;
	for (; index > 0; index--) {
		if (!step_holds(walker, state->frames, saved, index)) {
			*count = index;
			return false;
		}
	}
	return true;
}

/*
 * The C library's start-up code keeps no frame pointers, so its tables get to finish a walk by
 * frame pointers, if they can do so at once. Returns the count of new frames.
 */
static PP_RARE uint32_t finish_by_tables(struct pp_walker *walker,
					 struct pp_unwind_frame *new_frames, uint32_t count,
					 uint32_t capacity)
{
	enum pp_stop stop = walker->stop;

	walker->method = PP_UNWIND_DWARF;
	walker->salt = pp_salt_for_walk(walker->space.memory.target->generation, walker->method);
	for (uint32_t n = count - 1; n < capacity && n < count - 1 + START_UP_FRAMES; n++) {
		enum pp_step step = pp_step(walker, pp_step_cached_rule(walker, &new_frames[n]),
					    &new_frames[n], &new_frames[n + 1]);

		if (step == PP_STEP_STOPPED && walker->stop == PP_STOP_ROOT)
			return n + 1;
		if (step != PP_STEP_MADE)
			break;
	}
	walker->stop = stop;
	return count;
}

/*
 * Prefetch the cached rules of the next frames: a word a little way up the stack that points into
 * the same object's code may be a return address. `*seen_avma` is how far this has got.
 */
static inline void look_ahead(const struct pp_walker *walker, uint64_t sp, uint64_t *seen_avma)
{
	uint64_t avma = pp_next_return_slot(*seen_avma > sp ? *seen_avma : sp), word;

	/* The word below sp was just read. The next page may be a fiber's guard page. */
	uint64_t page_end = ((sp - 1) | (PP_LEAST_PAGE_BYTES - 1)) + 1;

	for (; avma < sp + LOOK_AHEAD_BYTES && avma + sizeof(word) <= page_end &&
	       pp_view_word(&walker->space.memory.target->stack, avma, &word);
	     avma += PP_STACK_ALIGNMENT) {
		uint64_t pc = pp_code_address(word);

		if (pc - walker->code_avma < walker->code_size)
			pp_rule_cache_prefetch(&walker->space.caches->rules, pc - 1);
	}
	*seen_avma = avma;
}

/*
 * Step outward from new_frames[0], and return the count of new frames. `*kept` old frames are
 * candidates for reuse; it is left as the number that complete the stack.
 */
static inline uint32_t follow(struct pp_walker *walker, struct walk_state *state, uint32_t *kept)
{
	struct pp_unwind_frame *new_frames = new_frames_of(state);
	uint64_t seen_avma = 0;
	uint32_t count = 0;

	for (;; count++) {
		struct pp_unwind_frame *frame = &new_frames[count];

		if (meets_old_stack(walker, state, frame, kept)) {
			walker->stop = PP_STOP_ROOT;
			return count;
		}
		if (count == state->capacity) {
			walker->stop = PP_STOP_FULL;
			break;
		}
		pp_eh_hints_prefetch(&walker->space.caches->hints, frame->avma);
		if (count >= LOOK_AHEAD_FROM)
			look_ahead(walker, frame->sp, &seen_avma);
		struct pp_rule rule = pp_step_cached_rule(walker, frame);

		if (rule.kind == PP_RULE_NONE)
			rule = pp_step_quick_rule(walker, frame);
		enum pp_step step = rule.kind == PP_RULE_SP || rule.kind == PP_RULE_FP
					    ? pp_step_by_offset(walker, rule, frame, frame + 1)
					    : pp_step(walker, rule, frame, frame + 1);

		if (step == PP_STEP_NEEDS_FP && pp_fp_search(walker, frame)) {
			step = pp_step(walker, rule, frame, frame + 1);
			frame->flags |= PP_FRAME_NOT_REUSABLE;
		}
		if (PP_HAS_LINK_REGISTER && step == PP_STEP_NEEDS_LINK &&
		    pp_link_search(walker, frame, frame + 1))
			step = PP_STEP_MADE;
		if (step != PP_STEP_MADE) {
			/* The interrupted frame is kept wherever it is. */
			count += step != PP_STEP_NOT_CODE || count == 0;
			if (walker->method == PP_UNWIND_FP && walker->stop != PP_STOP_ROOT)
				count = finish_by_tables(walker, new_frames, count,
							 state->capacity);
			break;
		}
	}
	*kept = 0;
	return count;
}

/* Make the latest stack from the `kept` old frames and the `count` new ones. */
static inline void commit(struct walk_state *state, uint32_t kept, uint32_t count,
			  enum pp_stop stop)
{
	const uint32_t inherited = PP_FRAME_NO_TABLE | PP_FRAME_NOT_REUSABLE;
	const struct pp_unwind_frame *frame = new_frames_of(state) + count;
	struct saved_frame *saved = saved_frames_of(state);
	struct pp_walk *walk = &state->walk;
	uint32_t outer = kept > 0		? saved[kept - 1].flags
			 : stop == PP_STOP_ROOT ? 0
						: PP_FRAME_NOT_REUSABLE;
	uint32_t shared = kept;

	for (uint32_t i = kept; i < kept + count; i++) {
		frame--;
		outer = frame->flags | (outer & inherited) |
			(!pp_slot_has_fp(frame->fp_slot) ? outer & PP_FRAME_USES_FP : 0);
		shared += shared == i && i < walk->depth && state->frames[i] == frame->avma;
		state->frames[i] = frame->avma;
		saved[i] = (struct saved_frame){ frame->sp, frame->fp_slot, outer, frame->fp };
	}
	*walk = (struct pp_walk){ state->frames, kept + count, shared, stop,
				  outer & PP_FRAME_NO_TABLE };
}

/* How many frames of the previous stack may be met again. */
static inline uint32_t reusable_frames(struct walk_state *state, const struct pp_jit_ranges *jit,
				       uint64_t salt)
{
	const struct pp_walk *walk = &state->walk;
	bool is_same_code = state->salt == salt && salt != 0;

	state->salt = salt;
	if (walk->by_frame_pointer) {
		uint32_t changes = pp_jit_ranges_changes(jit);

		is_same_code &= state->jit_changes == changes;
		state->jit_changes = changes;
	}
	return is_same_code && walk->stop == PP_STOP_ROOT ? walk->depth : 0;
}

/* The old return addresses that will have to be checked arrive while new frames are walked. */
static inline void prefetch_old_stack(struct walk_state *state, const struct pp_view *stack)
{
	const struct saved_frame *saved = saved_frames_of(state);

	/* A frame's CFA is its caller's sp. */
	for (uint32_t i = 1; i < state->walk.depth && i <= FIRST_CAPACITY; i++)
		__builtin_prefetch(pp_view_prefetch_address(
			stack, pp_saved_return_avma(saved[i - 1].sp, saved[i].fp_slot)));
}

PP_HOT void pp_unwind_prefetch(const struct pp_unwinder *unwinder, const struct pp_walk *walk,
			       uint64_t pc, const void *stack_top_bytes)
{
	__builtin_prefetch(walk);
	pp_prefetch(stack_top_bytes, STACK_TOP_BYTES);
	pp_rule_cache_prefetch(&unwinder->caches.rules, pc);
	pp_eh_hints_prefetch(&unwinder->caches.hints, pc);
	pp_object_cache_prefetch(&unwinder->caches.objects);
}

PP_RARE void pp_unwind_prepare(struct pp_unwinder *unwinder, const struct pp_target *target,
			       uint64_t avma)
{
	struct pp_unwind_caches *caches = &unwinder->caches;
	struct pp_memory memory = { .target = target };
	struct pp_indexed_object found;

	pp_rule_cache_prefault(&caches->rules);
	if (pp_object_cache_find(&caches->objects, &memory, avma, &found) &&
	    found.object.is_permanent)
		pp_eh_index_prepare(&found.index, &caches->hints);
}

PP_HOT void pp_unwind(struct pp_unwinder *unwinder, const struct pp_target *target,
		      const struct pp_regs *regs, struct pp_walk *walk)
{
	struct walk_state *state = (struct walk_state *)walk;
	struct pp_walker walker;

	/* The rest of the walker is large, and set only when it is needed. */
	walker.space.memory = (struct pp_memory){ .target = target };
	walker.space.caches = &unwinder->caches;
	walker.space.jit = &unwinder->jit;
	walker.runtime_step = unwinder->runtime_step;
	walker.first_regs = regs;
	walker.code_avma = walker.code_size = 0;
	if (!walk->frames)
		*state = (struct walk_state){ .capacity = FIRST_CAPACITY };
	uint64_t salt = pp_salt_for_walk(target->generation, target->method);
	uint64_t pc = regs->value[PP_REG_PC] & ((UINT64_C(1) << PP_FRAME_KIND_SHIFT) - 1);

	prefetch_old_stack(state, &target->stack);
	/* If the stack outgrows the arrays, they move: then start again, with no old frames. */
	for (uint32_t kept = reusable_frames(state, &unwinder->jit, salt);; kept = 0) {
		struct pp_unwind_frame *new_frames = new_frames_of(state);

		*new_frames = pp_unwind_frame_first(pc, regs, &walker.space.memory);
		walker.method = target->method;
		walker.salt = salt;
		walker.new_frames = new_frames;
		walker.regs_frame = NULL;
		uint32_t count = follow(&walker, state, &kept);
		bool can_grow = state->capacity < PP_UNWIND_MAX_FRAMES;

		if (kept + count <= state->capacity && !(walker.stop == PP_STOP_FULL && can_grow)) {
			commit(state, kept, count, walker.stop);
			return;
		}
		if (can_grow)
			state->capacity *= 2;
	}
}
