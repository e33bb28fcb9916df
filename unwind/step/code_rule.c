#include "unwind/step/code_rule.h"

#include "unwind/elf/object_image.h"
#include "unwind/step/return_address.h"
#include "unwind/step/table_step.h"

/* How many instructions are emulated: enough for a PLT entry, or for a fairly long function. */
enum { STUB_BUDGET = 8, FUNCTION_BUDGET = 1200 };

enum { MAX_FIBER_EXIT_BYTES = 512 };

/* Is `pc` in the few instructions around the clone system call, which have no table in glibc? */
static bool is_near_clone(const struct pp_code_reader *code, uint64_t pc)
{
	for (unsigned back = 0; back <= PP_CLONE_CODE_BYTES; back++) {
		if (pp_code_matches(code, pc - back, PP_PATTERN_CLONE))
			return true;
	}
	return false;
}

/* Is `avma` in _start? The loader's ends in a jump to the program, the program's in a trap. */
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

/*
 * The rule from emulating the code ahead, as far as the method allows: PP_UNWIND_FP does so only
 * for an interrupted frame, and PP_UNWIND_DWARF only for an interrupted stub in an object.
 */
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

/*
 * In an object, the code behind is read too if no return lies ahead, or only one that would leave
 * a call unaligned: the function ends the thread, loops for ever, or is too long.
 */
static struct pp_rule compiled_rule(const struct pp_walker *walker,
				    const struct pp_code_reader *code,
				    const struct pp_unwind_frame *frame)
{
	struct pp_rule rule = emulated_rule(walker, code, frame), from_start;
	bool follows_call = !(frame->flags & PP_FRAME_EXACT_PC);
	bool is_doubtful = pp_rule_kind_is_tentative(rule.kind) ||
			   (follows_call && rule.kind == PP_RULE_CODE_SP &&
			    rule.cfa_offset % PP_STACK_ALIGNMENT != 0);

	if (is_doubtful && walker->method == PP_UNWIND_AUTO &&
	    pp_emulate_from_found_start(code, pp_unwind_frame_pc(frame), follows_call, &from_start))
		return from_start;
	return rule;
}

static bool never_returns(const struct pp_code_reader *code, struct pp_function_bounds function)
{
	struct pp_instruction at;

	for (uint64_t pc = function.start_avma; pc < function.end_avma; pc += at.length) {
		if (!pp_code_decode(code, pc, &at) || at.effect == PP_DOES_RETURN)
			return false;
		if ((at.effect == PP_DOES_JUMP || at.effect == PP_DOES_BRANCH) &&
		    (at.destination != PP_DESTINATION_DIRECT ||
		     at.destination_avma < function.start_avma ||
		     at.destination_avma >= function.end_avma))
			return false;
	}
	return true;
}

/*
 * Small coroutine libraries start a stack with the address of a function that aborts, in place of a
 * return address. Tracers also put the start of a function there, but theirs goes on to the caller.
 */
static bool is_fiber_exit(struct pp_walker *walker, const struct pp_code_reader *code,
			  const struct pp_unwind_frame *frame)
{
	uint64_t pc = pp_unwind_frame_pc(frame);
	struct pp_function_bounds function;
	struct pp_instruction call;

	return !(frame->flags & PP_FRAME_EXACT_PC) && !pp_code_call_before(code, pc, &call) &&
	       pp_space_find_function(&walker->space, pc, &function) && function.start_avma == pc &&
	       function.end_avma - pc <= MAX_FIBER_EXIT_BYTES &&
	       !pp_code_matches(code, pc, PP_PATTERN_SIGNAL_RETURN) &&
	       never_returns(code, function);
}

static bool is_context_start(struct pp_walker *walker, const struct pp_code_reader *code,
			     const struct pp_unwind_frame *frame)
{
	return pp_code_matches(code, pp_unwind_frame_pc(frame), PP_PATTERN_CONTEXT_START) ||
	       is_fiber_exit(walker, code, frame);
}

PP_RARE bool pp_code_is_context_start(struct pp_walker *walker, const struct pp_unwind_frame *frame)
{
	struct pp_code_reader code;

	return pp_space_open_code(&walker->space, pp_unwind_frame_pc(frame), &code) &&
	       is_context_start(walker, &code, frame);
}

PP_RARE struct pp_rule pp_code_rule_in_object(struct pp_walker *walker,
					      const struct pp_object *object,
					      const struct pp_unwind_frame *frame)
{
	struct pp_code_reader code;

	if (!pp_space_open_code(&walker->space, frame->avma, &code))
		return (struct pp_rule){ .kind = PP_RULE_NONE };
	if (is_in_entry(&code, pp_object_entry(code.memory, object), frame->avma) ||
	    pp_assembly_is_root(&code, frame->avma))
		return (struct pp_rule){ .kind = PP_RULE_ROOT };
	if (is_context_start(walker, &code, frame))
		return (struct pp_rule){ .kind = PP_RULE_CONTEXT_START };
	/* With PP_UNWIND_FP this finds glibc's signal frame too, and its table is used. */
	if (pp_assembly_needs_step(&code, pp_unwind_frame_pc(frame)))
		return (struct pp_rule){ .kind = PP_RULE_CFI_ROW };
	if ((frame->flags & PP_FRAME_EXACT_PC) && is_near_clone(&code, frame->avma))
		return pp_rule_at_entry(PP_RULE_CLONE);
	return compiled_rule(walker, &code, frame);
}

/*
 * The rule from emulating a registered function from its start, or else `otherwise`. This is for
 * when no path to a return was found: the code loops for ever, throws, or is too long.
 */
static struct pp_rule prologue_rule(const struct pp_code_reader *code,
				    const struct pp_jit_range *jit, uint64_t pc,
				    struct pp_rule otherwise)
{
	struct pp_function_bounds function = { jit->start_avma, jit->end_avma };
	struct pp_frame_layout layout;

	if (pp_code_matches(code, jit->start_avma, PP_PATTERN_OSR_ENTRY))
		return otherwise.kind == PP_RULE_UNKNOWN ? (struct pp_rule){ .kind = PP_RULE_OSR }
							 : otherwise;
	if (!pp_emulate_from_start(code, &function, pc, &layout) ||
	    layout.rule.kind == PP_RULE_NONE)
		return otherwise;
	return layout.rule;
}

struct pp_rule pp_code_rule_cached(const struct pp_walker *walker,
				   const struct pp_unwind_frame *frame)
{
	const struct pp_rule_cache *rules = &walker->space.caches->rules;
	uint64_t salt = pp_salt_for_frame(walker->salt, frame);
	struct pp_rule rule = pp_rule_cache_get(
		rules, frame->avma, pp_salt_for_jit(walker, salt, PP_JIT_REGISTERED_RULE));

	return rule.kind != PP_RULE_NONE
		       ? rule
		       : pp_rule_cache_get(rules, frame->avma,
					   pp_salt_for_jit(walker, salt, PP_JIT_UNREGISTERED_RULE));
}

PP_RARE struct pp_rule pp_code_rule_in_jit(struct pp_walker *walker,
					   const struct pp_unwind_frame *frame)
{
	uint64_t salt = pp_salt_for_frame(walker->salt, frame);
	/* Taken before the lookup, so that a change meanwhile leaves the entry out of date. */
	const uint64_t salts[] = { pp_salt_for_jit(walker, salt, PP_JIT_UNREGISTERED_RULE),
				   pp_salt_for_jit(walker, salt, PP_JIT_REGISTERED_RULE) };
	bool is_exact = frame->flags & PP_FRAME_EXACT_PC;
	struct pp_code_reader code = { .memory = &walker->space.memory };
	struct pp_rule rule = { 0 };
	struct pp_jit_range jit;
	struct pp_fde fde;
	bool is_registered = pp_jit_ranges_find(walker->space.jit, frame->avma, &jit);

	if (!is_registered && !is_exact && !pp_is_return_address(walker, pp_unwind_frame_pc(frame)))
		return rule;
	/* Without a vDSO, as under an emulator, the signal trampoline lies in no object. */
	if (PP_HAS_LINK_REGISTER && !is_registered &&
	    pp_assembly_needs_step(&code, pp_unwind_frame_pc(frame)))
		rule.kind = PP_RULE_CFI_ROW;
	if (is_registered && walker->method != PP_UNWIND_FP &&
	    pp_eh_frame_scan(&jit.eh_frame, jit.start_avma, frame->avma, &fde) == PP_FDE_FOUND)
		rule = pp_table_rule(&fde, frame->avma);
	if (rule.kind == PP_RULE_NONE || rule.kind == PP_RULE_DAMAGED)
		rule = emulated_rule(walker, &code, frame);
	if (is_registered && walker->method == PP_UNWIND_AUTO &&
	    pp_rule_kind_is_tentative(rule.kind))
		rule = prologue_rule(&code, &jit, pp_unwind_frame_pc(frame), rule);
	/*
	 * Unregistered code may be replaced without notice. New code is likely to have some
	 * instruction at the same address, but not the end of a call, so only those are cached.
	 */
	if (is_registered || !is_exact)
		pp_rule_cache_put(&walker->space.caches->rules, frame->avma, salts[is_registered],
				  rule);
	return rule;
}
