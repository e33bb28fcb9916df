/*
 * DWARF call frame information (DWARF 5, section 6.4). An FDE's program describes a table with a
 * row for each instruction, which says how to find the CFA and each of the caller's registers.
 * This evaluates one row in full, and applies it.
 *
 * Async-signal-safe. The tables, registers and stack may be garbage.
 */
#ifndef PP_UNWIND_DWARF_CFI_H
#define PP_UNWIND_DWARF_CFI_H

#include "unwind/arch.h"
#include "unwind/dwarf/eh_frame.h"

/*
 * DWARF's register rules: how the caller's value r' of a register r is found. An expression E is
 * given by its offset from the FDE's program, and starts with the CFA on its stack.
 */
enum pp_cfi_how {
	PP_CFI_SAME,	      /* r' = r, if r is callee-saved; sp' = CFA */
	PP_CFI_UNDEFINED,     /* r' is lost; for the return address, there is no caller */
	PP_CFI_AT_OFFSET,     /* r' = *(CFA + operand) */
	PP_CFI_IS_OFFSET,     /* r' = CFA + operand */
	PP_CFI_IN_REGISTER,   /* r' = the register whose number is the operand */
	PP_CFI_AT_EXPRESSION, /* r' = *E */
	PP_CFI_IS_EXPRESSION, /* r' = E */
};

enum { PP_CFA_UNSET = 0xfe, PP_CFA_EXPRESSION = 0xff };

/* CFA = cfa_register + cfa_offset, or else the value of the expression at cfa_expression. */
struct pp_cfi_row {
	int32_t operand[PP_REG_COUNT];
	int32_t cfa_offset, cfa_expression;
	uint8_t how[PP_REG_COUNT];
	uint8_t cfa_register; /* or PP_CFA_UNSET, or PP_CFA_EXPRESSION */
};

/* The row for `avma`, which `fde` covers. False if the program is damaged. */
bool pp_cfi_row(const struct pp_fde *fde, uint64_t avma, struct pp_cfi_row *row_ret);

/*
 * Replace a frame's registers by its caller's; those that cannot be recovered become unknown.
 * The caller's pc is the return address.
 * Returns false, and why, if sp or the return address is among them.
 */
bool pp_cfi_apply(const struct pp_fde *fde, const struct pp_cfi_row *row, struct pp_memory *memory,
		  struct pp_regs *regs, enum pp_stop *stop_ret);

#endif
