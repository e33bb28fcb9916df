/*
 * The leaf's return address is nowhere in memory, but that of its caller is. So each return address
 * up the stack is asked which functions its call enters. One of those is the caller if it calls the
 * leaf, if its rule at that call puts its own return address just where that one lies, and if the
 * walk from there reaches the root.
 *
 *	       | the caller's caller  |  3. The call before that address leads to the caller,
 *	       | return address       |  2. whose frame, from the leaf's CFA up, has it in this
 *slot, CFA    | the caller's locals  |  1. and which calls the leaf. sp --> | the leaf's, if any |
 */
#include "unwind/step/link_search.h"

#include "unwind/elf/loaded_elf.h"
#include "unwind/step/call_graph.h"
#include "unwind/step/fp_search.h"
#include "unwind/step/return_address.h"
#include "unwind/step/step.h"
#include "unwind/step/table_step.h"
#include "unwind/step/trial_walk.h"

enum {
	MAX_FRAME_BYTES = 1 << 17,
	MAX_RETURN_ADDRESSES = 32,
	MAX_PROLOGUE_BYTES = 256,
	START_UP_FRAMES = 4, /* between main or a thread's function and the root */
	START_UP_BYTES = 4096,
};

struct link_search {
	struct pp_walker *walker;
	uint64_t leaf_avma;
	bool is_leaf_syscall;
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

/* Is `avma` in the function that its object exports as `syscall`? */
static bool is_syscall(struct pp_address_space *space, uint64_t avma)
{
	struct pp_function_bounds function;
	struct pp_indexed_object found;
	struct pp_elf elf;

	return pp_space_find_function(space, avma, &function) &&
	       pp_space_find_object(space, avma, &found) &&
	       pp_elf_open(&space->memory, found.object.image.base_avma, &elf) &&
	       pp_elf_export(&elf, "syscall") == function.start_avma;
}

/* The library interposes on that function, and goes on to libc's by a jump through a register. */
static bool calls_leaf(const struct link_search *search, uint64_t pc)
{
	struct pp_address_space *space = &search->walker->space;
	enum pp_call_match match = pp_call_leads_to(space, pc, search->leaf_avma);
	struct pp_callee_set callees;

	if (match != PP_CALL_PERHAPS || !search->is_leaf_syscall)
		return match == PP_CALL_YES;
	pp_callees_of_call(space, pc, &callees);
	return callees.count > 0 && is_syscall(space, callees.function[0].start_avma);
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
		    !calls_leaf(search, pc))
			continue;
		has_other |= found != 0;
		found = pc;
		search->outer = outer;
	}
	return found && has_other ? end_of_prologue(search, function) : found;
}

/*
 * Where no frame so far has saved fp, it is still in the register, which the kernel keeps too. A
 * frame that counts from it, as start_thread does, then needs a search of its own.
 */
static struct pp_trial_walk walk_from_outer(const struct link_search *search,
					    const struct pp_function_bounds *function)
{
	struct pp_trial_walk trial = pp_trial_walk(search->walker, function, search->outer);

	if (!trial.needs_fp || !pp_fp_search(search->walker, &trial.last))
		return trial;
	struct pp_trial_walk rest = pp_trial_walk(search->walker, function, trial.last);

	rest.depth += trial.depth;
	return rest;
}

/*
 * Count those of `callees` that may be the caller, if a walk from theirs has under `max_depth`
 * steps.
 */
static void try_callees(struct link_search *search, const struct pp_callee_set *callees,
			unsigned max_depth)
{
	for (unsigned i = 0; i < callees->count; i++) {
		uint64_t pc = find_call(search, &callees->function[i]);

		if (pc == 0)
			continue;
		struct pp_trial_walk trial = walk_from_outer(search, &callees->function[i]);

		if (trial.is_consistent && trial.depth < max_depth) {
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
	try_callees(search, &callees, START_UP_FRAMES);
}

/* Slots above the first that yields a caller belong to frames further out. */
static void search_stack(struct link_search *search)
{
	struct pp_walker *walker = search->walker;
	bool has_tried_start = false;
	struct pp_callee_set callees;
	unsigned tried = 0;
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
		try_callees(search, &callees, PP_UNWIND_MAX_FRAMES);
		if (callees.count == 0 && !has_tried_start) {
			has_tried_start = true;
			try_start_functions(search);
		}
	}
}

PP_RARE bool pp_link_search(struct pp_walker *walker, const struct pp_unwind_frame *leaf,
			    struct pp_unwind_frame *caller)
{
	const struct pp_unwind_frame *new_frames = walker->new_frames;
	struct link_search search = { .walker = walker,
				      .leaf_avma = leaf->avma,
				      .is_leaf_syscall = is_syscall(&walker->space, leaf->avma),
				      .caller = *caller };
	enum pp_stop stop = walker->stop;

	walker->new_frames = NULL;
	search_stack(&search);
	walker->new_frames = new_frames;
	walker->stop = stop;
	caller->avma = search.found_pc - 1;
	return search.found_count == 1;
}
