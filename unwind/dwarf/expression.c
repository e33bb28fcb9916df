#include "unwind/dwarf/expression.h"

/* DWARF 5, table 7.9, has these as DW_OP_*. */
enum {
	OP_ADDR = 0x03,
	OP_DEREF = 0x06,
	OP_CONST1U = 0x08, /* then signed and unsigned in turn, up to 8 bytes */
	OP_CONST8S = 0x0f,
	OP_CONSTU,
	OP_CONSTS,
	OP_DUP,
	OP_DROP,
	OP_OVER,
	OP_PICK,
	OP_SWAP,
	OP_ROT,
	OP_ABS = 0x19,
	OP_AND,
	OP_DIV,
	OP_MINUS,
	OP_MOD,
	OP_MUL,
	OP_NEG,
	OP_NOT,
	OP_OR,
	OP_PLUS,
	OP_PLUS_UCONST,
	OP_SHL,
	OP_SHR,
	OP_SHRA,
	OP_XOR,
	OP_BRA,
	OP_EQ,
	OP_GE,
	OP_GT,
	OP_LE,
	OP_LT,
	OP_NE,
	OP_SKIP,
	OP_LIT0,
	OP_LIT31 = 0x4f,
	OP_BREG0 = 0x70,
	OP_BREG31 = 0x8f,
	OP_BREGX = 0x92,
	OP_DEREF_SIZE = 0x94,
	OP_NOP = 0x96,
};

enum { MAX_DEPTH = 16, MAX_OPERATIONS = 256 };

/* Every fault fails `program`, which ends the run. */
struct expression_machine {
	struct pp_evaluation *evaluation;
	struct pp_cursor whole, program;
	unsigned depth;
	uint64_t stack[MAX_DEPTH];
};

static bool require(struct expression_machine *machine, bool condition)
{
	if (!condition)
		pp_cursor_fail(&machine->program);
	return condition;
}

static void push(struct expression_machine *machine, uint64_t value)
{
	if (require(machine, machine->depth < MAX_DEPTH))
		machine->stack[machine->depth++] = value;
}

static uint64_t pop(struct expression_machine *machine)
{
	return require(machine, machine->depth > 0) ? machine->stack[--machine->depth] : 0;
}

static void pick(struct expression_machine *machine, unsigned index)
{
	if (require(machine, index < machine->depth))
		push(machine, machine->stack[machine->depth - 1 - index]);
}

/* Move the top entry under the next `count`: 1 for DW_OP_swap, 2 for DW_OP_rot. */
static void rotate(struct expression_machine *machine, unsigned count)
{
	if (!require(machine, count < machine->depth))
		return;
	uint64_t *entry = &machine->stack[machine->depth - 1];
	uint64_t top = *entry;

	for (; count > 0; count--, entry--)
		entry[0] = entry[-1];
	*entry = top;
}

static void push_constant(struct expression_machine *machine, unsigned size, bool is_signed)
{
	unsigned unused_bits = 64 - 8 * size;
	uint64_t value = pp_cursor_uint(&machine->program, size);

	push(machine,
	     is_signed ? (uint64_t)((int64_t)(value << unused_bits) >> unused_bits) : value);
}

static void push_register(struct expression_machine *machine, uint64_t reg)
{
	uint64_t value = 0;

	require(machine, pp_regs_get(machine->evaluation->regs, reg, &value));
	push(machine, value + pp_cursor_sleb(&machine->program));
}

static void dereference(struct expression_machine *machine, unsigned size)
{
	uint64_t value = pop(machine);

	if (require(machine,
		    size >= 1 && size <= 8 && pp_expression_load(machine->evaluation, &value)))
		push(machine, value & UINT64_MAX >> (64 - 8 * size));
}

static void jump(struct expression_machine *machine, bool is_taken)
{
	int16_t distance = (int16_t)pp_cursor_u16(&machine->program);
	uint64_t target = machine->whole.left - machine->program.left + distance;

	if (is_taken && !machine->program.failed) {
		machine->program = machine->whole;
		pp_cursor_take(&machine->program, target);
	}
}

static uint64_t combine(struct expression_machine *machine, uint8_t op, uint64_t a, uint64_t b)
{
	switch (op) {
	case OP_AND:
		return a & b;
	case OP_OR:
		return a | b;
	case OP_XOR:
		return a ^ b;
	case OP_PLUS:
		return a + b;
	case OP_MINUS:
		return a - b;
	case OP_MUL:
		return a * b;
	case OP_DIV:
		if (b == UINT64_MAX) /* dividing the least number by -1 would trap */
			return -a;
		return require(machine, b != 0) ? (int64_t)a / (int64_t)b : 0;
	case OP_MOD:
		return require(machine, b != 0) ? a % b : 0;
	case OP_SHL:
		return b < 64 ? a << b : 0;
	case OP_SHR:
		return b < 64 ? a >> b : 0;
	case OP_SHRA:
		return (int64_t)a >> (b < 64 ? b : 63);
	case OP_EQ:
		return a == b;
	case OP_NE:
		return a != b;
	case OP_GE:
		return (int64_t)a >= (int64_t)b;
	case OP_GT:
		return (int64_t)a > (int64_t)b;
	case OP_LE:
		return (int64_t)a <= (int64_t)b;
	case OP_LT:
		return (int64_t)a < (int64_t)b;
	default:
		return require(machine, false);
	}
}

static void calculate(struct expression_machine *machine, uint8_t op)
{
	uint64_t top = pop(machine);

	if (op == OP_ABS)
		push(machine, (int64_t)top < 0 ? -top : top);
	else if (op == OP_NEG)
		push(machine, -top);
	else if (op == OP_NOT)
		push(machine, ~top);
	else if (op == OP_PLUS_UCONST)
		push(machine, top + pp_cursor_uleb(&machine->program));
	else if (op != OP_DROP)
		push(machine, combine(machine, op, pop(machine), top));
}

static void run_one(struct expression_machine *machine, uint8_t op)
{
	struct pp_cursor *program = &machine->program;

	if (op >= OP_LIT0 && op <= OP_LIT31)
		push(machine, op - OP_LIT0);
	else if (op >= OP_BREG0 && op <= OP_BREG31)
		push_register(machine, op - OP_BREG0);
	else if (op == OP_BREGX)
		push_register(machine, pp_cursor_uleb(program));
	else if (op >= OP_CONST1U && op <= OP_CONST8S)
		push_constant(machine, 1u << (op - OP_CONST1U) / 2, op % 2 != 0);
	else if (op == OP_ADDR)
		push_constant(machine, 8, false);
	else if (op == OP_CONSTU || op == OP_CONSTS)
		push(machine, pp_cursor_leb(program, op == OP_CONSTS));
	else if (op == OP_DEREF || op == OP_DEREF_SIZE)
		dereference(machine, op == OP_DEREF ? 8 : pp_cursor_u8(program));
	else if (op == OP_DUP || op == OP_OVER || op == OP_PICK)
		pick(machine, op == OP_PICK ? pp_cursor_u8(program) : op == OP_OVER);
	else if (op == OP_SWAP || op == OP_ROT)
		rotate(machine, op == OP_SWAP ? 1 : 2);
	else if (op == OP_SKIP || op == OP_BRA)
		jump(machine, op == OP_SKIP || pop(machine) != 0);
	else if (op != OP_NOP)
		calculate(machine, op);
}

PP_RARE bool pp_expression_load(struct pp_evaluation *evaluation, uint64_t *value)
{
	if (pp_memory_word(evaluation->memory, *value, value))
		return true;
	evaluation->met_unreadable = true;
	return false;
}

PP_RARE bool pp_expression_evaluate(struct pp_evaluation *evaluation, struct pp_cursor program,
				    const uint64_t *initial, uint64_t *value_ret)
{
	struct expression_machine machine = { evaluation, program, program, 0, { 0 } };

	if (initial)
		push(&machine, *initial);
	for (unsigned i = 0; machine.program.left > 0 && require(&machine, i < MAX_OPERATIONS); i++)
		run_one(&machine, pp_cursor_u8(&machine.program));
	*value_ret = pop(&machine);
	return !machine.program.failed;
}
