/*
 * The call frame information that gcc and clang write for arm64, known by its bytes so that it need
 * not be parsed. Async-signal-safe; the bytes may be garbage.
 */
#ifndef PP_UNWIND_AARCH64_PLAIN_CFI_H
#define PP_UNWIND_AARCH64_PLAIN_CFI_H

#include "format/cursor.h"
#include "unwind/aarch64/regs.h"
#include "unwind/aarch64/rule.h"
#include "unwind/model/cfi_opcodes.h"

/* Take `byte` if it comes next. */
static inline bool pp_cie_skip(struct pp_cursor *cie, uint8_t byte)
{
	if (cie->left == 0 || *cie->at != byte)
		return false;
	pp_cursor_u8(cie);
	return true;
}

/*
 * Is this one of the CIEs that nearly all functions share? Those have FDE addresses that are 4
 * bytes and pc-relative, and pp_rule_at_entry as their initial row. Their factors differ between
 * compilers.
 */
static inline bool pp_cie_is_plain(struct pp_cursor rest, struct pp_cfi_factors *factors_ret)
{
	enum { VERSION = 1, MAX_PADDING = 7, SLEB_SIGN = 0x80, PCREL_SDATA4 = 0x1b };
	struct pp_cursor cie = pp_cursor_split(&rest, pp_cursor_u32(&rest));

	if (pp_cursor_u32(&cie) != 0 || !pp_cie_skip(&cie, VERSION) || !pp_cie_skip(&cie, 'z'))
		return false;
	/* A personality routine and an LSDA; the B key for signing; a stack that MTE has tagged. */
	bool is_cxx = pp_cie_skip(&cie, 'P');

	if ((is_cxx && !pp_cie_skip(&cie, 'L')) || !pp_cie_skip(&cie, 'R'))
		return false;
	pp_cie_skip(&cie, 'B');
	pp_cie_skip(&cie, 'G');
	if (!pp_cie_skip(&cie, 0))
		return false;
	factors_ret->code = pp_cursor_u8(&cie);
	factors_ret->data = pp_cursor_u8(&cie) - SLEB_SIGN;
	if ((factors_ret->code != 1 && factors_ret->code != 4) ||
	    (factors_ret->data != -4 && factors_ret->data != -8) ||
	    !pp_cie_skip(&cie, PP_REG_RETURN))
		return false;
	if (!is_cxx) {
		if (!pp_cie_skip(&cie, 1))
			return false;
	} else {
		/* The routine's encoding, its address in 4 or 8 bytes, and the LSDA's encoding. */
		enum { SIZE_MASK = 7, FOUR_BYTES = 3, EIGHT_BYTES = 4 };
		uint8_t size = pp_cursor_u8(&cie), format = pp_cursor_u8(&cie) & SIZE_MASK;

		if (!(size == 7 && format == FOUR_BYTES) && !(size == 11 && format == EIGHT_BYTES))
			return false;
		pp_cursor_take(&cie, size - 2);
	}
	return pp_cie_skip(&cie, PCREL_SDATA4) && pp_cie_skip(&cie, CFA_DEF_CFA) &&
	       pp_cie_skip(&cie, PP_REG_SP) && pp_cie_skip(&cie, 0) && cie.left <= MAX_PADDING &&
	       (cie.left == 0 || pp_cursor_uint(&cie, cie.left) == CFA_NOP);
}

/*
 * Pass the operands of `op`, if it is one that compilers write and that changes no rule: it says
 * that the return address is signed, or where a vector register is saved.
 */
static inline bool pp_plain_cfi_pass(uint8_t op, struct pp_cursor *program)
{
	if (op != CFA_OFFSET_EXTENDED && op != CFA_RESTORE_EXTENDED)
		return op == CFA_AARCH64_NEGATE_RA_STATE;
	if (pp_cursor_uleb(program) < PP_REG_COUNT)
		return false;
	if (op == CFA_OFFSET_EXTENDED)
		pp_cursor_uleb(program);
	return true;
}

/* Linkers write no CFI for the PLT of arm64. */
static inline bool pp_rule_from_plt_expression(struct pp_rule *rule __attribute__((unused)),
					       struct pp_cursor operand __attribute__((unused)),
					       uint64_t pc __attribute__((unused)))
{
	return false;
}

#endif
