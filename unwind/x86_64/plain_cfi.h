/*
 * The call frame information that gcc, clang and the linkers write for x86-64, known by its bytes
 * so that it need not be parsed. Async-signal-safe; the bytes may be garbage.
 */
#ifndef PP_UNWIND_X86_64_PLAIN_CFI_H
#define PP_UNWIND_X86_64_PLAIN_CFI_H

#include "format/cursor.h"
#include "unwind/model/cfi_opcodes.h"
#include "unwind/x86_64/rule.h"

/* An inline memcmp for a constant `size` of 8 or more. Its last word may overlap the one before. */
static inline bool pp_has_bytes(const uint8_t *bytes, const char *expected, size_t size)
{
	uint64_t difference = 0, a, b;

#pragma GCC unroll 4
	for (size_t offset = 0; offset < size; offset += sizeof(a)) {
		size_t from = offset + sizeof(a) <= size ? offset : size - sizeof(a);

		__builtin_memcpy(&a, bytes + from, sizeof(a));
		__builtin_memcpy(&b, expected + from, sizeof(b));
		difference |= a ^ b;
	}
	return difference == 0;
}

/*
 * Is this one of the two CIEs that nearly all functions share? Both have the same factors, FDE
 * addresses that are 4 bytes and pc-relative, and pp_rule_at_entry as their initial row.
 */
static inline bool pp_cie_is_plain(struct pp_cursor cie, struct pp_cfi_factors *factors_ret)
{
	static const char c_start[] = "\x14\0\0\0"   /* length */
				      "\0\0\0\0\1"   /* CIE id, version */
				      "zR\0"	     /* augmentation */
				      "\1\x78\x10"   /* the factors, the return column */
				      "\1";	     /* bytes of augmentation data */
	static const char cxx_start[] = "\x1c\0\0\0" /* length */
					"\0\0\0\0\1" /* CIE id, version */
					"zPLR\0"     /* with a personality routine and an LSDA */
					"\1\x78\x10" /* the factors, the return column */
					"\7";	     /* bytes of augmentation data */
	static const char end[] = "\x1b"	     /* R: DW_EH_PE_pcrel | DW_EH_PE_sdata4 */
				  "\x0c\x07\x08"     /* DW_CFA_def_cfa rsp, 8 */
				  "\x90\x01"	     /* DW_CFA_offset rip, -8 */
				  "\0\0";	     /* DW_CFA_nop */
	enum { C_START = sizeof(c_start) - 1, CXX_START = sizeof(cxx_start) - 1 };
	enum { END = sizeof(end) - 1, CXX_BYTES = 32 };
	/* In between, C++ has P (an encoding, here udata4 or sdata4, and a pointer) and L. */
	enum { ENCODING_SIZE_MASK = 7, FOUR_BYTES = 3 };

	*factors_ret = (struct pp_cfi_factors){ 1, -8 };
	if (cie.left < CXX_BYTES)
		return false;
	if (pp_has_bytes(cie.at, c_start, C_START))
		return pp_has_bytes(cie.at + C_START, end, END);
	return pp_has_bytes(cie.at, cxx_start, CXX_START) &&
	       (cie.at[CXX_START] & ENCODING_SIZE_MASK) == FOUR_BYTES &&
	       pp_has_bytes(cie.at + CXX_BYTES - END, end, END);
}

/* Pass the operands of `op`, if it is one that only this CPU's compilers write. There is none. */
static inline bool pp_plain_cfi_pass(uint8_t op __attribute__((unused)),
				     struct pp_cursor *program __attribute__((unused)))
{
	return false;
}

/*
 * `operand` is all of an FDE after a DW_CFA_def_cfa_expression. If it is what linkers write for the
 * PLT, make `rule` that for `pc`. A PLT entry has 16 bytes, and has pushed a word from byte 11 on:
 *
 *	CFA = sp + 8 + (pc % 16 >= 11) * 8
 */
static inline bool pp_rule_from_plt_expression(struct pp_rule *rule, struct pp_cursor operand,
					       uint64_t pc)
{
	static const char plt[] = "\x0b"	 /* length */
				  "\x77\x08"	 /* breg7 (rsp) 8 */
				  "\x80\0"	 /* breg16 (rip) 0 */
				  "\x3f\x1a"	 /* lit15, and */
				  "\x3b\x2a"	 /* lit11, ge */
				  "\x33\x24\x22" /* lit3, shl, plus */
				  "\0\0\0\0";	 /* DW_CFA_nop */

	if (operand.left != sizeof(plt) - 1 || !pp_has_bytes(operand.at, plt, sizeof(plt) - 1))
		return false;
	rule->cfa_offset = pc % 16 >= 11 ? 16 : 8;
	rule->kind = PP_RULE_SP;
	return true;
}

#endif
