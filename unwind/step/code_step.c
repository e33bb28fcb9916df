#include "unwind/step/code_step.h"

#include "unwind/memory/range_map.h"
#include "unwind/step/table_step.h"
#include "unwind/x86_64/emulator.h"

/* How many instructions are followed: a PLT entry's worth, or a fair function's. */
enum { STUB_BUDGET = 8, FUNCTION_BUDGET = 1200 };

static const struct pp_rule frame_record = { 16, PP_RULE_CODE_FP, PP_FP_IN_RECORD };

enum topic { REGISTERED_RULE, UNREGISTERED_RULE, RETURN_ADDRESS };

/* For what holds only until JIT code is removed, or for want of a description until any is added.
 */
static uint64_t jit_salt(uint64_t salt, enum topic topic)
{
	uint64_t count = topic == UNREGISTERED_RULE ? pp_jit_code_epoch() : pp_jit_code_removals();

	return salt * (((count + 1) << 3 | topic << 1) * PP_GOLDEN_RATIO | 1);
}

static bool is_near_pattern(const struct pp_code_reader *code, uint64_t pc,
			    enum pp_code_pattern pattern)
{
	for (unsigned back = 0; back <= PP_CLONE_CODE_BYTES; back++) {
		if (pp_code_matches(code, pc - back, pattern))
			return true;
	}
	return false;
}

/* The entry code ends with a jump to the program, or with a trap. */
static bool is_in_entry(const struct pp_code_reader *code, uint64_t entry_avma, uint64_t avma)
{
	struct pp_instruction instruction;

	if (avma - entry_avma >= PP_ENTRY_CODE_BYTES ||
	    !pp_code_matches(code, entry_avma, PP_PATTERN_PROCESS_ENTRY))
		return false;
	for (uint64_t pc = entry_avma; pp_code_decode(code, pc, &instruction);) {
		pc += instruction.length;
		if (avma < pc)
			return true;
		if (instruction.effect == PP_DOES_JUMP || instruction.effect == PP_DOES_TRAP ||
		    instruction.effect == PP_DOES_RETURN)
			break;
	}
	return false;
}

static struct pp_rule emulated_rule(const struct pp_walker *walker,
				    const struct pp_code_reader *code,
				    const struct pp_unwind_frame *frame)
{
	bool is_exact = frame->flags & PP_FRAME_EXACT_PC;

	if (walker->method == PP_UNWIND_FP && !is_exact)
		return (struct pp_rule){ .kind = PP_RULE_UNKNOWN };
	if (walker->method != PP_UNWIND_DWARF)
		return pp_emulate_to_return(code, pp_unwind_frame_pc(frame), !is_exact,
					    FUNCTION_BUDGET);
	struct pp_rule rule =
		pp_emulate_to_return(code, pp_unwind_frame_pc(frame), !is_exact, STUB_BUDGET);

	if (!is_exact || !code->is_in_object || rule.kind != PP_RULE_CODE_SP)
		rule.kind = PP_RULE_FP_INVALID;
	return rule;
}

PP_RARE bool pp_code_is_context_start(struct pp_walker *walker, const struct pp_unwind_frame *frame)
{
	struct pp_code_reader code;

	return pp_code_open(&walker->memory, pp_unwind_frame_pc(frame), &code) &&
	       pp_code_matches(&code, pp_unwind_frame_pc(frame), PP_PATTERN_CONTEXT_START);
}

PP_RARE struct pp_rule pp_code_rule_in_object(struct pp_walker *walker,
					      const struct pp_indexed_object *module,
					      const struct pp_unwind_frame *frame)
{
	struct pp_code_reader code;

	if (!pp_code_open(&walker->memory, frame->avma, &code))
		return (struct pp_rule){ .kind = PP_RULE_NONE };
	if (is_in_entry(&code, pp_object_entry(&walker->memory, &module->object), frame->avma))
		return (struct pp_rule){ .kind = PP_RULE_ROOT };
	if (pp_code_matches(&code, pp_unwind_frame_pc(frame), PP_PATTERN_CONTEXT_START))
		return (struct pp_rule){ .kind = PP_RULE_CONTEXT_START };
	if (pp_code_matches(&code, pp_unwind_frame_pc(frame), PP_PATTERN_SIGNAL_RETURN))
		return (struct pp_rule){ .kind = PP_RULE_CFI_ROW };
	if ((frame->flags & PP_FRAME_EXACT_PC) &&
	    is_near_pattern(&code, frame->avma, PP_PATTERN_CLONE))
		return (struct pp_rule){ 8, PP_RULE_CLONE, PP_FP_UNCHANGED };
	return emulated_rule(walker, &code, frame);
}

/* For a function from which no way out was found: it loops, throws, or is too long. */
static struct pp_rule prologue_rule(const struct pp_code_reader *code,
				    const struct pp_jit_range *jit, uint64_t pc,
				    struct pp_rule otherwise)
{
	struct pp_function_bounds function = { jit->start_avma, jit->end_avma };
	struct pp_frame_layout layout;

	if (pp_code_matches(code, jit->start_avma, PP_PATTERN_OSR_ENTRY))
		return otherwise.kind == PP_RULE_UNKNOWN ? (struct pp_rule){ .kind = PP_RULE_OSR }
							 : otherwise;
	if (!pp_emulate_from_start(code, &function, pc, &layout))
		return otherwise;
	struct pp_rule rule = { layout.cfa_offset, PP_RULE_CODE_SP, PP_FP_UNCHANGED };

	if (layout.has_fp && layout.fp_offset == layout.cfa_offset - 16 && layout.is_fp_saved)
		return (struct pp_rule){ layout.cfa_offset, PP_RULE_FRAME_RECORD, PP_FP_IN_RECORD };
	if (layout.is_fp_unchanged ||
	    (layout.is_fp_saved &&
	     pp_rule_save_fp(&rule, (int64_t)layout.saved_fp_offset - layout.cfa_offset)))
		return rule;
	return otherwise;
}

struct pp_rule pp_code_rule_cached(const struct pp_walker *walker,
				   const struct pp_unwind_frame *frame)
{
	uint64_t salt = pp_salt_for_frame(walker->salt, frame);
	struct pp_rule rule = pp_rule_cache_get(frame->avma, jit_salt(salt, REGISTERED_RULE));

	return rule.kind != PP_RULE_NONE
		       ? rule
		       : pp_rule_cache_get(frame->avma, jit_salt(salt, UNREGISTERED_RULE));
}

PP_RARE struct pp_rule pp_code_rule_in_jit(struct pp_walker *walker,
					   const struct pp_unwind_frame *frame)
{
	uint64_t salt = pp_salt_for_frame(walker->salt, frame);
	const uint64_t salts[] = { jit_salt(salt, UNREGISTERED_RULE),
				   jit_salt(salt, REGISTERED_RULE) };
	bool is_exact = frame->flags & PP_FRAME_EXACT_PC;
	struct pp_code_reader code = { .memory = &walker->memory };
	struct pp_rule rule = { 0 };
	struct pp_jit_range jit;
	struct pp_fde fde;
	bool is_registered = pp_jit_code_find(frame->avma, &jit);

	if (!is_registered && !is_exact && !pp_is_return_address(walker, pp_unwind_frame_pc(frame)))
		return rule;
	if (is_registered && walker->method != PP_UNWIND_FP &&
	    pp_eh_frame_scan(&jit.eh_frame, jit.start_avma, frame->avma, &fde) == PP_FDE_FOUND)
		rule = pp_table_rule(&fde, frame->avma);
	if (rule.kind == PP_RULE_NONE || rule.kind == PP_RULE_DAMAGED)
		rule = emulated_rule(walker, &code, frame);
	if (is_registered && walker->method == PP_UNWIND_AUTO && rule.kind >= PP_RULE_TAIL_CALL)
		rule = prologue_rule(&code, &jit, pp_unwind_frame_pc(frame), rule);
	/* Code that nobody describes may be replaced unseen. Calls seldom fall on the same spot. */
	if (is_registered || !is_exact)
		pp_rule_cache_put(frame->avma, salts[is_registered], rule);
	return rule;
}

static bool follows_call(struct pp_walker *walker, uint64_t pc)
{
	uint64_t salt = jit_salt(walker->salt, RETURN_ADDRESS);
	struct pp_instruction call;
	struct pp_code_reader code;
	uint64_t word;

	if (pp_rule_cache_get(pc - 1, salt).kind != PP_RULE_NONE)
		return true;
	if (!pp_code_open(&walker->memory, pc - 1, &code))
		return false;
	if (pp_code_call_before(&code, pc, &call)) {
		/* Data can look like a call, but seldom like one that leads somewhere. */
		if (!code.is_in_object && call.destination != PP_DESTINATION_UNKNOWN &&
		    !pp_memory_word(&walker->memory, call.destination_avma & ~UINT64_C(7), &word))
			return false;
	} else if (!pp_code_matches(&code, pc, PP_PATTERN_SIGNAL_RETURN) &&
		   !pp_code_matches(&code, pc, PP_PATTERN_CONTEXT_START)) {
		return false;
	}
	pp_rule_cache_put(pc - 1, salt, (struct pp_rule){ .kind = PP_RULE_UNKNOWN });
	return true;
}

bool pp_is_return_address(struct pp_walker *walker, uint64_t pc)
{
	struct pp_jit_range jit;

	/* An interpreter may push an address to come back to, and jump. */
	return follows_call(walker, pc) || (pp_jit_code_find(pc - 1, &jit) && pc < jit.end_avma);
}

/* Step by `rule`, if that leads to a credible caller. Otherwise `frame` stays as it was. */
static enum pp_step attempt(struct pp_walker *walker, struct pp_rule rule,
			    struct pp_unwind_frame *frame, struct pp_unwind_frame *caller_ret)
{
	bool from_fp = rule.kind == PP_RULE_CODE_FP;
	struct pp_unwind_frame stepped = *frame;
	enum pp_step step = pp_step_by_offset(walker, rule, from_fp, &stepped, caller_ret);

	if (step != PP_STEP_MADE)
		return step;
	if ((from_fp && (frame->fp < frame->sp || frame->fp % 8 != 0)) ||
	    !(rule.kind == PP_RULE_TAIL_CALL ? follows_call : pp_is_return_address)(
		    walker, pp_unwind_frame_pc(caller_ret)))
		return pp_step_stop(walker, PP_STOP_NO_RULE);
	*frame = stepped;
	/* The choice among the rules went by fp too. */
	frame->flags |= PP_FRAME_NO_TABLE | PP_FRAME_USES_FP;
	caller_ret->flags |= from_fp ? PP_FRAME_SP_INEXACT : 0;
	return PP_STEP_MADE;
}

static bool is_new_thread(const struct pp_walker *walker, const struct pp_unwind_frame *frame)
{
	uint64_t result;

	return frame == walker->new_frames &&
	       pp_regs_get(walker->first_regs, PP_REG_RESULT, &result) && result == 0;
}

/* Is fp still, or again, the value that was pushed where the rule has the frame record? */
static bool holds_callers_fp(struct pp_walker *walker, struct pp_rule rule,
			     const struct pp_unwind_frame *frame)
{
	uint64_t saved;

	return pp_step_load(walker, frame->sp + rule.cfa_offset - 16, &saved) && saved == frame->fp;
}

/* A frame record further out than sp suggests, when sp is not to be trusted. */
static bool prefers_record(struct pp_walker *walker, struct pp_rule rule,
			   const struct pp_unwind_frame *frame)
{
	const uint32_t both = PP_FRAME_SP_INEXACT | PP_FRAME_FP_KNOWN;

	return (frame->flags & both) == both && rule.kind == PP_RULE_CODE_SP &&
	       rule.fp_slot == PP_FP_IN_RECORD && frame->fp + 16 > frame->sp + rule.cfa_offset &&
	       !holds_callers_fp(walker, rule, frame);
}

/*
 * On-stack replacement in CoreCLR. The new code's record has an address in the old code, and a copy
 * of the caller's fp. The old frame has a fixed size, and is left out.
 */
static enum pp_step step_past_replaced(struct pp_walker *walker, struct pp_unwind_frame *frame,
				       struct pp_unwind_frame *caller_ret)
{
	struct pp_unwind_frame stepped = *frame, old;
	enum pp_step step = attempt(walker, frame_record, &stepped, &old);

	if (step != PP_STEP_MADE)
		return step;
	struct pp_rule rule = pp_code_rule_cached(walker, &old);

	if (rule.kind == PP_RULE_NONE)
		rule = pp_code_rule_in_jit(walker, &old);
	if ((rule.kind != PP_RULE_CODE_SP && rule.kind != PP_RULE_FRAME_RECORD) ||
	    !holds_callers_fp(walker, rule, &old))
		return pp_step_stop(walker, PP_STOP_NO_RULE);
	*frame = stepped;
	frame->flags |= PP_FRAME_NOT_REUSABLE;
	return attempt(walker, rule, &old, caller_ret);
}

enum pp_step pp_code_step(struct pp_walker *walker, struct pp_rule rule,
			  struct pp_unwind_frame *frame, struct pp_unwind_frame *caller_ret)
{
	if (rule.kind == PP_RULE_CLONE && is_new_thread(walker, frame)) {
		frame->flags |= PP_FRAME_NOT_REUSABLE;
		return pp_step_stop(walker, PP_STOP_ROOT);
	}
	if (rule.kind == PP_RULE_FP_INVALID)
		return pp_step_stop(walker, PP_STOP_NO_RULE);
	if (rule.kind == PP_RULE_OSR)
		return step_past_replaced(walker, frame, caller_ret);
	if (rule.kind == PP_RULE_FRAME_RECORD && (frame->flags & PP_FRAME_FP_KNOWN) &&
	    frame->fp + 16 != frame->sp + rule.cfa_offset && !holds_callers_fp(walker, rule, frame))
		rule.kind = PP_RULE_UNKNOWN;
	if (prefers_record(walker, rule, frame) &&
	    attempt(walker, frame_record, frame, caller_ret) == PP_STEP_MADE)
		return PP_STEP_MADE;
	if (rule.kind != PP_RULE_UNKNOWN &&
	    attempt(walker, rule, frame, caller_ret) == PP_STEP_MADE)
		return PP_STEP_MADE;
	enum pp_step step = walker->method == PP_UNWIND_DWARF
				    ? PP_STEP_STOPPED
				    : attempt(walker, frame_record, frame, caller_ret);

	walker->stop = PP_STOP_NO_RULE;
	return step;
}
