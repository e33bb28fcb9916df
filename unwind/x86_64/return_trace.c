#include "unwind/x86_64/return_trace.h"

#include "unwind/x86_64/decode.h"

enum { BUDGET = 400, MAX_PENDING = 4, MAX_STORES = 8, MAX_BRANCHES = 48, STACK_REACH = 1 << 16 };

/* The state along one path. An unknown value is 0, which is neither code nor on the stack. */
struct traced_path {
	uint64_t regs[PP_REG_COUNT + 1]; /* the last stands for no register */
	struct {
		uint64_t avma, value;
	} stores[MAX_STORES]; /* the latest, as a ring */
	unsigned store_count;
};

struct return_trace {
	const struct pp_code_reader *code;
	uint64_t first_sp;
	struct traced_path path, pending[MAX_PENDING];
	unsigned pending_count, branch_count;
	uint32_t
		branches[MAX_BRANCHES]; /* the low halves of the addresses of those that were met */
};

static bool is_on_stack(const struct return_trace *trace, uint64_t avma)
{
	return avma - trace->first_sp + STACK_REACH < 2 * (uint64_t)STACK_REACH;
}

static uint64_t load(const struct return_trace *trace, uint64_t avma)
{
	const struct traced_path *path = &trace->path;
	uint64_t word;

	for (unsigned age = 1; age <= MAX_STORES && age <= path->store_count; age++) {
		if (path->stores[(path->store_count - age) % MAX_STORES].avma == avma)
			return path->stores[(path->store_count - age) % MAX_STORES].value;
	}
	// What lies under sp is left from earlier calls.
	return avma >= trace->first_sp && is_on_stack(trace, avma) &&
			       pp_memory_stack_word(trace->code->memory, avma, &word)
		       ? word
		       : 0;
}

static void store(struct return_trace *trace, uint64_t avma, uint64_t value)
{
	struct traced_path *path = &trace->path;

	if (!is_on_stack(trace, avma))
		return;
	path->stores[path->store_count % MAX_STORES].avma = avma;
	path->stores[path->store_count++ % MAX_STORES].value = value;
}

/* All but its change to the flow of control. A change of sp by an unknown amount is left out. */
static void execute(struct return_trace *trace, const struct pp_instruction *instruction)
{
	uint64_t *regs = trace->path.regs, *reg = &regs[instruction->reg];
	uint64_t address =
		regs[instruction->base] ? regs[instruction->base] + instruction->amount : 0;
	uint64_t sp = regs[PP_REG_SP];

	switch (instruction->effect) {
	case PP_DOES_PUSH:
		store(trace, sp - 8, address ? load(trace, address) : *reg);
		regs[PP_REG_SP] -= 8;
		break;
	case PP_DOES_POP:
		regs[PP_REG_SP] += 8;
		*reg = load(trace, sp);
		break;
	case PP_DOES_SET:
		*reg = address;
		break;
	case PP_DOES_LOAD:
		*reg = load(trace, address);
		break;
	case PP_DOES_STORE:
		store(trace, address, *reg);
		break;
	case PP_DOES_CLOBBER:
	case PP_DOES_MASK:
		*reg = 0;
		break;
	default:
		break;
	}
	regs[PP_REG_COUNT] = 0;
	if (!is_on_stack(trace, regs[PP_REG_SP]))
		regs[PP_REG_SP] = sp;
}

static bool builds_frame(const struct pp_instruction *instruction)
{
	return instruction->effect == PP_DOES_SET && instruction->reg == PP_REG_FP &&
	       instruction->base == PP_REG_SP;
}

/* Does it take sp from fp, or fp from the frame record that fp points at? */
static bool leaves_frame(const uint64_t *regs, const struct pp_instruction *instruction)
{
	switch (instruction->effect) {
	case PP_DOES_SET:
		return instruction->reg == PP_REG_SP && instruction->base == PP_REG_FP;
	case PP_DOES_POP:
		return instruction->reg == PP_REG_FP && regs[PP_REG_SP] == regs[PP_REG_FP];
	case PP_DOES_LOAD:
		return instruction->reg == PP_REG_FP &&
		       regs[instruction->base] + instruction->amount == regs[PP_REG_FP];
	default:
		return instruction->effect == PP_DOES_LEAVE;
	}
}

/* Code that does anything else to fp is not of the kind that can be traced. */
static bool changes_fp(const struct pp_instruction *instruction)
{
	return instruction->reg == PP_REG_FP && instruction->effect != PP_DOES_PUSH &&
	       instruction->effect != PP_DOES_STORE && !builds_frame(instruction);
}

/* Whether the path is to go on. The other side of a branch is kept for later, if there is room. */
static bool follow(struct return_trace *trace, const struct pp_instruction *instruction)
{
	uint64_t *pc = &trace->path.regs[PP_REG_PC];
	unsigned seen = 0;

	if (instruction->effect == PP_DOES_JUMP)
		*pc = instruction->destination_avma;
	if (instruction->effect != PP_DOES_BRANCH)
		return instruction->effect != PP_DOES_TRAP;
	while (seen < trace->branch_count && trace->branches[seen] != (uint32_t)*pc)
		seen++;
	if (seen < trace->branch_count || seen == MAX_BRANCHES)
		return false;
	trace->branches[trace->branch_count++] = *pc;
	if (trace->pending_count == MAX_PENDING)
		__builtin_memmove(trace->pending, trace->pending + 1,
				  --trace->pending_count * sizeof(*trace->pending));
	trace->pending[trace->pending_count] = trace->path;
	trace->pending[trace->pending_count++].regs[PP_REG_PC] = instruction->destination_avma;
	return true;
}

static struct pp_traced_return return_at(const struct return_trace *trace,
					 enum pp_trace_finding finding, uint64_t slot_avma)
{
	return (struct pp_traced_return){ finding, load(trace, slot_avma), slot_avma };
}

struct pp_traced_return pp_trace_return(const struct pp_code_reader *code,
					const struct pp_regs *regs, bool passes_prologue)
{
	struct return_trace trace;
	uint64_t *own = trace.path.regs;
	struct pp_instruction instruction;
	struct pp_traced_return tentative = { .finding = PP_TRACED_NOTHING };
	bool has_call = false;

	trace.code = code;
	trace.first_sp = regs->value[PP_REG_SP];
	trace.pending_count = trace.branch_count = trace.path.store_count = 0;
	for (unsigned reg = 0; reg <= PP_REG_COUNT; reg++)
		own[reg] = pp_regs_has(regs, reg) ? regs->value[reg] : 0;
	for (unsigned step = 0; step < BUDGET; step++) {
		if (!pp_code_decode_fully(code, own[PP_REG_PC], &instruction))
			instruction = (struct pp_instruction){ .effect = PP_DOES_TRAP };
		bool is_jump_away = instruction.effect == PP_DOES_JUMP &&
				    instruction.destination != PP_DESTINATION_DIRECT;

		if (leaves_frame(own, &instruction))
			return (struct pp_traced_return){ .finding = PP_TRACED_OWN_FRAME };
		if (changes_fp(&instruction))
			return (struct pp_traced_return){ .finding = PP_TRACED_NOTHING };
		if (instruction.effect == PP_DOES_RETURN)
			return return_at(&trace, PP_TRACED_RETURN, own[PP_REG_SP]);
		if (builds_frame(&instruction) && !passes_prologue)
			return return_at(&trace, PP_TRACED_PROLOGUE, own[PP_REG_SP] + 8);
		if (is_jump_away && !tentative.address)
			tentative = return_at(&trace, PP_TRACED_JUMP, own[PP_REG_SP]);
		// Nearly all code that calls has a frame, and a callee may pop its arguments.
		has_call |= instruction.effect == PP_DOES_CALL;
		own[PP_REG_PC] += instruction.length;
		execute(&trace, &instruction);
		if (!is_jump_away && instruction.effect != PP_DOES_CALL &&
		    follow(&trace, &instruction))
			continue;
		if (trace.pending_count == 0)
			break;
		trace.path = trace.pending[--trace.pending_count];
	}
	return has_call ? (struct pp_traced_return){ .finding = PP_TRACED_OWN_FRAME } : tentative;
}

bool pp_is_before_prologue(const struct pp_code_reader *code, uint64_t start_avma, uint64_t pc)
{
	enum { MAX_BYTES = 48 };
	struct pp_instruction instruction;
	uint64_t at = start_avma;

	while (at < pc && pc - start_avma <= MAX_BYTES && pp_code_decode(code, at, &instruction) &&
	       (instruction.effect == PP_DOES_OTHER || instruction.effect == PP_DOES_BRANCH))
		at += instruction.length;
	return at == pc;
}
