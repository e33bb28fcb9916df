/*
 * The unwinder on the system's own libraries: every row of their tables against libdw, and what is
 * read from their code against their tables.
 */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <glib.h>
#include <unistd.h>

#include "tests/unit/support/live_stack.h"
#include "tests/unit/support/system_library.h"
#include "tests/unit/support/testing.h"
#include "unwind/dwarf/cfi.h"
#include "unwind/dwarf/quick_rule.h"
#include "unwind/step/table_step.h"

static struct pp_eh_hints *const hints = &pp_live_unwinder.caches.hints;
static unsigned quick_rules;

/*
 * Memory in which every word differs, so that a load from the wrong place shows, and may be code.
 */
static uint64_t word_at(uint64_t avma)
{
	return avma * PP_GOLDEN_RATIO >> 28 << 2;
}

static bool view_words(void *word, uint64_t avma, struct pp_view *view_ret)
{
	*(uint64_t *)word = word_at(avma);
	*view_ret = (struct pp_view){ word, avma, sizeof(uint64_t) };
	return true;
}

static uint64_t combine(uint8_t atom, uint64_t a, uint64_t b)
{
	switch (atom) {
	case DW_OP_and:
		return a & b;
	case DW_OP_ge:
		return (int64_t)a >= (int64_t)b;
	case DW_OP_shl:
		return a << b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_minus:
		return a - b;
	default:
		ck_assert_int_eq(atom, DW_OP_plus);
		return a + b;
	}
}

/* The value of the operations that libdw decoded, which are an address unless they say not. */
static uint64_t evaluate(const Dwarf_Op *op, size_t count, const struct pp_regs *regs, uint64_t cfa,
			 bool is_address)
{
	uint64_t stack[16] = { 0 }, *top = stack;

	for (; count > 0; count--, op++) {
		if (op->atom == DW_OP_regx)
			return regs->value[op->number];
		if (op->atom == DW_OP_stack_value)
			is_address = false;
		else if (op->atom == DW_OP_call_frame_cfa)
			*++top = cfa;
		else if (op->atom == DW_OP_bregx)
			*++top = regs->value[op->number] + op->number2;
		else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
			*++top = regs->value[op->atom - DW_OP_breg0] + op->number;
		else if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
			*++top = op->atom - DW_OP_lit0;
		else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
			*++top = op->number;
		else if (op->atom == DW_OP_plus_uconst)
			*top += op->number;
		else if (op->atom == DW_OP_deref)
			*top = word_at(*top);
		else if (top--, op->atom != DW_OP_drop)
			*top = combine(op->atom, top[0], top[1]);
	}
	return is_address ? word_at(*top) : *top;
}

/* The caller's registers by libdw. Those that the row does not restore are left out. */
static struct pp_regs caller_by_libdw(Dwarf_Frame *frame, const struct pp_regs *regs, int column)
{
	struct pp_regs caller = { 0 };
	Dwarf_Op room[3], *ops;
	size_t count;

	dwarf_frame_cfa(frame, &ops, &count);
	uint64_t cfa = evaluate(ops, count, regs, 0, false);

	pp_regs_set(&caller, PP_REG_SP, cfa);
	for (int reg = 0; reg < PP_REG_COUNT; reg++) {
		if (dwarf_frame_register(frame, reg, room, &ops, &count) != 0)
			continue;
		if (count > 0)
			pp_regs_set(&caller, reg == column ? PP_REG_PC : reg,
				    evaluate(ops, count, regs, cfa, true));
		else if (reg == column && !ops) /* it has the same value */
			pp_regs_set(&caller, PP_REG_PC, regs->value[reg]);
	}
	return caller;
}

/* The rule, also as the cache keeps it, must lead to the same caller. */
static void check_compact_rule(struct pp_rule rule, struct pp_memory *memory,
			       const struct pp_regs *regs, const struct pp_regs *want)
{
	uint64_t avma = regs->value[PP_REG_PC], packed;
	struct pp_unwind_frame frame = pp_unwind_frame_at(avma, true, regs), caller;
	enum pp_stop stop;

	PP_EXPECT(rule.kind == PP_RULE_SP || rule.kind == PP_RULE_FP, avma);
	if (pp_rule_pack(rule, &packed))
		rule = pp_rule_unpack(packed);
	else
		PP_EXPECT(rule.cfa_offset >= 4096, avma);
	PP_EXPECT(pp_rule_apply(rule, rule.kind == PP_RULE_FP, memory, &frame, &caller, &stop) ==
			  PP_STEP_MADE,
		  avma);
	PP_EXPECT(caller.sp == want->value[PP_REG_SP], avma);
	PP_EXPECT(caller.avma + 1 == want->value[PP_REG_PC], avma);
	PP_EXPECT(caller.fp == want->value[PP_REG_FP], avma);
}

static void check_row(Dwarf_Frame *frame, uint64_t avma)
{
	uint64_t word;
	const struct pp_target target = { .view = view_words, .context = &word };
	struct pp_memory memory = { .target = &target };
	struct pp_regs regs = { .known = PP_REGS_ALL };
	struct pp_cfi_row row;
	struct pp_fde fde;
	enum pp_stop stop;
	bool is_signal_frame;

	for (int reg = 0; reg < PP_REG_COUNT; reg++)
		regs.value[reg] = reg == PP_REG_PC ? avma : word_at(reg + 1);
	/* fp lies above sp, as on a stack. */
	regs.value[PP_REG_FP] = regs.value[PP_REG_SP] + 4096;
	int column = dwarf_frame_info(frame, NULL, NULL, &is_signal_frame);
	struct pp_regs want = caller_by_libdw(frame, &regs, column), got = regs;

	PP_EXPECT(pp_eh_index_find(&pp_library.object.index, hints, avma, &fde) == PP_FDE_FOUND,
		  avma);
	PP_EXPECT(pp_cfi_row(&fde, avma, &row) && fde.is_signal_frame == is_signal_frame, avma);
	struct pp_rule rule = pp_table_rule(&fde, avma);
	struct pp_rule quick = pp_quick_rule(&pp_library.object.index, hints, avma, true);

	quick_rules += quick.kind != PP_RULE_NONE;
	PP_EXPECT((rule.kind == PP_RULE_ROOT) == !pp_regs_has(&want, PP_REG_PC), avma);
	if (rule.kind == PP_RULE_ROOT) {
		PP_EXPECT(quick.kind == PP_RULE_NONE, avma);
		return;
	}
	PP_EXPECT(pp_cfi_apply(&fde, &row, &memory, &got, &stop), avma);
	PP_EXPECT((got.known & want.known) == want.known, avma);
	/*
	 * The table of arm64's _dl_runtime_resolve is wrong. test_unwind_live.c steps through it.
	 */
	if (PP_HAS_LINK_REGISTER && row.how[column] == PP_CFI_AT_OFFSET && row.operand[column] == 8)
		want.value[PP_REG_SP] += 16;
	for (int reg = 0; reg < PP_REG_COUNT; reg++) {
		if (pp_regs_has(&got, reg))
			PP_EXPECT(got.value[reg] ==
					  (pp_regs_has(&want, reg) ? want : regs).value[reg],
				  avma);
	}
	if (quick.kind != PP_RULE_NONE)
		check_compact_rule(quick, &memory, &regs, &got);
	if (rule.kind != PP_RULE_CFI_ROW)
		check_compact_rule(rule, &memory, &regs, &got);
}

static void check_all_rows(unsigned least_rows)
{
	elf_version(EV_CURRENT);
	int fd = open(pp_library.map->l_name, O_RDONLY);
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	Dwarf_CFI *cfi = dwarf_getcfi_elf(elf);
	uint64_t bias = pp_library.map->l_addr;
	uint64_t end = pp_library_function(pp_library.object.index.count - 1).end_avma + 1;
	unsigned rows = 0;
	struct pp_fde fde;

	for (uint64_t avma = pp_library_function(0).start_avma - 1; avma < end; avma++) {
		Dwarf_Frame *frame;
		Dwarf_Addr row_end;

		if (dwarf_cfi_addrframe(cfi, avma - bias, &frame) != 0) {
			PP_EXPECT(pp_eh_index_find(&pp_library.object.index, hints, avma, &fde) ==
					  PP_FDE_NONE,
				  avma);
			continue;
		}
		dwarf_frame_info(frame, NULL, &row_end, NULL);
		check_row(frame, avma);
		avma = MAX(avma, bias + row_end - 1);
		check_row(frame, avma);
		free(frame);
		rows++;
	}
	ck_assert_uint_gt(rows, least_rows);
	/* Each row was tried twice. */
	ck_assert_uint_gt(quick_rules, 1.95 * rows);
	dwarf_cfi_end(cfi);
	elf_end(elf);
	close(fd);
}

START_TEST(every_row_agrees_with_libdw)
{
	pp_library_open(_i);
	if (_i != PP_LIBRARY_LOADER)
		pp_eh_index_prepare(&pp_library.object.index, hints);
	check_all_rows(_i == PP_LIBRARY_LOADER ? 1000 : 20000);
}
END_TEST

/* Such as libpython3.11.so.1.0, on request. */
START_TEST(every_row_of_another_library_agrees_with_libdw)
{
	ck_assert(pp_library_open_named(g_getenv("PREPROF_TEST_LIBRARY")));
	check_all_rows(1000);
}
END_TEST

struct tally {
	unsigned right, undecided, wrong;
};

/* Rules that count from different registers cannot be compared without running the code. */
static void tally_rule(struct pp_rule got, struct pp_rule want, struct tally *tally)
{
	bool from_sp = got.kind == PP_RULE_CODE_SP;

	if (!from_sp && got.kind != PP_RULE_CODE_FP)
		tally->undecided++;
	else if (want.kind != (from_sp ? PP_RULE_SP : PP_RULE_FP))
		return;
	else if (got.cfa_offset == want.cfa_offset &&
		 (got.fp_slot == want.fp_slot ||
		  (!pp_slot_has_fp(got.fp_slot) &&
		   pp_saved_return_avma(0, got.fp_slot) == pp_saved_return_avma(0, want.fp_slot))))
		tally->right++;
	else
		tally->wrong++;
}

/* A walk still checks the return address that such a rule yields, so a few may be wrong. */
START_TEST(reading_the_code_after_a_call_gives_the_rule_of_the_table)
{
	struct pp_instruction instruction;
	struct tally tally = { 0 };

	pp_library_open(_i);
	for (uint64_t row = 0; row < pp_library.object.index.count; row++) {
		struct pp_fde fde = pp_library_function(row);
		uint64_t pc = fde.start_avma;

		while (pc < fde.end_avma && pp_code_decode(&pp_library.code, pc, &instruction)) {
			pc += instruction.length;
			if (instruction.effect != PP_DOES_CALL)
				continue;
			struct pp_rule rule = pp_emulate_to_return(&pp_library.code, pc, true, 600);

			tally_rule(rule, pp_table_rule(&fde, pc - 1), &tally);
		}
	}
	ck_assert_uint_gt(tally.right, tally.undecided);
	ck_assert_uint_lt(tally.wrong, tally.right / 80);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, every_row_agrees_with_libdw, 0, PP_LIBRARY_COUNT);
	if (g_getenv("PREPROF_TEST_LIBRARY"))
		tcase_add_test(tests, every_row_of_another_library_agrees_with_libdw);
	tcase_add_loop_test(tests, reading_the_code_after_a_call_gives_the_rule_of_the_table, 0,
			    PP_LIBRARY_COUNT);
}
