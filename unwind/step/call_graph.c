#include "unwind/step/call_graph.h"

enum { MAX_PLT_HOPS = 4 };

/* Where a call or jump goes, past any PLT entry. */
static bool destination(struct pp_address_space *space, struct pp_instruction instruction,
			uint64_t *avma_ret)
{
	struct pp_code_reader code;

	for (unsigned hops = 0; hops < MAX_PLT_HOPS; hops++) {
		*avma_ret = instruction.destination_avma;
		if (instruction.destination == PP_DESTINATION_UNKNOWN ||
		    (instruction.destination == PP_DESTINATION_IN_SLOT &&
		     !pp_memory_word(&space->memory, instruction.destination_avma, avma_ret)))
			return false;
		*avma_ret = pp_code_address(*avma_ret);
		if (!pp_space_open_code(space, *avma_ret, &code))
			return false;
		if (!pp_code_is_stub(&code, *avma_ret, &instruction))
			return true;
	}
	return false;
}

/*
 * The code from `avma` up to the first return or jump that no branch leads past. It stands in for a
 * function that has no table. Only a blocked leaf needs that, and so only a CPU with a link
 * register.
 */
static bool guess_function(struct pp_address_space *space, uint64_t avma,
			   struct pp_function_bounds *function_ret)
{
	uint64_t pc = avma, furthest = 0;
	bool has_ended_once = false;
	struct pp_instruction at;
	struct pp_code_reader code;

	if (!PP_HAS_LINK_REGISTER || !pp_space_open_code(space, avma, &code) || !code.is_in_object)
		return false;
	for (unsigned i = 0; i < PP_MAX_SWEPT_INSTRUCTIONS && pp_code_decode(&code, pc, &at); i++) {
		pc += at.length;
		if (at.effect == PP_DOES_BRANCH && at.destination_avma > furthest)
			furthest = at.destination_avma;
		bool ends = at.effect == PP_DOES_RETURN || at.effect == PP_DOES_JUMP ||
			    at.effect == PP_DOES_TRAP ||
			    /* Calls that never return are put last. */
			    (at.effect == PP_DOES_CALL && has_ended_once);

		has_ended_once |= ends;
		if (ends && furthest < pc) {
			*function_ret = (struct pp_function_bounds){ avma, pc };
			return true;
		}
	}
	return false;
}

static bool holds(const struct pp_callee_set *callees, uint64_t avma)
{
	for (unsigned i = 0; i < callees->count; i++) {
		if (pp_bounds_hold(&callees->function[i], avma))
			return true;
	}
	return false;
}

static void add_function(struct pp_address_space *space, struct pp_callee_set *callees,
			 uint64_t avma)
{
	struct pp_function_bounds *function = &callees->function[callees->count];

	if (holds(callees, avma))
		return;
	bool has_room = callees->count < PP_MAX_TAIL_CALLEES;
	bool is_sure = has_room && pp_space_find_function(space, avma, function);

	callees->is_partial |= !is_sure;
	callees->count += is_sure || (has_room && guess_function(space, avma, function));
}

static void add_destination(struct pp_address_space *space, struct pp_callee_set *callees,
			    const struct pp_instruction *transfer)
{
	uint64_t avma;

	if (destination(space, *transfer, &avma))
		add_function(space, callees, avma);
	else
		callees->is_partial = true;
}

/* Add the destination of each jump that leaves `function`. */
static void add_tail_callees(struct pp_address_space *space, struct pp_callee_set *callees,
			     const struct pp_function_bounds *function)
{
	struct pp_instruction instruction;
	uint64_t pc = function->start_avma;
	struct pp_code_reader code;

	pp_space_open_code(space, pc, &code);
	for (unsigned i = 0; pc < function->end_avma; i++, pc += instruction.length) {
		if (i == PP_MAX_SWEPT_INSTRUCTIONS || !pp_code_decode(&code, pc, &instruction)) {
			callees->is_partial = true;
			return;
		}
		if ((instruction.effect == PP_DOES_JUMP || instruction.effect == PP_DOES_BRANCH) &&
		    !(instruction.destination == PP_DESTINATION_DIRECT &&
		      pp_bounds_hold(function, instruction.destination_avma)))
			add_destination(space, callees, &instruction);
	}
}

/* Follow the jumps of the functions from `first` on, until the set holds `goal`. */
static void add_all_tail_callees(struct pp_address_space *space, struct pp_callee_set *callees,
				 unsigned first, uint64_t goal)
{
	for (unsigned i = first; i < callees->count && !holds(callees, goal); i++)
		add_tail_callees(space, callees, &callees->function[i]);
}

void pp_callees_add(struct pp_address_space *space, struct pp_callee_set *callees, uint64_t avma)
{
	unsigned first = callees->count;

	add_function(space, callees, avma);
	add_all_tail_callees(space, callees, first, 0);
}

static void follow_call(struct pp_address_space *space, uint64_t pc, uint64_t goal,
			struct pp_callee_set *callees_ret)
{
	struct pp_instruction call;
	struct pp_code_reader code;

	callees_ret->count = 0;
	callees_ret->is_partial = true;
	if (!pp_space_open_code(space, pc - 1, &code) || !pp_code_call_before(&code, pc, &call))
		return;
	/* JITs patch their calls. */
	callees_ret->is_partial = !code.is_in_object;
	add_destination(space, callees_ret, &call);
	add_all_tail_callees(space, callees_ret, 0, goal);
}

void pp_callees_of_call(struct pp_address_space *space, uint64_t pc,
			struct pp_callee_set *callees_ret)
{
	follow_call(space, pc, 0, callees_ret);
}

enum pp_call_match pp_call_leads_to(struct pp_address_space *space, uint64_t pc, uint64_t avma)
{
	struct pp_callee_set callees;

	follow_call(space, pc, avma, &callees);
	if (holds(&callees, avma))
		return PP_CALL_YES;
	return callees.is_partial ? PP_CALL_PERHAPS : PP_CALL_NO;
}
