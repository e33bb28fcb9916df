/*
 * Values are symbolic: "sp + 24" or "the word at fp", where sp and fp are the registers at the
 * instruction where emulation began. If a path reaches `ret` with rsp = sp + 24, the return
 * address is at sp + 24, and so CFA = sp + 32. What rbp holds there is the caller's fp.
 */
#include "unwind/x86_64/emulator.h"

#include "unwind/model/path_search.h"
#include "unwind/x86_64/decode.h"
#include "unwind/x86_64/regs.h"

enum { FROM_START_BUDGET = 4096, MAX_OFFSET = 1 << 30 };

/* For the search for a function's start. */
enum { MAX_FUNCTION_BYTES = 8192, STRETCH_BYTES = 256, RUN_UP_BYTES = 64, PROLOGUE_BUDGET = 200 };

/* sp + offset, fp + offset, *(sp + offset) or *(fp + offset). */
enum value_base { UNKNOWN, SP, FP, WORD_AT_SP, WORD_AT_FP };

struct symbolic_value {
	int32_t offset;
	enum value_base base;
};

/* The state along one path through the code. */
struct emulated_path {
	uint64_t pc;
	struct symbolic_value sp, fp;
	struct symbolic_value fp_copy; /* the address at which the initial fp has been stored */
	bool passed_call;
	/* The end of the latest call with sp moved by an even number of words, and by an odd. */
	uint64_t call_end_avma[2];
};

struct emulator {
	const struct pp_code_reader *code;
	struct pp_path_search search;
	struct emulated_path path, pending[PP_MAX_PENDING_PATHS];
};

static bool same(struct symbolic_value a, struct symbolic_value b)
{
	return a.base != UNKNOWN && a.base == b.base && a.offset == b.offset;
}

static bool is_initial_fp(struct symbolic_value value)
{
	return same(value, (struct symbolic_value){ 0, FP });
}

static struct symbolic_value plus(struct symbolic_value value, int64_t amount)
{
	int64_t sum = value.offset + amount;

	if ((value.base != SP && value.base != FP) || sum > MAX_OFFSET || sum < -MAX_OFFSET)
		return (struct symbolic_value){ 0 };
	return (struct symbolic_value){ (int32_t)sum, value.base };
}

static struct symbolic_value *reg(struct emulated_path *path, unsigned number)
{
	return number == PP_REG_SP ? &path->sp : &path->fp;
}

static void load(struct emulated_path *path, unsigned number, struct symbolic_value address)
{
	if (number == PP_REG_FP && same(address, path->fp_copy))
		path->fp = (struct symbolic_value){ 0, FP };
	else if (number == PP_REG_FP && address.base != UNKNOWN)
		path->fp = (struct symbolic_value){ address.offset,
						    address.base == SP ? WORD_AT_SP : WORD_AT_FP };
	else if (number != PP_REG_COUNT)
		reg(path, number)->base = UNKNOWN;
}

static void store(struct emulated_path *path, unsigned number, struct symbolic_value address)
{
	if (number == PP_REG_FP && is_initial_fp(path->fp))
		path->fp_copy = address;
	else if (same(address, path->fp_copy))
		path->fp_copy.base = UNKNOWN;
}

static void pop(struct emulated_path *path, unsigned number)
{
	load(path, number, path->sp);
	path->sp = plus(path->sp, 8);
}

static void pass_call(struct emulated_path *path)
{
	path->passed_call = true;
	if (path->sp.base == SP)
		path->call_end_avma[path->sp.offset / 8 & 1] = path->pc;
}

static void execute(struct emulated_path *path, const struct pp_instruction *instruction)
{
	struct symbolic_value address = plus(*reg(path, instruction->base), instruction->amount);

	switch (instruction->effect) {
	case PP_DOES_CALL:
		pass_call(path);
		break;
	case PP_DOES_PUSH:
		path->sp = plus(path->sp, -8);
		store(path, instruction->reg, path->sp);
		break;
	case PP_DOES_POP:
		pop(path, instruction->reg);
		break;
	case PP_DOES_LEAVE:
		path->sp = plus(path->fp, 0);
		pop(path, PP_REG_FP);
		break;
	case PP_DOES_SET:
		*reg(path, instruction->reg) = address;
		break;
	case PP_DOES_LOAD:
		load(path, instruction->reg, address);
		break;
	case PP_DOES_STORE:
		store(path, instruction->reg, address);
		break;
	case PP_DOES_CLOBBER:
		reg(path, instruction->reg)->base = UNKNOWN;
		break;
	default:
		break;
	}
}

static void begin(struct emulator *emulator, const struct pp_code_reader *code, uint64_t pc,
		  unsigned budget)
{
	emulator->code = code;
	emulator->path = (struct emulated_path){ .pc = pc, .sp = { 0, SP }, .fp = { 0, FP } };
	pp_path_search_begin(&emulator->search, &emulator->path, emulator->pending,
			     sizeof(emulator->path), budget);
}

/* Decode and execute one instruction, all but its change to the flow of control. */
static bool next(struct emulator *emulator, struct pp_instruction *instruction_ret)
{
	while (emulator->search.budget > 0) {
		emulator->search.budget--;
		if (pp_code_decode(emulator->code, emulator->path.pc, instruction_ret)) {
			emulator->path.pc += instruction_ret->length;
			execute(&emulator->path, instruction_ret);
			return true;
		}
		pp_path_search_backtrack(&emulator->search);
	}
	return false;
}

/* The rule if the return address is at `place` and the caller's fp is `fp`. */
static struct pp_rule rule_for(struct symbolic_value place, struct symbolic_value fp)
{
	struct pp_rule rule = { place.offset + 8,
				place.base == SP ? PP_RULE_CODE_SP : PP_RULE_CODE_FP,
				PP_FP_UNCHANGED };
	bool is_saved = fp.base == (place.base == SP ? WORD_AT_SP : WORD_AT_FP);

	if (place.base == UNKNOWN || place.offset < 0 ||
	    !(is_saved ? pp_rule_save_fp(&rule, (int64_t)fp.offset - rule.cfa_offset)
		       : is_initial_fp(fp)))
		return (struct pp_rule){ .kind = PP_RULE_FP_INVALID };
	return rule;
}

/*
 * The code has set fp from sp. If fp now points at or above the initial sp, emulation may have
 * begun between `push %rbp` and `mov %rsp,%rbp`, and the frame record is there.
 */
static struct pp_rule guess_new_record(struct symbolic_value fp)
{
	if (fp.base != SP || fp.offset < 0)
		return (struct pp_rule){ .kind = fp.base == SP ? PP_RULE_NONE
							       : PP_RULE_FP_INVALID };
	return (struct pp_rule){ fp.offset + 16, PP_RULE_FRAME_RECORD, PP_FP_IN_RECORD };
}

/* What the latest instruction proves or suggests; PP_RULE_NONE for most. */
static struct pp_rule rule_after(const struct emulated_path *path,
				 const struct pp_instruction *instruction)
{
	const struct symbolic_value initial_fp = { 0, FP };

	/* An epilogue has loaded fp from where fp pointed: that was a frame record. */
	if (same(path->fp, (struct symbolic_value){ 0, WORD_AT_FP }))
		return pp_rule_by_frame_record();
	/* A prologue has pushed fp and pointed fp at it: the return address is the next word. */
	if (!path->passed_call && path->fp.base == SP && same(path->fp, path->fp_copy))
		return rule_for(plus(path->fp, 8), initial_fp);

	if (instruction->effect == PP_DOES_SET && instruction->reg == PP_REG_FP &&
	    instruction->base == PP_REG_SP)
		return guess_new_record(path->fp);
	if (instruction->effect == PP_DOES_RETURN)
		return rule_for(path->sp, path->fp);
	if (instruction->effect != PP_DOES_JUMP ||
	    instruction->destination == PP_DESTINATION_DIRECT)
		return (struct pp_rule){ 0 };
	struct pp_rule rule = rule_for(path->sp, path->fp);

	/*
	 * An indirect jump is surely a tail call if it goes through a fixed slot, or if fp has been
	 * restored before it. Otherwise it may be a `switch`.
	 */
	if (instruction->destination == PP_DESTINATION_UNKNOWN && rule.fp_slot == PP_FP_UNCHANGED)
		rule.kind = rule.kind == PP_RULE_CODE_SP ? PP_RULE_TAIL_CALL : PP_RULE_NONE;
	return rule;
}

/*
 * Has the path run on from a call that never returns, such as to abort, into the next function?
 * In compiled code, an endbr64 or a `push %rbp` after a call is taken for such a function's start.
 */
static bool has_left_function(const struct emulator *emulator,
			      const struct pp_instruction *instruction)
{
	return emulator->code->is_in_object && emulator->path.passed_call &&
	       (instruction->effect == PP_DOES_LANDING_PAD ||
		(instruction->effect == PP_DOES_PUSH && instruction->reg == PP_REG_FP));
}

/*
 * The end of a call on this path at which, by `rule`, sp was not aligned to 16; or 0. The psABI
 * demands that alignment, and compilers skip it only for a callee in the same file. So it is more
 * likely that the call never returns, and that the path has found another function's `ret`.
 */
static uint64_t unaligned_call(const struct emulator *emulator, struct pp_rule rule)
{
	if (!emulator->code->is_in_object || rule.kind != PP_RULE_CODE_SP)
		return 0;
	return emulator->path.call_end_avma[~(rule.cfa_offset / 8) & 1];
}

/* Does the call before `pc` go straight to a function that is seen to return? */
static bool calls_and_returns(struct emulator *emulator, uint64_t pc, unsigned budget)
{
	struct pp_instruction instruction;

	if (!pp_code_call_before(emulator->code, pc, &instruction) ||
	    instruction.destination != PP_DESTINATION_DIRECT)
		return false;
	begin(emulator, emulator->code, instruction.destination_avma, budget);
	while (next(emulator, &instruction)) {
		if (instruction.effect == PP_DOES_RETURN &&
		    same(emulator->path.sp, (struct symbolic_value){ 0, SP }))
			return true;
		pp_path_search_follow(&emulator->search, &instruction, 0);
	}
	return false;
}

struct pp_rule pp_emulate_to_return(const struct pp_code_reader *code, uint64_t pc,
				    bool follows_call, unsigned budget)
{
	struct pp_rule best = { .kind = PP_RULE_UNKNOWN }, unaligned = { 0 };
	struct pp_instruction instruction;
	uint64_t suspect_call = 0;
	struct emulator emulator;

	begin(&emulator, code, pc, budget);
	if (follows_call)
		pass_call(&emulator.path);
	while (next(&emulator, &instruction)) {
		if (has_left_function(&emulator, &instruction)) {
			pp_path_search_backtrack(&emulator.search);
			continue;
		}
		struct pp_rule rule = rule_after(&emulator.path, &instruction);

		if (unaligned_call(&emulator, rule)) {
			unaligned = rule;
			suspect_call = unaligned_call(&emulator, rule);
		} else if (rule.kind == PP_RULE_CODE_SP || rule.kind == PP_RULE_CODE_FP) {
			return rule;
		}
		/*
		 * Keep the first tentative rule. After a call, the path may be in another function,
		 * so from there only an instruction that sets a register can show fp to be invalid.
		 */
		if (best.kind == PP_RULE_UNKNOWN &&
		    (rule.kind == PP_RULE_TAIL_CALL || rule.kind == PP_RULE_FRAME_RECORD ||
		     (rule.kind == PP_RULE_FP_INVALID &&
		      (!emulator.path.passed_call || instruction.effect == PP_DOES_SET))))
			best = rule;
		pp_path_search_follow(&emulator.search, &instruction, 0);
	}
	/* In a long function, an indirect jump is more likely a `switch`. */
	if (best.kind == PP_RULE_TAIL_CALL && !emulator.search.is_exhausted)
		best = (struct pp_rule){ .kind = PP_RULE_UNKNOWN };
	return suspect_call && calls_and_returns(&emulator, suspect_call, budget) ? unaligned
										  : best;
}

/*
 * Does any instruction change sp by an unknown amount, as alloca does? A path to pc that avoids it
 * says nothing of the path that the thread took.
 */
static bool has_dynamic_size(const struct pp_code_reader *code,
			     const struct pp_function_bounds *function)
{
	struct pp_instruction instruction;
	uint64_t pc = function->start_avma;

	for (unsigned i = 0; pc < function->end_avma && pp_code_decode(code, pc, &instruction);
	     i++, pc += instruction.length) {
		if (i == FROM_START_BUDGET ||
		    (instruction.effect == PP_DOES_CLOBBER && instruction.reg == PP_REG_SP))
			return true;
	}
	return false;
}

/* The rule at the end of a path that began at a function's entry, where CFA = sp + 8. */
static struct pp_rule rule_from_start(const struct emulated_path *path)
{
	struct pp_rule rule = { 8 - path->sp.offset, PP_RULE_CODE_SP, PP_FP_UNCHANGED };
	bool is_fp_saved = path->fp_copy.base == SP;

	if (is_fp_saved && same(path->fp, (struct symbolic_value){ -8, SP }))
		return (struct pp_rule){ rule.cfa_offset, PP_RULE_FRAME_RECORD, PP_FP_IN_RECORD };
	if (is_initial_fp(path->fp) ||
	    (is_fp_saved && pp_rule_save_fp(&rule, (int64_t)path->fp_copy.offset - 8)))
		return rule;
	return (struct pp_rule){ 0 };
}

bool pp_emulate_from_start(const struct pp_code_reader *code,
			   const struct pp_function_bounds *function, uint64_t pc,
			   struct pp_frame_layout *layout_ret)
{
	struct pp_instruction instruction;
	struct emulator emulator;
	const struct emulated_path *path = &emulator.path;
	bool is_only_path = true; /* still in the prologue, which no loop comes back to */

	begin(&emulator, code, function->start_avma, FROM_START_BUDGET);
	while (path->pc != pc && next(&emulator, &instruction)) {
		is_only_path &= instruction.effect != PP_DOES_BRANCH && path->fp.base != SP;
		pp_path_search_follow(&emulator.search, &instruction, pc);
		while (emulator.search.budget > 0 && path->pc != pc &&
		       !pp_bounds_hold(function, path->pc))
			pp_path_search_backtrack(&emulator.search);
	}
	if (emulator.search.budget == 0)
		return false;
	*layout_ret = (struct pp_frame_layout){
		.rule = rule_from_start(path),
		.has_fp = path->fp.base == SP,
		.fp_offset = path->fp.offset - path->sp.offset,
	};
	return path->sp.base == SP && path->sp.offset <= 0 &&
	       (is_only_path || !has_dynamic_size(code, function));
}

/* Is there one of the nops that assemblers align with? */
static bool is_padding(const struct pp_code_reader *code, uint64_t avma)
{
	struct pp_cursor bytes = pp_view_cursor(&code->segment, avma);
	uint8_t byte = pp_cursor_u8(&bytes);

	while (byte == 0x66 || byte == 0x2e)
		byte = pp_cursor_u8(&bytes);
	return byte == 0x90 || byte == 0xcc || (byte == 0x0f && pp_cursor_u8(&bytes) == 0x1f);
}

/* If the path began at a function's entry, is sp now as the psABI demands it at a call? */
static bool is_aligned_from_entry(const struct emulated_path *path)
{
	return path->sp.base == SP && path->sp.offset % 16 == -8;
}

static bool ends_block(enum pp_effect effect)
{
	return effect == PP_DOES_JUMP || effect == PP_DOES_RETURN || effect == PP_DOES_TRAP;
}

/*
 * A function is entered with sp 8 bytes off its alignment. It mends that before its first call, and
 * undoes it before it returns. Code that starts in the middle of one does neither.
 */
static bool has_prologue(const struct pp_code_reader *code, uint64_t avma)
{
	struct pp_instruction instruction;
	struct emulator emulator;
	const struct emulated_path *path = &emulator.path;
	bool has_frame = false;

	begin(&emulator, code, avma, PROLOGUE_BUDGET);
	while (next(&emulator, &instruction) && path->sp.base == SP && path->sp.offset <= 0) {
		has_frame |= path->sp.offset < 0;
		if (instruction.effect == PP_DOES_CALL)
			return is_aligned_from_entry(path);
		if (instruction.effect == PP_DOES_RETURN && has_frame)
			return path->sp.offset == 0;
		pp_path_search_follow(&emulator.search, &instruction, 0);
	}
	return false;
}

/*
 * The last start up to `avma`, or 0. Code cannot be decoded backward, so it is taken in stretches,
 * from a little before each: decoding that begins inside an instruction soon falls into step.
 */
static uint64_t find_start(const struct pp_code_reader *code, uint64_t avma)
{
	struct pp_instruction instruction;
	uint64_t start = 0;

	for (uint64_t back = 0; start == 0 && back < MAX_FUNCTION_BYTES; back += STRETCH_BYTES) {
		uint64_t last = avma - back, first = last - STRETCH_BYTES;
		bool may_start = false;

		for (uint64_t pc = first - RUN_UP_BYTES; pc <= last; pc += instruction.length) {
			if (!pp_code_decode(code, pc, &instruction))
				instruction = (struct pp_instruction){ PP_DOES_TRAP, .length = 1 };
			else if (is_padding(code, pc))
				continue;
			else if (may_start && pc > first && has_prologue(code, pc))
				start = pc;
			may_start = ends_block(instruction.effect) ||
				    instruction.effect == PP_DOES_CALL;
		}
	}
	return start;
}

/*
 * A function's instructions in the order of their addresses. Unlike a search of its paths, this
 * cannot lose its way in a long one. Compiled code has one frame throughout its body, so a block
 * that only jumps lead to takes the state from one of them.
 */
struct function_sweep {
	struct emulated_path path;
	struct emulated_path body; /* at the jump that leads furthest, with `pc` its destination */
	uint64_t frameless_avma;   /* the last block that is reached without the prologue */
};

/* False if the function ends with this instruction. */
static bool sweep_on(struct function_sweep *sweep, const struct pp_instruction *instruction,
		     uint64_t goal)
{
	struct emulated_path *path = &sweep->path;
	enum pp_effect effect = instruction->effect;
	uint64_t target = instruction->destination_avma;

	path->pc += instruction->length;
	execute(path, instruction);
	if ((effect == PP_DOES_JUMP || effect == PP_DOES_BRANCH) &&
	    instruction->destination == PP_DESTINATION_DIRECT &&
	    target - path->pc < MAX_FUNCTION_BYTES) {
		if (!same(path->sp, (struct symbolic_value){ 0, SP }) && target > sweep->body.pc) {
			sweep->body = *path;
			sweep->body.pc = target;
		} else if (path->sp.offset == 0 && target <= goal &&
			   target > sweep->frameless_avma) {
			sweep->frameless_avma = target;
		}
	}
	if (effect == PP_DOES_CALL)
		return is_aligned_from_entry(path);
	if (!ends_block(effect))
		return true;
	uint64_t pc = path->pc;

	*path = sweep->body;
	path->pc = pc;
	return sweep->body.pc >= pc;
}

bool pp_emulate_from_found_start(const struct pp_code_reader *code, uint64_t pc, bool follows_call,
				 struct pp_rule *rule_ret)
{
	struct function_sweep sweep = { .path = { .pc = find_start(code, pc - follows_call),
						  .sp = { 0, SP },
						  .fp = { 0, FP } } };
	struct emulated_path *path = &sweep.path;
	struct pp_instruction instruction;

	while (path->pc < pc) {
		if (path->pc == 0 || !pp_code_decode(code, path->pc, &instruction) ||
		    !sweep_on(&sweep, &instruction, pc))
			return false;
		if (path->pc == sweep.frameless_avma)
			*path = (struct emulated_path){ .pc = path->pc,
							.sp = { 0, SP },
							.fp = { 0, FP } };
		/* Padding after a call that no jump leads past: the call does not return. */
		if (instruction.effect == PP_DOES_CALL && path->pc < pc &&
		    sweep.body.pc < path->pc && is_padding(code, path->pc))
			return false;
	}
	/* A loop may come back here with another fp, so a saved one counts for more. */
	if (is_initial_fp(path->fp) && path->fp_copy.base == SP &&
	    path->fp_copy.offset >= path->sp.offset)
		path->fp.base = UNKNOWN;
	*rule_ret = rule_from_start(path);
	return path->pc == pc && path->sp.base == SP && path->sp.offset <= 0 &&
	       rule_ret->kind != PP_RULE_NONE;
}
