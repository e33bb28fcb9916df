#include "unwind/dwarf/quick_rule.h"

#include "unwind/model/cfi_opcodes.h"

enum { MAX_FDE_BYTES = 1 << 16 };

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

/* Without a link register, only unusual code moves its return address. */
static inline bool note_return(struct pp_rule *rule, bool is_saved, int64_t offset)
{
	return PP_HAS_LINK_REGISTER &&
	       (is_saved ? pp_rule_save_return(rule, offset) : pp_rule_restore_return(rule));
}

/* Run an FDE's program up to `distance` bytes into its function. Anything unusual gives no rule. */
static inline struct pp_rule run(struct pp_cursor program, struct pp_cfi_factors factors,
				 int64_t distance, uint64_t pc)
{
	const struct pp_rule none = { 0 };
	struct pp_rule rule = pp_rule_at_entry(PP_RULE_SP), saved = none;

	while (program.left > 0 && distance >= 0) {
		uint8_t op = pp_cursor_u8(&program), reg = op & CFA_OPERAND;

		if (op >= CFA_OFFSET) { /* or CFA_RESTORE */
			bool is_saved = op < CFA_RESTORE;
			int64_t offset =
				is_saved ? (int64_t)short_number(&program) * factors.data : 0;

			if (reg == PP_REG_SP ||
			    (reg == PP_REG_RETURN && !note_return(&rule, is_saved, offset)))
				return none;
			if (reg == PP_REG_FP && !is_saved)
				pp_rule_restore_fp(&rule);
			else if (reg == PP_REG_FP && !pp_rule_save_fp(&rule, offset))
				return none;
		} else if (op >= CFA_ADVANCE_LOC) {
			distance -= (op & CFA_OPERAND) * factors.code;
		} else if (op == CFA_DEF_CFA_OFFSET) {
			rule.cfa_offset = short_number(&program);
		} else if (op == CFA_REMEMBER_STATE && saved.kind == PP_RULE_NONE) {
			saved = rule;
		} else if (op == CFA_RESTORE_STATE && saved.kind != PP_RULE_NONE) {
			rule = saved;
			saved = none;
		} else if (op == CFA_ADVANCE_LOC1) {
			distance -= pp_cursor_u8(&program) * factors.code;
		} else if (op == CFA_ADVANCE_LOC2) {
			distance -= pp_cursor_u16(&program) * factors.code;
		} else if (op == CFA_DEF_CFA || op == CFA_DEF_CFA_REGISTER) {
			reg = pp_cursor_u8(&program);
			if (reg != PP_REG_SP && reg != PP_REG_FP)
				return none;
			rule.kind = reg == PP_REG_SP ? PP_RULE_SP : PP_RULE_FP;
			rule.cfa_offset = op == CFA_DEF_CFA ? (int32_t)short_number(&program)
							    : rule.cfa_offset;
		} else if (op == CFA_DEF_CFA_EXPRESSION) {
			return pp_rule_from_plt_expression(&rule, program, pc) ? rule : none;
		} else if (op == CFA_GNU_ARGS_SIZE) {
			short_number(&program);
		} else if (op != CFA_NOP && !pp_plain_cfi_pass(op, &program)) {
			return none;
		}
	}
	return program.failed ? none : rule;
}

PP_HOT struct pp_rule pp_quick_rule(const struct pp_eh_index *index, struct pp_eh_hints *hints,
				    uint64_t avma, bool is_exact)
{
	/* How an FDE begins if its CIE is plain. */
	struct {
		uint32_t length;       /* of the rest, after this field */
		uint32_t cie_distance; /* back from this field */
		int32_t start;	       /* of the function, from this field */
		uint32_t size;	       /* of the function */
	} head;
	struct pp_cfi_factors factors;
	uint64_t fde_avma = pp_eh_index_search(index, hints, avma);
	struct pp_cursor fde = pp_view_cursor(&index->frames, fde_avma);

	if (fde.left < sizeof(head))
		return (struct pp_rule){ 0 };
	__builtin_memcpy(&head, pp_cursor_take(&fde, sizeof(head)).data, sizeof(head));
	uint64_t distance = avma - (fde_avma + offsetof(__typeof__(head), start) + head.start);
	uint64_t cie_avma = fde_avma + sizeof(head.length) - head.cie_distance;
	struct pp_cursor program =
		pp_cursor_split(&fde, head.length - (sizeof(head) - sizeof(head.length)));

	pp_cursor_take(&program, short_number(&program)); /* augmentation data */
	if (head.length > MAX_FDE_BYTES || head.size > INT32_MAX || distance >= head.size ||
	    (distance + 1 == head.size && !is_exact) ||
	    !pp_cie_is_plain(pp_view_cursor(&index->frames, cie_avma), &factors))
		return (struct pp_rule){ 0 };
	return run(program, factors, distance, avma + !is_exact);
}
