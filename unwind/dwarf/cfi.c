#include "unwind/dwarf/cfi.h"

#include "unwind/dwarf/expression.h"
#include "unwind/model/cfi_opcodes.h"

/* Compilers nest DW_CFA_remember_state one deep. */
enum { MAX_SAVED_ROWS = 4, MAX_PROGRAM_BYTES = 1 << 20 };

struct cfi_machine {
	const struct pp_fde *fde;
	struct pp_cursor program;
	uint64_t location;
	struct pp_cfi_row *row;
	unsigned saved_count;
	struct pp_cfi_row initial, saved[MAX_SAVED_ROWS];
};

/* Not inlined: it has many callers, and the evaluator runs on a cold instruction cache. */
static __attribute__((noinline)) uint64_t uleb(struct cfi_machine *machine)
{
	return pp_cursor_uleb(&machine->program);
}

/* An operand that does not fit a row fails the program. */
static int32_t narrow(struct cfi_machine *machine, uint64_t value)
{
	if ((int64_t)value != (int32_t)value)
		pp_cursor_fail(&machine->program);
	return (int32_t)value;
}

/* An offset, which is written in units of the CIE's data alignment factor. */
static uint64_t factored(struct cfi_machine *machine, bool is_signed)
{
	uint64_t value = is_signed ? (uint64_t)pp_cursor_sleb(&machine->program) : uleb(machine);

	return value * (uint64_t)machine->fde->data_alignment;
}

/* Rules for registers that unwinding never needs, such as vector registers, are dropped. */
static void set_rule(struct cfi_machine *machine, uint64_t reg, enum pp_cfi_how how,
		     uint64_t operand)
{
	if (reg < PP_REG_COUNT) {
		machine->row->how[reg] = how;
		machine->row->operand[reg] = narrow(machine, operand);
	}
}

static void restore_rule(struct cfi_machine *machine, uint64_t reg)
{
	if (reg < PP_REG_COUNT)
		set_rule(machine, reg, machine->initial.how[reg], machine->initial.operand[reg]);
}

static void set_cfa_register(struct cfi_machine *machine)
{
	uint64_t reg = uleb(machine);

	machine->row->cfa_register = reg < PP_REG_COUNT ? reg : PP_CFA_UNSET;
}

/* Pass over an expression, and return its offset from the FDE's program. */
static uint64_t skip_expression(struct cfi_machine *machine)
{
	uint64_t place = (uintptr_t)machine->program.at - (uintptr_t)machine->fde->program.at;

	pp_cursor_take(&machine->program, uleb(machine));
	return place;
}

/* The instructions whose first operand is the register that they describe. */
static void run_register_rule(struct cfi_machine *machine, uint8_t op)
{
	uint64_t reg = uleb(machine);

	switch (op) {
	case CFA_OFFSET_EXTENDED:
	case CFA_OFFSET_EXTENDED_SF:
		set_rule(machine, reg, PP_CFI_AT_OFFSET,
			 factored(machine, op == CFA_OFFSET_EXTENDED_SF));
		break;
	case CFA_GNU_NEGATIVE_OFFSET_EXTENDED:
		set_rule(machine, reg, PP_CFI_AT_OFFSET, -factored(machine, false));
		break;
	case CFA_VAL_OFFSET:
	case CFA_VAL_OFFSET_SF:
		set_rule(machine, reg, PP_CFI_IS_OFFSET,
			 factored(machine, op == CFA_VAL_OFFSET_SF));
		break;
	case CFA_RESTORE_EXTENDED:
		restore_rule(machine, reg);
		break;
	case CFA_UNDEFINED:
	case CFA_SAME_VALUE:
		set_rule(machine, reg, op == CFA_UNDEFINED ? PP_CFI_UNDEFINED : PP_CFI_SAME, 0);
		break;
	case CFA_REGISTER:
		set_rule(machine, reg, PP_CFI_IN_REGISTER, uleb(machine));
		break;
	case CFA_EXPRESSION:
	case CFA_VAL_EXPRESSION:
		set_rule(machine, reg,
			 op == CFA_EXPRESSION ? PP_CFI_AT_EXPRESSION : PP_CFI_IS_EXPRESSION,
			 skip_expression(machine));
		break;
	default:
		pp_cursor_fail(&machine->program);
	}
}

static PP_RARE void run_unusual(struct cfi_machine *machine, uint8_t op)
{
	const struct pp_fde *fde = machine->fde;
	struct pp_cfi_row *row = machine->row;

	switch (op) {
	case CFA_SET_LOC:
		machine->location =
			pp_eh_pointer(&machine->program, &fde->frames, fde->pointer_encoding);
		/* In a copy of .debug_frame this address has not been relocated. */
		if (machine->location < fde->start_avma)
			pp_cursor_fail(&machine->program);
		break;
	case CFA_ADVANCE_LOC4:
		machine->location += pp_cursor_u32(&machine->program) * fde->code_alignment;
		break;
	case CFA_DEF_CFA_SF:
		set_cfa_register(machine);
		/* fall through */
	case CFA_DEF_CFA_OFFSET_SF:
		row->cfa_offset = narrow(machine, factored(machine, true));
		break;
	case CFA_DEF_CFA_EXPRESSION:
		row->cfa_register = PP_CFA_EXPRESSION;
		row->cfa_expression = narrow(machine, skip_expression(machine));
		break;
	case CFA_GNU_ARGS_SIZE:
		uleb(machine);
		break;
	case CFA_AARCH64_NEGATE_RA_STATE:
	case CFA_AARCH64_NEGATE_RA_STATE_WITH_PC:
		break;
	default:
		run_register_rule(machine, op);
	}
}

static void run_one(struct cfi_machine *machine, uint8_t op)
{
	struct pp_cursor *program = &machine->program;
	uint64_t code_alignment = machine->fde->code_alignment;

	if (op >= CFA_RESTORE) {
		restore_rule(machine, op & CFA_OPERAND);
	} else if (op >= CFA_OFFSET) {
		set_rule(machine, op & CFA_OPERAND, PP_CFI_AT_OFFSET, factored(machine, false));
	} else if (op >= CFA_ADVANCE_LOC) {
		machine->location += (op & CFA_OPERAND) * code_alignment;
	} else if (op == CFA_DEF_CFA_OFFSET || op == CFA_DEF_CFA) {
		if (op == CFA_DEF_CFA)
			set_cfa_register(machine);
		machine->row->cfa_offset = narrow(machine, uleb(machine));
	} else if (op == CFA_ADVANCE_LOC1) {
		machine->location += pp_cursor_u8(program) * code_alignment;
	} else if (op == CFA_ADVANCE_LOC2) {
		machine->location += pp_cursor_u16(program) * code_alignment;
	} else if (op == CFA_DEF_CFA_REGISTER) {
		set_cfa_register(machine);
	} else if (op == CFA_REMEMBER_STATE && machine->saved_count < MAX_SAVED_ROWS) {
		machine->saved[machine->saved_count++] = *machine->row;
	} else if (op == CFA_RESTORE_STATE && machine->saved_count > 0) {
		*machine->row = machine->saved[--machine->saved_count];
	} else if (op != CFA_NOP) {
		run_unusual(machine, op);
	}
}

static __attribute__((noinline)) bool run(struct cfi_machine *machine,
					  const struct pp_cursor *program, uint64_t avma)
{
	machine->program = *program;
	if (program->left > MAX_PROGRAM_BYTES)
		return false;
	while (machine->program.left > 0 && machine->location <= avma)
		run_one(machine, pp_cursor_u8(&machine->program));
	return !machine->program.failed;
}

/*
 * The table of glibc's _dl_runtime_resolve for arm64 leaves out the 16 bytes that the PLT has
 * pushed, and so has the return address above its CFA.
 */
static void mend_lazy_binding(const struct pp_fde *fde, struct pp_cfi_row *row)
{
	if (PP_HAS_LINK_REGISTER && !fde->is_signal_frame &&
	    row->how[PP_REG_RETURN] == PP_CFI_AT_OFFSET && row->operand[PP_REG_RETURN] == 8 &&
	    row->how[PP_REG_SP] == PP_CFI_SAME) {
		row->how[PP_REG_SP] = PP_CFI_IS_OFFSET;
		row->operand[PP_REG_SP] = 16;
	}
}

bool pp_cfi_row(const struct pp_fde *fde, uint64_t avma, struct pp_cfi_row *row_ret)
{
	struct cfi_machine machine;

	machine.fde = fde;
	machine.location = fde->start_avma;
	machine.row = row_ret;
	machine.saved_count = 0;
	machine.initial = *row_ret = (struct pp_cfi_row){ .cfa_register = PP_CFA_UNSET };
	if (!run(&machine, &fde->initial_program, avma))
		return false;
	machine.initial = *row_ret;
	if (!run(&machine, &fde->program, avma))
		return false;
	mend_lazy_binding(fde, row_ret);
	return row_ret->cfa_register != PP_CFA_UNSET;
}

static bool evaluate(const struct pp_fde *fde, int32_t place, struct pp_evaluation *evaluation,
		     const uint64_t *cfa, uint64_t *value_ret)
{
	uint64_t avma = pp_view_avma(&fde->frames, fde->program.at) + place;
	struct pp_cursor rest = pp_view_cursor(&fde->frames, avma);

	return pp_expression_evaluate(evaluation, pp_cursor_split(&rest, pp_cursor_uleb(&rest)),
				      cfa, value_ret);
}

static bool recover(const struct pp_fde *fde, const struct pp_cfi_row *row, unsigned reg,
		    struct pp_evaluation *evaluation, uint64_t cfa, uint64_t *value_ret)
{
	int32_t operand = row->operand[reg];

	*value_ret = cfa + operand;
	switch (row->how[reg]) {
	case PP_CFI_SAME:
		if (reg == PP_REG_SP) {
			*value_ret = cfa;
			return true;
		}
		return ((PP_REGS_CARRIED >> reg & 1) ||
			(PP_HAS_LINK_REGISTER && reg == fde->return_column)) &&
		       pp_regs_get(evaluation->regs, reg, value_ret);
	case PP_CFI_AT_OFFSET:
		return pp_expression_load(evaluation, value_ret);
	case PP_CFI_IS_OFFSET:
		return true;
	case PP_CFI_IN_REGISTER:
		return pp_regs_get(evaluation->regs, operand, value_ret);
	case PP_CFI_AT_EXPRESSION:
		return evaluate(fde, operand, evaluation, &cfa, value_ret) &&
		       pp_expression_load(evaluation, value_ret);
	case PP_CFI_IS_EXPRESSION:
		return evaluate(fde, operand, evaluation, &cfa, value_ret);
	default:
		return false;
	}
}

static bool find_cfa(const struct pp_fde *fde, const struct pp_cfi_row *row,
		     struct pp_evaluation *evaluation, uint64_t *cfa_ret)
{
	if (row->cfa_register == PP_CFA_EXPRESSION)
		return evaluate(fde, row->cfa_expression, evaluation, NULL, cfa_ret);
	if (!pp_regs_get(evaluation->regs, row->cfa_register, cfa_ret))
		return false;
	*cfa_ret += row->cfa_offset;
	return true;
}

PP_RARE bool pp_cfi_apply(const struct pp_fde *fde, const struct pp_cfi_row *row,
			  struct pp_memory *memory, struct pp_regs *regs, enum pp_stop *stop_ret)
{
	struct pp_evaluation evaluation = { .memory = memory, .regs = regs };
	struct pp_regs caller = *regs;
	uint64_t cfa, pc;

	caller.known = 0;
	if (find_cfa(fde, row, &evaluation, &cfa)) {
		for (unsigned reg = 0; reg < PP_REG_COUNT; reg++) {
			uint64_t value;

			if (recover(fde, row, reg, &evaluation, cfa, &value))
				pp_regs_set(&caller, reg, value);
		}
	}
	if (!pp_regs_has(&caller, PP_REG_SP) || !pp_regs_get(&caller, fde->return_column, &pc)) {
		*stop_ret = evaluation.met_unreadable ? PP_STOP_OFF_STACK : PP_STOP_BAD_RULE;
		return false;
	}
	/*
	 * The call has overwritten the caller's link register, unless a signal came in its place.
	 */
	if (PP_HAS_LINK_REGISTER && (!fde->is_signal_frame || fde->return_column == PP_REG_RETURN))
		caller.known &= ~(UINT64_C(1) << PP_REG_RETURN);
	pp_regs_set(&caller, PP_REG_PC, fde->is_signal_frame ? pc : pp_code_address(pc));
	*regs = caller;
	return true;
}
