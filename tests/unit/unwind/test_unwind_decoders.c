/* The decoders of CFI programs, expressions and instructions: known answers, and random bytes. */
#include <glib.h>
#include <string.h>

#include "tests/unit/support/made_process.h"
#include "tests/unit/support/testing.h"
#include "unwind/arch.h"
#include "unwind/dwarf/cfi.h"
#include "unwind/dwarf/expression.h"

#define FAILS UINT64_C(0xbad)

static const struct {
	struct pp_bytes program;
	uint64_t value;
} expressions[] = {
	{ PP_BYTES("\x77\x08"), 0x1008 },				 /* breg7 8 */
	{ PP_BYTES("\x92\x07\x78"), 0xff8 },				 /* bregx 7 -8 */
	{ PP_BYTES("\x77\x00\x06"), 0x1122334455667788 },		 /* deref */
	{ PP_BYTES("\x77\x00\x94\x02"), 0x7788 },			 /* deref_size */
	{ PP_BYTES("\x09\xff"), UINT64_MAX },				 /* const1s */
	{ PP_BYTES("\x0a\xff\xff"), 0xffff },				 /* const2u */
	{ PP_BYTES("\x37\x32\x1c"), 5 },				 /* minus */
	{ PP_BYTES("\x11\x79\x32\x1b"), -3 },				 /* div is signed */
	{ PP_BYTES("\x31\x08\x3f\x24\x09\xff\x1b"), UINT64_C(1) << 63 }, /* and must not trap */
	{ PP_BYTES("\x09\xf0\x32\x26"), -4 },				 /* shra */
	{ PP_BYTES("\x31\x08\x40\x24"), 0 },				 /* shl by 64 */
	{ PP_BYTES("\x09\xff\x30\x2d"), 1 },				 /* lt is signed */
	{ PP_BYTES("\x31\x32\x33\x17\x1c\x24"), 0 },			 /* rot: 3 << (1 - 2) */
	{ PP_BYTES("\x31\x32\x33\x17\x13\x13"), 3 },			 /* rot, drop, drop */
	{ PP_BYTES("\x31\x32\x33\x15\x02"), 1 },			 /* pick */
	{ PP_BYTES("\x35\x31\x28\x01\x00\x36"), 5 },			 /* bra, taken */
	{ PP_BYTES("\x35\x30\x28\x01\x00\x36"), 6 },			 /* bra, not taken */
	{ PP_BYTES(""), FAILS },
	{ PP_BYTES("\x22"), FAILS },		 /* too few operands */
	{ PP_BYTES("\x31\x30\x1b"), FAILS },	 /* division by zero */
	{ PP_BYTES("\x30\x2f\xfd\xff"), FAILS }, /* an endless loop */
	{ PP_BYTES("\x30\x2f\xfc\xff"), FAILS }, /* one that pushes */
	{ PP_BYTES("\x30\x2f\xf0\xff"), FAILS }, /* a jump out of the program */
	{ PP_BYTES("\x73\x00"), FAILS },	 /* an unknown register */
	{ PP_BYTES("\x77\x01\x06"), FAILS },	 /* unreadable memory */
};

static uint64_t evaluate(struct pp_bytes program)
{
	const uint64_t word = 0x1122334455667788;
	const struct pp_target target = { .stack = { (const void *)&word, 0x1000, 8 } };
	struct pp_memory memory = { .target = &target };
	struct pp_regs regs;
	struct pp_evaluation evaluation = { &memory, &regs, false };
	uint64_t value;

	pp_regs_from_wait(&regs, 0x1000, 0x2000);
	pp_regs_set(&regs, 7, 0x1000);
	return pp_expression_evaluate(&evaluation, pp_cursor_over(program.data, program.size), NULL,
				      &value)
		       ? value
		       : FAILS;
}

START_TEST(expressions_give_what_dwarf_says)
{
	for (size_t i = 0; i < G_N_ELEMENTS(expressions); i++)
		ck_assert_msg(evaluate(expressions[i].program) == expressions[i].value, "row %zu",
			      i);
}
END_TEST

static bool row_of(struct pp_bytes program, uint64_t offset, struct pp_cfi_row *row_ret)
{
	const struct pp_fde fde = {
		.end_avma = UINT64_MAX,
		.frames = { program.data, 0, program.size },
		.initial_program = pp_cursor_over("\x0c\x07\x08\x90\x01", 5),
		.program = pp_cursor_over(program.data, program.size),
		.code_alignment = 1,
		.data_alignment = -8,
	};

	return pp_cfi_row(&fde, offset, row_ret);
}

/* The instructions that the system's libraries make little use of. */
static const struct {
	struct pp_bytes program;
	uint64_t offset;
	int32_t cfa_offset; /* 0 if the program is damaged */
	uint8_t how;	    /* of register 6 */
	int32_t operand;
} rows[] = {
	{ PP_BYTES("\x04\x00\x00\x01\x00\x0e\x20"), 0xffff, 8, PP_CFI_SAME, 0 },
	{ PP_BYTES("\x04\x00\x00\x01\x00\x0e\x20"), 0x10000, 32, PP_CFI_SAME, 0 },
	{ PP_BYTES("\x01\x09\0\0\0\0\0\0\0\x0e\x20"), 8, 8, PP_CFI_SAME, 0 },
	{ PP_BYTES("\x12\x07\x7e\x11\x06\x7f"), 0, 16, PP_CFI_AT_OFFSET, 8 },
	{ PP_BYTES("\x13\x7d\x2f\x06\x02"), 0, 24, PP_CFI_AT_OFFSET, 16 },
	{ PP_BYTES("\x14\x06\x02"), 0, 8, PP_CFI_IS_OFFSET, -16 },
	{ PP_BYTES("\x09\x06\x0c"), 0, 8, PP_CFI_IN_REGISTER, 12 },
	{ PP_BYTES("\x05\x06\x02\x06\x06"), 0, 8, PP_CFI_SAME, 0 },
	{ PP_BYTES("\x86\x02\x0a\x0e\x20\xc6\x0b"), 0, 8, PP_CFI_AT_OFFSET, -16 },
	{ PP_BYTES("\x05\x20\x02\x2e\x10"), 0, 8, PP_CFI_SAME, 0 },
	{ PP_BYTES("\x0b"), 0, 0, 0, 0 },
	{ PP_BYTES("\x0a\x0a\x0a\x0a\x0a\x0a\x0a\x0a\x0a"), 0, 0, 0, 0 },
	{ PP_BYTES("\x0e\x80"), 0, 0, 0, 0 },
	{ PP_BYTES("\x0e\x80\x80\x80\x80\x10"), 0, 0, 0, 0 },
	{ PP_BYTES("\x0d\x30"), 0, 0, 0, 0 },
	{ PP_BYTES("\x0f\x09\x30"), 0, 0, 0, 0 },
};

START_TEST(rare_and_damaged_programs_give_what_dwarf_says)
{
	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		struct pp_cfi_row row;
		bool is_read = row_of(rows[i].program, rows[i].offset, &row);

		ck_assert_msg(is_read ? row.cfa_offset == rows[i].cfa_offset &&
						row.how[6] == rows[i].how &&
						row.operand[6] == rows[i].operand
				      : rows[i].cfa_offset == 0,
			      "row %zu", i);
	}
}
END_TEST

static bool is_valid(const struct pp_cfi_row *row)
{
	for (unsigned reg = 0; reg < PP_REG_COUNT; reg++) {
		if (row->how[reg] > PP_CFI_IS_EXPRESSION)
			return false;
	}
	return row->cfa_register < PP_REG_COUNT || row->cfa_register == PP_CFA_EXPRESSION;
}

/* An instruction needs all of its bytes, and no others. */
static bool is_self_contained(const uint8_t *bytes, const struct pp_instruction *whole)
{
	struct pp_instruction again;

	return whole->length <= PP_INSTRUCTION_MAX_BYTES &&
	       !pp_instruction_decode(pp_cursor_over(bytes, whole->length - 1), 0, &again) &&
	       pp_instruction_decode(pp_cursor_over(bytes, whole->length), 0, &again) &&
	       again.effect == whole->effect && again.destination_avma == whole->destination_avma;
}

/* Each input has a heap block of its own size, so that a sanitizer sees a read past it. */
START_TEST(random_bytes_give_a_valid_answer_or_none)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	unsigned values = 0, good_rows = 0, instructions = 0;

	for (unsigned round = 0; round < 50000; round++) {
		size_t size = 1 + round % 18;
		g_autofree uint8_t *bytes = g_malloc(size);
		struct pp_instruction instruction;
		struct pp_cfi_row row;

		for (size_t i = 0; i < size; i++)
			bytes[i] = g_rand_int(random) % (round % 5 < 2 ? 0x50 : 0x100);
		values += evaluate((struct pp_bytes){ bytes, size }) != FAILS;
		if (row_of((struct pp_bytes){ bytes, size }, round % 64, &row)) {
			good_rows++;
			if (!is_valid(&row))
				ck_abort_msg("row in round %u", round);
		}
		if (pp_instruction_decode(pp_cursor_over(bytes, size), 0, &instruction)) {
			instructions++;
			if (!is_self_contained(bytes, &instruction))
				ck_abort_msg("instruction in round %u", round);
		}
	}
	ck_assert_uint_gt(MIN(values, MIN(good_rows, instructions)), 500);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_test(tests, expressions_give_what_dwarf_says);
	tcase_add_test(tests, rare_and_damaged_programs_give_what_dwarf_says);
	tcase_add_loop_test(tests, random_bytes_give_a_valid_answer_or_none, 0, 3);
}
