#include "unwind/step/return_address.h"

bool pp_is_known_code(struct pp_walker *walker, uint64_t pc)
{
	struct pp_indexed_object object;
	struct pp_jit_range jit;

	return pp_may_be_code(pc) && pc >> PP_ADDRESS_BITS == 0 &&
	       (pp_space_find_object(&walker->space, pc, &object) ||
		pp_jit_ranges_find(walker->space.jit, pc, &jit));
}

bool pp_follows_call(struct pp_walker *walker, uint64_t pc)
{
	struct pp_rule_cache *rules = &walker->space.caches->rules;
	uint64_t salt = pp_salt_for_jit(walker, walker->salt, PP_JIT_RETURN_ADDRESS);
	struct pp_instruction call;
	struct pp_code_reader code;
	uint64_t word;

	if (pc % PP_INSTRUCTION_ALIGNMENT != 0)
		return false;
	if (pp_rule_cache_get(rules, pc - 1, salt).kind != PP_RULE_NONE)
		return true;
	if (!pp_space_open_code(&walker->space, pc - 1, &code))
		return false;
	if (pp_code_call_before(&code, pc, &call)) {
		/* Data can look like a call, but seldom like one whose destination is mapped. */
		if (!code.is_in_object && !code.memory->target->hides_data &&
		    call.destination != PP_DESTINATION_UNKNOWN &&
		    !pp_memory_word(code.memory, call.destination_avma & ~UINT64_C(7), &word))
			return false;
	} else if (!pp_code_matches(&code, pc, PP_PATTERN_SIGNAL_RETURN) &&
		   !pp_code_matches(&code, pc, PP_PATTERN_CONTEXT_START)) {
		return false;
	}
	/* Under this salt any entry means yes. */
	pp_rule_cache_put(rules, pc - 1, salt, (struct pp_rule){ .kind = PP_RULE_UNKNOWN });
	return true;
}

bool pp_is_return_address(struct pp_walker *walker, uint64_t pc)
{
	struct pp_jit_range jit;

	return pp_follows_call(walker, pc) ||
	       (pp_jit_ranges_find(walker->space.jit, pc - 1, &jit) && pc < jit.end_avma);
}

/* The kernel starts a process with sp at argc. Pointers to text further up follow, and a NULL. */
static bool has_arguments(struct pp_walker *walker, uint64_t avma)
{
	enum { MAX_ARGUMENTS = 1 << 20, MAX_DISTANCE = 1 << 24 };
	uint64_t count, first, last, end;

	return pp_walker_load(walker, avma, &count) && count - 1 < MAX_ARGUMENTS &&
	       pp_walker_load(walker, avma + 8, &first) && first - avma < MAX_DISTANCE &&
	       pp_walker_load(walker, avma + 8 * count, &last) && last - avma < MAX_DISTANCE &&
	       pp_walker_load(walker, avma + 8 * count + 8, &end) && end == 0;
}

PP_RARE bool pp_is_first_frame(struct pp_walker *walker, struct pp_rule rule,
			       const struct pp_unwind_frame *frame)
{
	bool from_fp = rule.kind == PP_RULE_FP || rule.kind == PP_RULE_CODE_FP;
	uint64_t cfa = (from_fp ? frame->fp : frame->sp) + rule.cfa_offset, saved;

	/* A loader that is run as a command drops its own argument, and then aligns sp. */
	return pp_slot_has_return(rule.fp_slot) &&
	       pp_walker_load(walker, pp_saved_return_avma(cfa, rule.fp_slot), &saved) &&
	       pp_code_address(saved) == 0 &&
	       (has_arguments(walker, cfa) || has_arguments(walker, cfa + 8));
}

bool pp_find_return_to_object(struct pp_walker *walker, const struct pp_unwind_frame *frame,
			      uint64_t max_bytes, uint64_t *slot_ret, uint64_t *pc_ret)
{
	struct pp_indexed_object object;

	for (*slot_ret = pp_next_return_slot(frame->sp);
	     *slot_ret - frame->sp <= max_bytes && pp_walker_load(walker, *slot_ret, pc_ret);
	     *slot_ret += PP_STACK_ALIGNMENT) {
		*pc_ret = pp_code_address(*pc_ret);
		if (pp_space_find_object(&walker->space, *pc_ret, &object) &&
		    pp_follows_call(walker, *pc_ret))
			return true;
	}
	return false;
}

enum pp_step pp_step_by_return_slot(struct pp_walker *walker, uint64_t slot, bool has_record,
				    struct pp_unwind_frame *frame,
				    struct pp_unwind_frame *caller_ret)
{
	struct pp_rule rule = { .kind = PP_RULE_SP,
				.cfa_offset = (int32_t)(slot + sizeof(uint64_t) - frame->sp) };
	enum pp_stop stop;

	pp_rule_save_return(&rule, -(int64_t)sizeof(uint64_t));
	if (has_record)
		pp_rule_save_fp(&rule, -PP_RECORD_BYTES);
	frame->flags |= PP_FRAME_NOT_REUSABLE;
	enum pp_step step =
		pp_rule_apply(rule, false, &walker->space.memory, frame, caller_ret, &stop);

	if (step != PP_STEP_MADE)
		return PP_STEP_DECLINED;
	caller_ret->flags |= PP_RECORD_ENDS_FRAME ? 0 : PP_FRAME_SP_INEXACT;
	return step;
}
