/*
 * DWARF call frame information: the row for an address, and the caller's registers from a row.
 * Async-signal-safe. The tables, registers and stack may be garbage.
 */
#ifndef PP_UNWIND_DWARF_CFI_H
#define PP_UNWIND_DWARF_CFI_H

#include "unwind/dwarf/eh_frame.h"

/* How a register of the caller is found. */
enum pp_cfi_how {
	PP_CFI_SAME,
	PP_CFI_UNDEFINED,
	PP_CFI_AT_OFFSET,     /* saved at the CFA plus the operand */
	PP_CFI_IS_OFFSET,     /* equal to that address */
	PP_CFI_IN_REGISTER,   /* the operand is its number */
	PP_CFI_AT_EXPRESSION, /* the operand is where that lies, relative to the FDE's program */
	PP_CFI_IS_EXPRESSION,
};

enum { PP_CFA_UNSET = 0xfe, PP_CFA_EXPRESSION = 0xff };

struct pp_cfi_row {
	int32_t operand[PP_REG_COUNT];
	int32_t cfa_offset, cfa_expression;
	uint8_t how[PP_REG_COUNT];
	uint8_t cfa_register; /* or one of PP_CFA_ */
};

/* The row for `avma`, which `fde` covers. False if the program is damaged. */
bool pp_cfi_row(const struct pp_fde *fde, uint64_t avma, struct pp_cfi_row *row_ret);

/*
 * Replace a frame's registers by its caller's; those that cannot be recovered become unknown.
 * Returns false, and why, if sp or the return address is among them.
 */
bool pp_cfi_apply(const struct pp_fde *fde, const struct pp_cfi_row *row, struct pp_memory *memory,
		  struct pp_regs *regs, enum pp_stop *stop_ret);

#endif
