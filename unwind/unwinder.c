/*
 * The walk. It steps outward from the interrupted frame until it meets a frame of the thread's
 * previous stack, and then only confirms the rest, by loads that do not wait for each other.
 */
#include "unwind/unwinder.h"

#include "unwind/lookup/object_cache.h"
#include "unwind/memory/range_map.h"
#include "unwind/step/fp_search.h"
#include "unwind/step/step.h"

enum { FIRST_CAPACITY = 64, START_UP_FRAMES = 4 };
enum { STACK_TOP_BYTES = 320, LOOK_AHEAD_FROM = 1, LOOK_AHEAD_BYTES = 320 };

/*
 * What is kept of a frame beside its address. In `flags`, USES_FP says that some step from here
 * outward depends on this frame's fp, and NO_TABLE and OPAQUE that some such step had them.
 */
struct saved_frame {
	uint64_t sp : PP_SP_BITS;
	uint64_t fp_slot : 8;
	uint64_t flags : 8;
	uint64_t fp;
};

/*
 * Three arrays of `capacity` entries follow: addresses and saved, outermost first, and the
 * new_frames of new frames, innermost first. The capacity grows with the depth, so that they stay
 * close together.
 */
struct walk_state {
	struct pp_walk walk;
	uint64_t salt;
	uint32_t capacity, jit_epoch;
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
	/* The new_frames has room for the caller of the last frame that is kept. */
	return sizeof(struct walk_state) + sizeof(struct pp_unwind_frame) +
	       PP_UNWIND_MAX_FRAMES * (sizeof(uint64_t) + sizeof(struct saved_frame) +
				       sizeof(struct pp_unwind_frame));
}

uint64_t pp_walk_sp(const struct pp_walk *walk, uint32_t index)
{
	return saved_frames_of((struct walk_state *)walk)[index].sp;
}

/* Is the step from old frame `index` to its caller still as it was? */
static inline bool step_holds(struct pp_walker *walker, const uint64_t *frames,
			      const struct saved_frame *saved, uint32_t index)
{
	struct saved_frame caller = saved[index - 1];
	uint64_t word, fp_slot = saved[index].fp_slot;

	if (!pp_step_load(walker, caller.sp - UINT64_C(8), &word) ||
	    word != frames[index - 1] + !(caller.flags & PP_FRAME_EXACT_PC))
		return false;
	return !(caller.flags & PP_FRAME_USES_FP) || fp_slot == PP_FP_UNCHANGED ||
	       (pp_step_load(walker, caller.sp - 8 * fp_slot, &word) && word == caller.fp);
}

/*
 * Whether `frame` is the innermost of the `*count` old frames that are still in question, and all
 * of those stand. Frames that are found wanting leave the count, so none is looked at twice.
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
 * frame pointers, if they can do so at once. Returns the new length of the new_frames.
 */
static PP_RARE uint32_t finish_by_tables(struct pp_walker *walker,
					 struct pp_unwind_frame *new_frames, uint32_t count,
					 uint32_t capacity)
{
	enum pp_stop stop = walker->stop;

	walker->method = PP_UNWIND_DWARF;
	walker->salt = pp_salt_for_walk(walker->memory.target->generation, walker->method);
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
 * Start to fetch the rules of the next frames: a word a little way up the stack that points into
 * the same code may be a return address. `*seen_avma` is how far this has got.
 */
static inline void look_ahead(const struct pp_walker *walker, uint64_t sp, uint64_t *seen_avma)
{
	/* A call leaves its return address at an odd word. */
	uint64_t avma = (*seen_avma > sp ? *seen_avma : sp) | 8, word;

	for (; avma < sp + LOOK_AHEAD_BYTES &&
	       pp_view_word(&walker->memory.target->stack, avma, &word);
	     avma += 16) {
		if (word - walker->code_avma < walker->code_size)
			__builtin_prefetch(pp_rule_cache_set(word - 1));
	}
	*seen_avma = avma;
}

/* Returns the length of the new_frames, which ends before `*kept` old frames. */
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
		__builtin_prefetch(pp_eh_hint(frame->avma));
		if (count >= LOOK_AHEAD_FROM)
			look_ahead(walker, frame->sp, &seen_avma);
		struct pp_rule rule = pp_step_cached_rule(walker, frame);

		if (rule.kind == PP_RULE_NONE)
			rule = pp_step_quick_rule(walker, frame);
		enum pp_step step =
			rule.kind == PP_RULE_SP || rule.kind == PP_RULE_FP
				? pp_step_by_offset(walker, rule, rule.kind == PP_RULE_FP, frame,
						    frame + 1)
				: pp_step(walker, rule, frame, frame + 1);

		if (step == PP_STEP_NEEDS_FP && pp_fp_search(walker, frame)) {
			step = pp_step(walker, rule, frame, frame + 1);
			frame->flags |= PP_FRAME_NOT_REUSABLE;
		}
		if (step != PP_STEP_MADE) {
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

/* Put the new_frames on top of the `kept` old frames. */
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
			(frame->fp_slot == PP_FP_UNCHANGED ? outer & PP_FRAME_USES_FP : 0);
		shared += shared == i && i < walk->depth && state->frames[i] == frame->avma;
		state->frames[i] = frame->avma;
		saved[i] = (struct saved_frame){ frame->sp, frame->fp_slot, outer, frame->fp };
	}
	*walk = (struct pp_walk){ state->frames, kept + count, shared, stop,
				  outer & PP_FRAME_NO_TABLE };
}

/* How many frames of the previous stack may be met again. */
static inline uint32_t reusable_frames(struct walk_state *state, uint64_t salt)
{
	const struct pp_walk *walk = &state->walk;
	bool is_same_code = state->salt == salt && salt != 0;

	state->salt = salt;
	if (walk->by_frame_pointer) {
		uint32_t epoch = pp_jit_code_epoch();

		is_same_code &= state->jit_epoch == epoch;
		state->jit_epoch = epoch;
	}
	return is_same_code && walk->stop == PP_STOP_ROOT ? walk->depth : 0;
}

/* The return addresses that will have to be confirmed arrive while the new frames are walked. */
static inline void prefetch_old_stack(struct walk_state *state, const struct pp_view *stack)
{
	uint64_t bias = (uintptr_t)stack->bytes - stack->base_avma;

	for (uint32_t i = 0; i < state->walk.depth && i < FIRST_CAPACITY; i++)
		__builtin_prefetch((const void *)(bias + saved_frames_of(state)[i].sp - 8));
}

PP_HOT void pp_unwind_prefetch(const struct pp_walk *walk, uint64_t pc, uint64_t sp)
{
	__builtin_prefetch(walk);
	pp_prefetch((const void *)sp, STACK_TOP_BYTES);
	__builtin_prefetch(pp_rule_cache_set(pc));
	__builtin_prefetch(pp_eh_hint(pc));
	pp_object_cache_prefetch();
}

PP_RARE void pp_unwind_prepare(const struct pp_target *target, uint64_t avma)
{
	struct pp_memory memory = { .target = target };
	struct pp_indexed_object module;

	pp_rule_cache_prefault();
	if (pp_object_cache_find(&memory, avma, &module) && module.object.is_permanent)
		pp_eh_index_prepare(&module.index);
}

PP_HOT void pp_unwind(const struct pp_target *target, const struct pp_regs *regs,
		      struct pp_walk *walk)
{
	struct walk_state *state = (struct walk_state *)walk;
	uint64_t salt = pp_salt_for_walk(target->generation, target->method);
	struct pp_walker walker;

	if (!walk->frames)
		*state = (struct walk_state){ .capacity = FIRST_CAPACITY };
	walker.memory = (struct pp_memory){ .target = target };
	walker.first_regs = regs;
	walker.code_avma = walker.code_size = 0;
	prefetch_old_stack(state, &target->stack);
	for (uint32_t kept = reusable_frames(state, salt);; kept = 0) {
		struct pp_unwind_frame *new_frames = new_frames_of(state);

		*new_frames = (struct pp_unwind_frame){
			.avma = regs->value[PP_REG_PC] & ((UINT64_C(1) << PP_FRAME_KIND_SHIFT) - 1),
			.sp = regs->value[PP_REG_SP],
			.fp = regs->value[PP_REG_FP],
			.flags = PP_FRAME_EXACT_PC |
				 (regs->known >> PP_REG_FP & 1 ? PP_FRAME_FP_KNOWN : 0),
		};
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
