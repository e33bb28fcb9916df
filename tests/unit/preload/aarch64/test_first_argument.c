/* Finding the first argument of a system call in arm64's code. */
#include <glib.h>

#include "preload/signal_safe/arch/aarch64/first_argument.h"
#include "tests/unit/support/testing.h"

enum { UNKNOWN = 0x7777 };

#define SVC 0xd4000001
#define MOV_X0_X19 0xaa1303e0
#define LDR_W0_X7_12 0xb9400ce0
#define MOV_X8_426 0xd2803548

static _Alignas(4096) struct {
	uint32_t code[1024];
	int32_t data[1024];
} memory;

static const struct {
	uint32_t code[5];
	long value;
} cases[] = {
	{ { MOV_X0_X19, MOV_X8_426, SVC }, -5 },
	{ { 0x2a1303e0 /* mov w0, w19 */, SVC }, 0xfffffffb },
	{ { 0xd2800120 /* mov x0, 9 */, SVC }, 9 },
	{ { 0x910043e0 /* add x0, sp, 16 */, SVC }, 0x5010 },
	{ { 0x93407e60 /* sxtw x0, w19 */, SVC }, -5 },
	{ { LDR_W0_X7_12, 0xb9400522 /* ldr w2, [x9, 4] */, SVC }, 0xfffffffd },
	{ { 0xb9800ce0 /* ldrsw x0, [x7, 12] */, SVC }, -3 },
	{ { MOV_X0_X19, 0xb4000101 /* cbz x1, beyond */, SVC }, -5 },
	/* The source is gone. */
	{ { 0xaa0103e0 /* mov x0, x1 */, 0xaa0203e1 /* mov x1, x2 */, SVC }, UNKNOWN },
	{ { 0xb940cc00 /* ldr w0, [x0, 204] */, SVC }, UNKNOWN },
	{ { LDR_W0_X7_12, 0xb9000d22 /* str w2, [x9, 12] */, SVC }, UNKNOWN },
	{ { MOV_X0_X19, 0xa94153f3 /* ldp x19, x20, [sp, 16] */, SVC }, UNKNOWN },
	{ { 0xb9400e60 /* ldr w0, [x19, 12], which is unreadable */, SVC }, UNKNOWN },
	/* The thread may have come another way. */
	{ { MOV_X0_X19, 0xd65f03c0 /* ret */, SVC }, UNKNOWN },
	{ { MOV_X0_X19, 0x94000040 /* bl */, SVC }, UNKNOWN },
	{ { MOV_X0_X19, MOV_X8_426, SVC, 0x17fffffe /* b to the second */ }, UNKNOWN },
	{ { MOV_X0_X19, MOV_X8_426, SVC, 0x17fffffd /* b to the first */ }, -5 },
	/* The page before is unreadable. */
	{ { MOV_X8_426, SVC }, UNKNOWN },
};

static bool is_readable(uint64_t avma)
{
	return avma - (uintptr_t)&memory < sizeof(memory);
}

static long first_argument(size_t call_index)
{
	mcontext_t state = { .regs = { [7] = (uintptr_t)memory.data, [19] = -5 },
			     .sp = 0x5000,
			     .pc = (uintptr_t)&memory.code[call_index + 1] };
	long value = UNKNOWN;

	memory.data[3] = -3;
	ck_assert(pp_first_argument(&state, is_readable, &value) || value == UNKNOWN);
	return value;
}

START_TEST(the_value_is_found_only_where_the_code_proves_it)
{
	size_t call_index = 0;

	memcpy(memory.code, cases[_i].code, sizeof(cases[_i].code));
	while (memory.code[call_index] != SVC)
		call_index++;
	ck_assert_int_eq(first_argument(call_index), cases[_i].value);
}
END_TEST

START_TEST(no_instruction_of_another_register_changes_the_value)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	unsigned found = 0;

	for (int i = 0; i < 5000; i++) {
		memory.code[0] = 0xd2800120; /* mov x0, 9 */
		memory.code[1] = g_rand_int(random) | 1;
		memory.code[2] = SVC;
		long value = first_argument(2);

		ck_assert(value == 9 || value == UNKNOWN);
		found += value == 9;
	}
	ck_assert_uint_gt(found, 1000);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, the_value_is_found_only_where_the_code_proves_it, 0,
			    G_N_ELEMENTS(cases));
	tcase_add_test(tests, no_instruction_of_another_register_changes_the_value);
}
