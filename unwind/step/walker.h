/*
 * The state of one walk under way, which every kind of step is given, and the salts under which
 * steps cache their rules. Like all in this folder it is async-signal-safe.
 */
#ifndef PP_UNWIND_STEP_WALKER_H
#define PP_UNWIND_STEP_WALKER_H

#include "unwind/lookup/address_space.h"

/* No walk goes deeper. */
enum { PP_UNWIND_MAX_FRAMES = 4096 };

struct pp_walker;

/*
 * A language runtime's own step, for code whose frames only that runtime can describe. It is asked
 * about each frame that has neither a cached rule nor a plain table, before any code is read, and
 * so has to decline quickly. Otherwise its contract is that of pp_step. Unless the step depends on
 * no more than what pp_rule_apply reads, it flags the frame PP_FRAME_NOT_REUSABLE.
 */
typedef enum pp_step pp_runtime_step_fn(struct pp_walker *walker, struct pp_unwind_frame *frame,
					struct pp_unwind_frame *caller_ret);

struct pp_walker {
	struct pp_address_space space;
	pp_runtime_step_fn *runtime_step; /* may be NULL */
	enum pp_unwind_method method;
	enum pp_stop stop;	       /* why the latest step failed */
	uint64_t salt;		       /* from pp_salt_for_walk */
	uint64_t code_avma, code_size; /* of the object whose tables were last searched */
	/* The frames so far, innermost first. NULL while a guess at fp is being tried out. */
	const struct pp_unwind_frame *new_frames;
	const struct pp_regs *first_regs; /* of the innermost frame */
	/*
	 * Most steps track sp and fp alone. The other registers are carried outward only when a
	 * rule needs one: `regs` are those of `regs_frame`, which is NULL until then.
	 */
	const struct pp_unwind_frame *regs_frame;
	struct pp_regs regs;
};

static inline enum pp_step pp_walker_stop(struct pp_walker *walker, enum pp_stop stop)
{
	walker->stop = stop;
	return PP_STEP_STOPPED;
}

static inline bool pp_walker_load(struct pp_walker *walker, uint64_t avma, uint64_t *word_ret)
{
	return pp_memory_stack_word(&walker->space.memory, avma, word_ret);
}

/* Every rule depends on which objects are loaded, and on the method. 0 turns the cache off. */
static inline uint64_t pp_salt_for_walk(uint32_t generation, enum pp_unwind_method method)
{
	return generation == 0 ? 0 : ((uint64_t)generation << 2 | method) * PP_GOLDEN_RATIO;
}

/* An address has one rule as an interrupted instruction, and another as the end of a call. */
static inline uint64_t pp_salt_for_frame(uint64_t walk_salt, const struct pp_unwind_frame *frame)
{
	return frame->flags & PP_FRAME_EXACT_PC ? -walk_salt : walk_salt;
}

/* Cache entries that depend on JIT code too. */
enum pp_jit_fact {
	PP_JIT_REGISTERED_RULE,	  /* holds until any JIT code is removed */
	PP_JIT_UNREGISTERED_RULE, /* holds until any is added or removed: it may be this code */
	PP_JIT_RETURN_ADDRESS,	  /* not a rule: the address ends a call. Until any is removed */
};

/* `salt` times an odd number, so that it is 0 only if it was. */
static inline uint64_t pp_salt_for_jit(const struct pp_walker *walker, uint64_t salt,
				       enum pp_jit_fact fact)
{
	uint64_t count = fact == PP_JIT_UNREGISTERED_RULE
				 ? pp_jit_ranges_changes(walker->space.jit)
				 : pp_jit_ranges_removals(walker->space.jit);

	return salt * (((count + 1) << 3 | fact << 1) * PP_GOLDEN_RATIO | 1);
}

#endif
