/*
 * If a path reaches `ret` with the stack pointer at sp + 32 and lr loaded from sp + 8, then
 * CFA = sp + 32 and the return address is at CFA - 24. If lr is untouched there, the code is a
 * leaf, or has not yet saved it, or has restored it. A call on the path spoils lr, so a path that
 * runs on into the next function, past a call that never returns, proves nothing.
 */
#include "unwind/aarch64/emulator.h"

#include "unwind/aarch64/decode.h"
#include "unwind/aarch64/emulated_frame.h"
#include "unwind/aarch64/lazy_binding.h"
#include "unwind/aarch64/regs.h"
#include "unwind/model/path_search.h"

enum { FROM_START_BUDGET = 4096, INSTRUCTION_BYTES = 4 };

/* For the search for a function's start. */
enum { MAX_FUNCTION_BYTES = 16384, MAX_PROLOGUE_INSTRUCTIONS = 24 };

/* The state along one path through the code. */
struct emulated_path {
	uint64_t pc;
	struct pp_emulated_frame frame;
	struct pp_value block_sp; /* sp where the path last met a jump or a branch */
};

struct emulator {
	const struct pp_code_reader *code;
	struct pp_path_search search;
	struct emulated_path path, pending[PP_MAX_PENDING_PATHS];
};

static void begin(struct emulator *emulator, const struct pp_code_reader *code, uint64_t pc,
		  unsigned budget)
{
	emulator->code = code;
	emulator->path =
		(struct emulated_path){ pc, pp_emulated_frame_begin(), { 0, PP_VALUE_SP } };
	pp_path_search_begin(&emulator->search, &emulator->path, emulator->pending,
			     sizeof(emulator->path), budget);
}

static bool transfers(const struct pp_instruction *at)
{
	return at->effect != PP_DOES_OTHER && at->effect <= PP_DOES_TRAP;
}

static bool saves_lr(const struct pp_instruction *at)
{
	return at->effect == PP_DOES_STORE && at->base == PP_REG_SP &&
	       (at->reg == PP_REG_LR || at->second_reg == PP_REG_LR);
}

/*
 * Has the path run on from a call that never returns, such as to abort, into the next function?
 * That would save the return address of that call as its own.
 */
static bool has_left_function(const struct emulated_path *path, const struct pp_instruction *at)
{
	return saves_lr(at) && path->frame.lr.base == PP_VALUE_AFTER_CALL;
}

/* Decode and execute one instruction, all but its change to the flow of control. */
static bool next(struct emulator *emulator, struct pp_instruction *at_ret)
{
	struct emulated_path *path = &emulator->path;

	while (emulator->search.budget > 0) {
		emulator->search.budget--;
		if (pp_code_decode(emulator->code, path->pc, at_ret) &&
		    !has_left_function(path, at_ret)) {
			path->pc += at_ret->length;
			pp_emulated_frame_run(&path->frame, at_ret);
			if (transfers(at_ret))
				path->block_sp = path->frame.sp;
			return true;
		}
		pp_path_search_backtrack(&emulator->search);
	}
	return false;
}

/* The rule if the CFA, the return address and the caller's fp are these; or PP_RULE_NONE. */
static struct pp_rule rule_for(struct pp_value cfa, struct pp_value pc, struct pp_value fp)
{
	enum pp_value_base word =
		cfa.base == PP_VALUE_SP ? PP_VALUE_WORD_AT_SP : PP_VALUE_WORD_AT_FP;
	struct pp_rule rule = { cfa.offset,
				cfa.base == PP_VALUE_SP ? PP_RULE_CODE_SP : PP_RULE_CODE_FP,
				PP_FP_UNCHANGED };

	/* Go keeps fp in the word under sp. */
	if (pp_value_is_address(cfa) && cfa.offset >= 0 &&
	    (pc.base == word ? pc.offset >= 0 && pp_rule_save_return(&rule, pc.offset - cfa.offset)
			     : pc.base == PP_VALUE_LR) &&
	    (fp.base == word ? fp.offset >= -8 && pp_rule_save_fp(&rule, fp.offset - cfa.offset)
			     : pp_value_is(fp, PP_VALUE_FP, 0)))
		return rule;
	return (struct pp_rule){ 0 };
}

static struct pp_rule tentative(struct pp_rule rule)
{
	rule.kind = rule.kind == PP_RULE_CODE_SP ? PP_RULE_TAIL_CALL : PP_RULE_NONE;
	return rule;
}

/* The rule where the path leaves its function, with the return address in `reg`. */
static struct pp_rule rule_at_exit(const struct pp_emulated_frame *frame, unsigned reg)
{
	struct pp_value pc = pp_emulated_frame_get(frame, reg);
	struct pp_rule rule = rule_for(frame->sp, pc, frame->fp);

	if (rule.kind != PP_RULE_NONE)
		return rule;
	/* Assembly that keeps its return address in another register has made no record. */
	if (reg != PP_REG_LR && pp_value_is(frame->fp, PP_VALUE_FP, 0))
		return (struct pp_rule){ .kind = PP_RULE_FP_INVALID };
	/* sp has moved by an unknown amount, as in code that drops its arguments. */
	if (pp_value_is(frame->fp, PP_VALUE_WORD_AT_FP, 0) &&
	    pp_value_is(pc, PP_VALUE_WORD_AT_FP, 8))
		return pp_rule_by_frame_record();
	if (frame->sp.base != PP_VALUE_UNKNOWN)
		return rule;
	return tentative(
		rule_for((struct pp_value){ pc.base == PP_VALUE_WORD_AT_SP ? pc.offset + 8 : 0,
					    PP_VALUE_SP },
			 pc, frame->fp));
}

/*
 * A jump through a register is surely a tail call if it goes through a fixed slot, or if lr has
 * been restored before it. Otherwise it may be a `switch`, in a function whose lr is left from an
 * earlier call. Compilers and linkers keep x16 and x17 for the former.
 */
static struct pp_rule rule_at_jump(const struct pp_emulated_frame *frame,
				   const struct pp_instruction *jump)
{
	struct pp_rule rule = rule_for(frame->sp, frame->lr, frame->fp);

	if (jump->base == PP_REG_LR || jump->destination != PP_DESTINATION_UNKNOWN ||
	    pp_rule_has_record(rule))
		return rule;
	return jump->base == PP_REG_IP0 || jump->base == PP_REG_IP1 ? tentative(rule)
								    : (struct pp_rule){ 0 };
}

/* How far an instruction lowers sp. */
static int32_t room_made_by(const struct pp_instruction *at)
{
	if (at->effect == PP_DOES_SET && at->reg == PP_REG_SP && at->base == PP_REG_SP)
		return -at->amount;
	return at->base == PP_REG_SP ? -at->base_change : 0;
}

/*
 * Where the straight run of instructions that leads to `pc` begins, as far as a prologue may reach.
 */
static uint64_t block_start(const struct pp_code_reader *code, uint64_t pc)
{
	struct pp_instruction at;

	for (unsigned i = 0;
	     i < MAX_PROLOGUE_INSTRUCTIONS && pp_code_decode(code, pc - INSTRUCTION_BYTES, &at) &&
	     !transfers(&at) && room_made_by(&at) >= 0;
	     i++)
		pc -= INSTRUCTION_BYTES;
	return pc;
}

/* What sp was at the start of that run. A prologue may have lowered it, and not yet saved lr. */
static struct pp_value sp_at_block_start(const struct pp_code_reader *code, uint64_t pc)
{
	struct pp_emulated_frame frame = pp_emulated_frame_begin();
	struct pp_instruction at;

	for (uint64_t avma = block_start(code, pc); avma < pc && pp_code_decode(code, avma, &at);
	     avma += at.length)
		pp_emulated_frame_run(&frame, &at);
	return frame.sp.base == PP_VALUE_SP ? (struct pp_value){ -frame.sp.offset, PP_VALUE_SP }
					    : (struct pp_value){ 0 };
}

/* A prologue has just saved lr: of this function, or of one that it ends by jumping to. */
static struct pp_rule rule_at_prologue(const struct emulated_path *path)
{
	const struct pp_emulated_frame *frame = &path->frame;

	if (frame->sp.base != path->block_sp.base || frame->sp.offset >= path->block_sp.offset)
		return (struct pp_rule){ 0 };
	return rule_for(path->block_sp, frame->lr, frame->fp);
}

struct pp_rule pp_emulate_to_return(const struct pp_code_reader *code, uint64_t pc,
				    bool follows_call, unsigned budget)
{
	struct pp_rule by_prologue = { 0 }, by_jump = { 0 };
	struct pp_instruction at;
	struct emulator emulator;
	struct emulated_path *path = &emulator.path;
	bool has_call = follows_call;

	if (!follows_call && pp_lazy_binding_rule(code, pc, &by_jump))
		return by_jump;
	begin(&emulator, code, pc, budget);
	if (follows_call)
		path->frame.lr.base = PP_VALUE_AFTER_CALL;
	else
		path->block_sp = sp_at_block_start(code, pc);
	while (next(&emulator, &at)) {
		struct pp_rule rule = { 0 };

		if (at.effect == PP_DOES_RETURN)
			rule = rule_at_exit(&path->frame, at.base);
		else if (at.effect == PP_DOES_JUMP && at.base != PP_REG_COUNT)
			rule = rule_at_jump(&path->frame, &at);
		else if (saves_lr(&at) && by_prologue.kind == PP_RULE_NONE)
			by_prologue = rule_at_prologue(path);
		if (rule.kind == PP_RULE_CODE_SP || rule.kind == PP_RULE_CODE_FP)
			return rule;
		if (by_jump.kind == PP_RULE_NONE)
			by_jump = rule;
		has_call |= at.effect == PP_DOES_CALL;
		pp_path_search_follow(&emulator.search, &at, 0);
	}
	if (by_prologue.kind != PP_RULE_NONE)
		return by_prologue;
	if (by_jump.kind == PP_RULE_FP_INVALID && code->is_in_object)
		return by_jump;
	/* Code that makes calls, or of which some was not seen, may well have its lr elsewhere. */
	if (by_jump.kind == PP_RULE_TAIL_CALL && emulator.search.is_exhausted &&
	    (!has_call || pp_slot_has_return(by_jump.fp_slot)))
		return by_jump;
	return (struct pp_rule){ .kind = PP_RULE_UNKNOWN };
}

/*
 * Does any instruction change sp by an unknown amount, as alloca does? A path to pc that avoids it
 * says nothing of the path that the thread took.
 */
static bool has_dynamic_size(const struct pp_code_reader *code,
			     const struct pp_function_bounds *function)
{
	struct pp_emulated_frame frame = pp_emulated_frame_begin();
	struct pp_instruction at;
	uint64_t pc = function->start_avma;

	for (unsigned i = 0; pc < function->end_avma && pp_code_decode(code, pc, &at);
	     i++, pc += at.length) {
		frame.sp = frame.fp = (struct pp_value){ 0, PP_VALUE_SP };
		pp_emulated_frame_run(&frame, &at);
		if (i == FROM_START_BUDGET || frame.sp.base == PP_VALUE_UNKNOWN)
			return true;
	}
	return false;
}

/* Is what a register held at the function's entry still in the slot where it was saved? */
static bool is_saved(const struct pp_emulated_frame *frame, const struct pp_saved_value *saved,
		     enum pp_value_base initial)
{
	return pp_value_is(saved->value, initial, 0) && saved->address.base == PP_VALUE_SP &&
	       saved->address.offset >= frame->sp.offset;
}

/*
 * The rule at the end of a path that began at a function's entry, where CFA = sp. Another path may
 * come here with other values in fp and lr, so the saved ones count for more.
 */
static struct pp_rule rule_from_start(const struct pp_emulated_frame *frame)
{
	struct pp_rule rule = { -frame->sp.offset, PP_RULE_CODE_SP, PP_FP_UNCHANGED };

	if (!(is_saved(frame, &frame->saved_lr, PP_VALUE_LR)
		      ? pp_rule_save_return(&rule, frame->saved_lr.address.offset)
		      : frame->lr.base == PP_VALUE_LR) ||
	    !(is_saved(frame, &frame->saved_fp, PP_VALUE_FP)
		      ? pp_rule_save_fp(&rule, frame->saved_fp.address.offset)
		      : pp_value_is(frame->fp, PP_VALUE_FP, 0)))
		return (struct pp_rule){ 0 };
	if (pp_rule_has_record(rule) &&
	    pp_value_is(frame->fp, PP_VALUE_SP, frame->saved_fp.address.offset))
		rule.kind = PP_RULE_FRAME_RECORD;
	return rule;
}

/* Search for a path from the start of `function` to `pc`, and leave the emulator at its end. */
static bool reach(struct emulator *emulator, const struct pp_code_reader *code,
		  const struct pp_function_bounds *function, uint64_t pc, bool *is_only_path_ret)
{
	const struct emulated_path *path = &emulator->path;
	struct pp_instruction at;

	*is_only_path_ret = true; /* still in the prologue, which no loop comes back to */
	begin(emulator, code, function->start_avma, FROM_START_BUDGET);
	while (path->pc != pc && next(emulator, &at)) {
		*is_only_path_ret &=
			at.effect != PP_DOES_BRANCH && path->frame.fp.base != PP_VALUE_SP;
		pp_path_search_follow(&emulator->search, &at, pc);
		while (emulator->search.budget > 0 && path->pc != pc &&
		       !pp_bounds_hold(function, path->pc))
			pp_path_search_backtrack(&emulator->search);
	}
	return emulator->search.budget > 0 && path->frame.sp.base == PP_VALUE_SP &&
	       path->frame.sp.offset <= 0;
}

bool pp_emulate_from_start(const struct pp_code_reader *code,
			   const struct pp_function_bounds *function, uint64_t pc,
			   struct pp_frame_layout *layout_ret)
{
	struct emulator emulator;
	const struct pp_emulated_frame *frame = &emulator.path.frame;
	bool is_only_path;

	if (!reach(&emulator, code, function, pc, &is_only_path))
		return false;
	*layout_ret = (struct pp_frame_layout){
		.rule = rule_from_start(frame),
		.has_fp = frame->fp.base == PP_VALUE_SP,
		.fp_offset = frame->fp.offset - frame->sp.offset,
	};
	return is_only_path || !has_dynamic_size(code, function);
}

/* The start of the nearest block before `pc` that saves lr, or 0. */
static uint64_t find_prologue(const struct pp_code_reader *code, uint64_t pc)
{
	struct pp_instruction at;

	for (uint64_t avma = pc - INSTRUCTION_BYTES;
	     pc - avma <= MAX_FUNCTION_BYTES && pp_code_decode(code, avma, &at);
	     avma -= INSTRUCTION_BYTES) {
		if (saves_lr(&at) &&
		    (room_made_by(&at) > 0 || sp_at_block_start(code, avma).offset > 0))
			return block_start(code, avma);
	}
	return 0;
}

/*
 * A function that has no prologue of its own before `pc` may follow one that ends with a call that
 * never returns. So an interrupted frame has to be before the last call, or else after a call that
 * some branch leads past.
 */
static bool may_be_next_function(const struct pp_code_reader *code, uint64_t start_avma,
				 uint64_t pc)
{
	uint64_t furthest = 0, unpassed_call = 0;
	struct pp_instruction at;

	for (uint64_t avma = start_avma; avma < pc && pp_code_decode(code, avma, &at);
	     avma += at.length) {
		if (at.effect == PP_DOES_BRANCH && at.destination_avma > furthest)
			furthest = at.destination_avma;
		if (at.effect == PP_DOES_CALL && furthest <= avma)
			unpassed_call = avma;
	}
	return unpassed_call != 0;
}

bool pp_emulate_from_found_start(const struct pp_code_reader *code, uint64_t pc, bool follows_call,
				 struct pp_rule *rule_ret)
{
	const struct pp_function_bounds function = { find_prologue(code, pc),
						     pc + MAX_FUNCTION_BYTES };
	struct emulator emulator;
	bool is_only_path;

	if (function.start_avma == 0 ||
	    (!follows_call && may_be_next_function(code, function.start_avma, pc)) ||
	    !reach(&emulator, code, &function, pc, &is_only_path))
		return false;
	*rule_ret = rule_from_start(&emulator.path.frame);
	return rule_ret->kind != PP_RULE_NONE &&
	       (!follows_call || pp_slot_has_return(rule_ret->fp_slot));
}
