/*
 * The leaf's return address is nowhere in memory, but that of its caller is. So each return address
 * up the stack is asked which functions its call enters. One of those is the caller if it calls the
 * leaf, if its rule at that call puts its own return address just where that one lies, and if the
 * walk from there reaches the root.
 *
 *	        | the caller's caller |  3. The call before that address leads to the caller,
 *	slot -> | return address      |  2. whose rule puts it in this slot,
 *	CFA --> | the caller's locals |  1. and which calls the leaf.
 *	sp ---> | the leaf's, if any  |
 */
#include "unwind/step/link_search.h"

#include "unwind/step/call_graph.h"
#include "unwind/step/fp_search.h"
#include "unwind/step/return_address.h"
#include "unwind/step/step.h"
#include "unwind/step/table_step.h"
#include "unwind/step/trial_walk.h"

enum {
	MAX_FRAME_BYTES = 1 << 17,
	MAX_RETURN_ADDRESSES = 32,
	MAX_INDIRECT_CALLS =
		4, /* among those; all but the last are stale, in the caller's locals */
	MAX_PROLOGUE_BYTES = 256,
	START_UP_FRAMES = 4, /* between main or a thread's function and the root */
	START_UP_BYTES = 4096,
};

struct link_search {
	struct pp_walker *walker;
	uint64_t leaf_avma;
	struct pp_unwind_frame caller; /* all but its address */
	uint64_t slot;		       /* that is being tried */
	struct pp_unwind_frame outer;  /* the frame that the slot leads to, once a caller fits it */
	unsigned found_count;
	uint64_t found_pc;
};

/* A caller that counts from fp has its record by the slot, unless its prologue says otherwise. */
static bool guess_fp(const struct link_search *search, const struct pp_function_bounds *function,
		     struct pp_unwind_frame *frame)
{
	struct pp_frame_layout layout;
	struct pp_code_reader code;

	frame->fp = search->slot - PP_RECORD_RETURN_OFFSET;
	frame->flags |= PP_FRAME_FP_KNOWN;
	return !pp_space_open_code(&search->walker->space, frame->avma, &code) ||
	       !pp_emulate_from_start(&code, function, pp_unwind_frame_pc(frame), &layout) ||
	       (layout.has_fp && frame->fp == frame->sp + layout.fp_offset);
}

/* If the leaf returned to `pc` in `function`, would that have its return address in the slot? */
static bool fits_slot(const struct link_search *search, const struct pp_function_bounds *function,
		      uint64_t pc, struct pp_unwind_frame *outer_ret)
{
	struct pp_walker *walker = search->walker;
	struct pp_unwind_frame frame = search->caller;

	frame.avma = pc - 1;
	enum pp_step step = pp_step(walker, pp_step_cached_rule(walker, &frame), &frame, outer_ret);

	if (step == PP_STEP_NEEDS_FP && guess_fp(search, function, &frame))
		step = pp_step(walker, pp_step_cached_rule(walker, &frame), &frame, outer_ret);
	return step == PP_STEP_MADE && pp_slot_has_return(frame.fp_slot) &&
	       pp_saved_return_avma(outer_ret->sp, frame.fp_slot) == search->slot;
}

/* The first place in `function` from which a walk goes on as from its calls; or 0. */
static uint64_t end_of_prologue(const struct link_search *search,
				const struct pp_function_bounds *function)
{
	struct pp_unwind_frame outer;
	struct pp_fde fde;
	bool has_table = pp_space_find_fde(&search->walker->space, function->start_avma, &fde);

	/* Until lr is saved, a table has no rule for a frame that is in a call. */
	for (uint64_t pc = function->start_avma + PP_INSTRUCTION_ALIGNMENT;
	     pc < function->end_avma && pc - function->start_avma < MAX_PROLOGUE_BYTES;
	     pc += PP_INSTRUCTION_ALIGNMENT) {
		if ((!has_table || pp_slot_has_return(pp_table_rule(&fde, pc - 1).fp_slot)) &&
		    fits_slot(search, function, pc, &outer) && outer.sp == search->outer.sp &&
		    outer.fp == search->outer.fp)
			return pc;
	}
	return 0;
}

/* Where the leaf returns to, if `function` is its caller. Otherwise 0. */
static uint64_t find_call(struct link_search *search, const struct pp_function_bounds *function)
{
	struct pp_address_space *space = &search->walker->space;
	uint64_t pc = function->start_avma, found = 0;
	bool has_other = false; /* call that may lead to the leaf */
	struct pp_unwind_frame outer;
	struct pp_instruction at;
	struct pp_code_reader code;

	if (!pp_space_open_code(space, pc, &code))
		return 0;
	for (unsigned i = 0; pc < function->end_avma; i++) {
		if (i == PP_MAX_SWEPT_INSTRUCTIONS || !pp_code_decode(&code, pc, &at)) {
			has_other = true;
			break;
		}
		pc += at.length;
		has_other |= at.effect == PP_DOES_CALL && at.destination == PP_DESTINATION_UNKNOWN;
		if (at.effect != PP_DOES_CALL || !fits_slot(search, function, pc, &outer) ||
		    pp_call_leads_to(space, pc, search->leaf_avma) != PP_CALL_YES)
			continue;
		has_other |= found != 0;
		found = pc;
		search->outer = outer;
	}
	return found && has_other ? end_of_prologue(search, function) : found;
}

/*
 * Count those of `callees` that may be the caller. If they are only start functions, no call names
 * them: then nothing but libc's start-up code may lie further out.
 */
static void try_callees(struct link_search *search, const struct pp_callee_set *callees,
			bool are_start_functions)
{
	for (unsigned i = 0; i < callees->count; i++) {
		uint64_t pc = find_call(search, &callees->function[i]);

		if (pc == 0)
			continue;
		/* Until a frame has saved fp, it is in the register, which the kernel keeps too. */
		struct pp_trial_walk trial = pp_trial_walk(search->walker, &callees->function[i],
							   search->outer, pp_fp_search);

		if (trial.is_consistent &&
		    (!are_start_functions ||
		     (trial.depth < START_UP_FRAMES && !trial.is_recursive))) {
			search->found_count++;
			search->found_pc = pc;
		}
	}
}

static bool is_function(struct pp_address_space *space, uint64_t avma)
{
	struct pp_function_bounds function;

	return pp_may_be_code(avma) && pp_space_find_function(space, avma, &function) &&
	       function.start_avma == avma;
}

/*
 * main and a thread's function are called through a pointer. The C library keeps that pointer just
 * above their frames: in its own, or in the thread's descriptor.
 */
static void try_start_functions(struct link_search *search)
{
	struct pp_address_space *space = &search->walker->space;
	struct pp_callee_set callees = { .count = 0 };
	uint64_t word;

	for (uint64_t avma = search->slot;
	     avma - search->slot < START_UP_BYTES && pp_walker_load(search->walker, avma, &word);
	     avma += sizeof(word)) {
		if (is_function(space, word))
			pp_callees_add(space, &callees, word);
	}
	try_callees(search, &callees, true);
}

/* Slots above the first that yields a caller belong to frames further out. */
static void search_stack(struct link_search *search)
{
	struct pp_walker *walker = search->walker;
	unsigned tried = 0, indirect_calls = 0;
	struct pp_callee_set callees;
	uint64_t word;

	for (search->slot = search->caller.sp;
	     search->found_count == 0 && search->slot - search->caller.sp < MAX_FRAME_BYTES &&
	     tried < MAX_RETURN_ADDRESSES && pp_walker_load(walker, search->slot, &word);
	     search->slot += sizeof(word)) {
		uint64_t pc = pp_code_address(word);

		if (!pp_is_known_code(walker, pc) || !pp_follows_call(walker, pc))
			continue;
		tried++;
		pp_callees_of_call(&walker->space, pc, &callees);
		try_callees(search, &callees, false);
		if (callees.count == 0 && indirect_calls++ < MAX_INDIRECT_CALLS)
			try_start_functions(search);
	}
}

PP_RARE bool pp_link_search(struct pp_walker *walker, const struct pp_unwind_frame *leaf,
			    struct pp_unwind_frame *caller)
{
	const struct pp_unwind_frame *new_frames = walker->new_frames;
	struct link_search search = { .walker = walker,
				      .leaf_avma = leaf->avma,
				      .caller = *caller };
	enum pp_stop stop = walker->stop;

	walker->new_frames = NULL;
	search_stack(&search);
	walker->new_frames = new_frames;
	walker->stop = stop;
	caller->avma = search.found_pc - 1;
	return search.found_count == 1;
}
