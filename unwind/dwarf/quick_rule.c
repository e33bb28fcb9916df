#include "unwind/dwarf/quick_rule.h"

#include "unwind/dwarf/cfi_opcodes.h"

/* The CIE of C, and that of C++ before and after the address of its personality routine. */
#define ENTRY_RULES "\x0c\x07\x08\x90\x01\0\0"
static const char c_cie[] = "\x14\0\0\0\0\0\0\0\1zR\0\1\x78\x10\1\x1b" ENTRY_RULES;
static const char cxx_cie[] = "\x1c\0\0\0\0\0\0\0\1zPLR\0\1\x78\x10\7";
static const char cxx_cie_end[] = "\x1b" ENTRY_RULES;
static const char plt_expression[] = "\x0b\x77\x08\x80\0\x3f\x1a\x3b\x2a\x33\x24\x22\0\0\0\0";

enum { PLT_PUSHED_AT = 11, CXX_CIE_BYTES = 32, MAX_FDE_BYTES = 1 << 16 };

#define HOLDS(bytes, text) same_bytes(bytes, text, sizeof(text) - 1)

static inline bool same_bytes(const uint8_t *bytes, const char *text, size_t size)
{
	uint64_t difference = 0, a, b;

#pragma GCC unroll 4
	for (size_t offset = 0; offset < size; offset += sizeof(a)) {
		size_t from = offset + sizeof(a) <= size ? offset : size - sizeof(a);

		__builtin_memcpy(&a, bytes + from, sizeof(a));
		__builtin_memcpy(&b, text + from, sizeof(b));
		difference |= a ^ b;
	}
	return difference == 0;
}

static inline bool is_plain_cie(struct pp_cursor cie)
{
	return cie.left >= CXX_CIE_BYTES &&
	       (HOLDS(cie.at, c_cie) ||
		(HOLDS(cie.at, cxx_cie) && (cie.at[sizeof(cxx_cie) - 1] & 7) == 3 &&
		 HOLDS(cie.at + CXX_CIE_BYTES - 8, cxx_cie_end)));
}

/* sp + 8 + (pc % 16 >= 11) * 8, as the last thing in the program. Linkers add four bytes of
 * padding. */
static inline bool is_plt_expression(struct pp_cursor program)
{
	return program.left == sizeof(plt_expression) - 1 && HOLDS(program.at, plt_expression);
}

/* A ULEB128 number of up to three bytes. Any other fails the cursor. */
static inline uint32_t short_number(struct pp_cursor *program)
{
	uint32_t value = 0;

	for (unsigned shift = 0; shift < 21; shift += 7) {
		uint8_t byte = pp_cursor_u8(program);

		value |= (byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	pp_cursor_fail(program);
	return 0;
}

static inline struct pp_rule run(struct pp_cursor program, int64_t distance, uint64_t pc)
{
	const struct pp_rule none = { 0 };
	struct pp_rule rule = { 8, PP_RULE_SP, PP_FP_UNCHANGED }, saved = none;

	while (program.left > 0 && distance >= 0) {
		uint8_t op = pp_cursor_u8(&program), reg = op & CFA_OPERAND;

		if (op >= CFA_OFFSET) {
			uint32_t slot = op < CFA_RESTORE ? short_number(&program) : PP_FP_UNCHANGED;
			bool fits = slot >= PP_FP_IN_RECORD && slot <= PP_FP_MAX_SLOT;

			if (reg == PP_REG_SP || reg == PP_REG_PC ||
			    (reg == PP_REG_FP && op < CFA_RESTORE && !fits))
				return none;
			rule.fp_slot = reg == PP_REG_FP ? slot : rule.fp_slot;
		} else if (op >= CFA_ADVANCE_LOC) {
			distance -= reg;
		} else if (op == CFA_DEF_CFA_OFFSET) {
			rule.cfa_offset = short_number(&program);
		} else if (op == CFA_REMEMBER_STATE && saved.kind == PP_RULE_NONE) {
			saved = rule;
		} else if (op == CFA_RESTORE_STATE && saved.kind != PP_RULE_NONE) {
			rule = saved;
			saved = none;
		} else if (op == CFA_ADVANCE_LOC1) {
			distance -= pp_cursor_u8(&program);
		} else if (op == CFA_ADVANCE_LOC2) {
			distance -= pp_cursor_u16(&program);
		} else if (op == CFA_DEF_CFA || op == CFA_DEF_CFA_REGISTER) {
			reg = pp_cursor_u8(&program);
			if (reg != PP_REG_SP && reg != PP_REG_FP)
				return none;
			rule.kind = reg == PP_REG_SP ? PP_RULE_SP : PP_RULE_FP;
			rule.cfa_offset = op == CFA_DEF_CFA ? (int32_t)short_number(&program)
							    : rule.cfa_offset;
		} else if (op == CFA_DEF_CFA_EXPRESSION && is_plt_expression(program)) {
			rule.cfa_offset = pc % 16 >= PLT_PUSHED_AT ? 16 : 8;
			rule.kind = PP_RULE_SP;
			return rule;
		} else if (op == CFA_GNU_ARGS_SIZE) {
			short_number(&program);
		} else if (op != CFA_NOP) {
			return none;
		}
	}
	return program.failed ? none : rule;
}

PP_HOT struct pp_rule pp_quick_rule(const struct pp_eh_index *index, uint64_t avma, bool is_exact)
{
	struct {
		uint32_t length, cie_distance;
		int32_t start;
		uint32_t size;
	} head;
	uint64_t fde_avma = pp_eh_index_search(index, avma);
	struct pp_cursor fde = pp_view_cursor(&index->frames, fde_avma);

	if (fde.left < sizeof(head))
		return (struct pp_rule){ 0 };
	__builtin_memcpy(&head, pp_cursor_take(&fde, sizeof(head)).data, sizeof(head));
	uint64_t distance = avma - (fde_avma + offsetof(__typeof__(head), start) + head.start);
	struct pp_cursor program = pp_cursor_split(&fde, head.length - (sizeof(head) - 4));

	pp_cursor_take(&program, short_number(&program));
	if (head.length > MAX_FDE_BYTES || head.size > INT32_MAX || distance >= head.size ||
	    (distance + 1 == head.size && !is_exact) ||
	    !is_plain_cie(pp_view_cursor(&index->frames, fde_avma + 4 - head.cie_distance)))
		return (struct pp_rule){ 0 };
	return run(program, distance, avma + !is_exact);
}
