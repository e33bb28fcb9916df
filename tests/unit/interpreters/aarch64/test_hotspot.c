/* The steps through HotSpot's code, at each instruction that builds or drops a frame. */
#include <glib.h>

#include "interpreters/hotspot/arch.h"
#include "tests/unit/support/assembled.h"
#include "tests/unit/support/made_jvm.h"
#include "tests/unit/support/testing.h"

/* The caller has two calls. Every word of the stack that is not in use returns to the other. */
enum { RETURN = PP_JVM_CALLER + 24, STALE = PP_JVM_CALLER + 28, CALLER_SP = PP_JVM_STACK + 0x200 };
enum { OUTERMOST = PP_JVM_METHOD + 0x98 };

/* Each goes from a call to a return, or to a jump that passes the call on. */

PP_ASSEMBLE(method,
	    "sub sp, sp, 48; stp x29, x30, [sp, 32]; nop;"
	    "mov x29, 5; bl .; stp x8, x12, [sp, -16]!; blr x8; ldp x8, x12, [sp], 16;"
	    "ldp x29, x30, [sp, 32]; add sp, sp, 48; cmp sp, x8; b.hi 1f; ret; 1: b 1b + 0x400");

PP_ASSEMBLE(large_method, "stp x29, x30, [sp, -16]!; sub sp, sp, 32; nop; bl .;"
			  "add sp, sp, 32; ldp x29, x30, [sp], 16;"
			  "mov x8, 0x440; movk x8, 1, lsl 16; br x8");

PP_ASSEMBLE(adapter, "stp x29, x30, [sp, -16]!; mov x29, sp; orr x8, xzr, -32; sub sp, sp, 32;"
		     "st1 {v4.1d-v7.1d}, [sp], x8; blr x9; ld1 {v4.1d-v7.1d}, [sp], 32;"
		     "mov sp, x29; ldp x29, x30, [sp], 16;"
		     "mov x19, sp; sub sp, sp, 32; str x1, [sp, 8]; ldr x8, [x12, 56]; br x8");

#define BUILD_FRAME                                                                                \
	"mov x19, sp; sub x8, sp, 24; and sp, x8, -16; stp x8, x22, [sp, -96]!;"                   \
	"stp x29, x30, [sp, 80]; add x29, sp, 80; stp xzr, x19, [sp, 64]; sub sp, sp, 32;"
#define DROP_FRAME "ldur x9, [x29, -8]; mov sp, x29; ldp x29, x30, [sp], 16; and sp, x9, -16;"

/* It has a collector's barrier, with a record of its own. */
PP_ASSEMBLE(interpreted, BUILD_FRAME "bl .; stp x29, x30, [sp, -16]!; mov x29, sp; blr x8;"
				     "mov sp, x29; ldp x29, x30, [sp], 16;" DROP_FRAME "ret");

PP_ASSEMBLE(throwing, BUILD_FRAME DROP_FRAME "stp x0, x30, [sp, -16]!; blr x8; mov x1, x0;"
					     "ldp x0, x30, [sp], 16; mov x3, x30; br x1");

PP_ASSEMBLE(replaced, BUILD_FRAME DROP_FRAME "ldr x8, [x19, 8]; br x8");

PP_ASSEMBLE(routine, "stp x29, x30, [sp, -16]!; mov x29, sp; stp x19, x20, [sp, -32]!;"
		     "1: subs x2, x2, 1; b.ne 1b; bl .; ldp x19, x20, [sp], 32;"
		     "mov sp, x29; ldp x29, x30, [sp], 16; ret");

PP_ASSEMBLE(exception_blob,
	    "stp x29, x30, [sp, -16]!; blr x8; ldp x29, x3, [sp], 16; mov x8, x0; br x8");

static const struct {
	const uint8_t *code, *end;
	uint64_t avma;
	unsigned first_checked; /* the instructions before it stand for an adapter */
} pieces[] = {
	{ method, method_end, PP_JVM_METHOD, 0 },
	{ large_method, large_method_end, PP_JVM_METHOD, 0 },
	{ adapter, adapter_end, PP_JVM_ADAPTER, 0 },
	{ interpreted, interpreted_end, PP_JVM_INTERPRETER, 1 },
	{ throwing, throwing_end, PP_JVM_INTERPRETER, 1 },
	{ replaced, replaced_end, PP_JVM_INTERPRETER, 1 },
	{ routine, routine_end, PP_JVM_STUB, 0 },
	{ exception_blob, exception_blob_end, PP_JVM_STUB, 0 },
};

static void put_word(uint64_t avma, uint64_t word)
{
	pp_made_jvm_put(avma, &word, sizeof(word));
}

static struct pp_regs call(uint64_t avma, const uint8_t *code, const uint8_t *end)
{
	const uint32_t bl = 0x94000000;
	struct pp_regs regs = { .known = PP_REGS_ALL };

	pp_made_jvm_reset();
	pp_made_jvm_put(avma, code, end - code);
	pp_made_jvm_put(RETURN - 4, (uint32_t[]){ bl, bl }, 8);
	pp_made_jvm_put(OUTERMOST - 4, &bl, sizeof(bl));
	for (uint64_t slot = PP_JVM_STACK; slot < CALLER_SP + 24; slot += 8)
		put_word(slot, STALE);
	put_word(CALLER_SP + 24, OUTERMOST);
	regs.value[PP_REG_PC] = avma;
	regs.value[PP_REG_SP] = CALLER_SP;
	regs.value[PP_REG_FP] = PP_JVM_STACK + 0x100;
	regs.value[PP_REG_LR] = RETURN;
	return regs;
}

/* Run an instruction for good. What a call overwrites gets the stale return address. */
static bool advance(struct pp_regs *regs)
{
	struct pp_instruction instruction;
	struct pp_dry_run run;

	pp_dry_run_begin(&run, pp_made_jvm_reading().memory, regs);
	ck_assert(pp_dry_run_step(&run, &instruction));
	for (unsigned i = 0; i < run.state.store_count; i++)
		put_word(run.state.stores[i].avma, run.state.stores[i].value);
	for (unsigned reg = 0; reg < PP_REG_COUNT; reg++)
		pp_regs_set(regs, reg, pp_regs_has(&run.regs, reg) ? run.regs.value[reg] : STALE);
	return instruction.effect != PP_DOES_RETURN && instruction.effect != PP_DOES_JUMP;
}

START_TEST(the_caller_is_found_at_each_instruction_among_stale_return_addresses)
{
	g_autofree struct pp_walk *walk = g_malloc0(pp_walk_size());
	struct pp_regs regs = call(pieces[_i].avma, pieces[_i].code, pieces[_i].end);
	unsigned count = 0;

	do {
		if (count++ < pieces[_i].first_checked)
			continue;
		pp_made_jvm_unwind(&regs, walk);
		ck_assert_msg(walk->depth == 3 && walk->frames[0] == OUTERMOST - 1 &&
				      walk->frames[1] == RETURN - 1,
			      "%u frames at instruction %u", walk->depth, count - 1);
	} while (advance(&regs));
	ck_assert_uint_ge(count, (pieces[_i].end - pieces[_i].code) / 4 - 1);
}
END_TEST

PP_ASSEMBLE(lost, "add sp, sp, w1, uxtw; ret");
PP_ASSEMBLE(forgetful, "bl .; ret");

START_TEST(a_stub_that_cannot_be_followed_cuts_the_stack)
{
	g_autofree struct pp_walk *walk = g_malloc0(pp_walk_size());
	struct pp_regs regs = _i ? call(PP_JVM_STUB, lost, lost_end)
				 : call(PP_JVM_STUB, forgetful, forgetful_end);

	pp_made_jvm_unwind(&regs, walk);
	ck_assert_uint_eq(walk->depth, 1);
	ck_assert_int_eq(walk->stop, PP_STOP_NO_RULE);
}
END_TEST

/* The first variable is named through the GOT, whose slot is on the made stack. */
PP_ASSEMBLE(tests_flags, ".inst 0x90000000; ldr x0, [x0, 0xc08]; ldrb w0, [x0];" /* adrp x0, . */
			 ".inst 0x90000001; ldrb w1, [x1, 9]; ldrb w1, [x1]; ldrb w0, [x19]");

START_TEST(the_flags_that_a_function_tests_are_listed)
{
	struct pp_extent function = { PP_JVM_STUB, tests_flags_end - tests_flags };
	uint64_t avmas[4];

	call(PP_JVM_STUB, tests_flags, tests_flags_end);
	ck_assert_uint_eq(
		pp_hotspot_list_variables(pp_made_jvm_reading().memory, function, avmas, 4), 2);
	ck_assert_mem_eq(avmas, ((uint64_t[]){ STALE, PP_JVM_BASE + 9 }), 2 * sizeof(*avmas));
}
END_TEST

START_TEST(any_mixture_of_that_code_is_walked_and_read_to_an_end)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	enum { CODE = 1 + PP_REG_COUNT + 2 * 72, BLOBS = 6, WORDS = 15 };
	unsigned found = 0;

	for (int round = 0; round < 300; round++) {
		uint8_t input[CODE + 4 * BLOBS * WORDS];

		for (size_t i = 0; i < sizeof(input); i++)
			input[i] = g_rand_int(random);
		/* The input has a byte of each blob in turn. */
		for (size_t i = 0; round % 2 && i < BLOBS * WORDS; i++) {
			size_t piece = g_rand_int_range(random, 0, G_N_ELEMENTS(pieces));
			size_t word =
				g_rand_int(random) % ((pieces[piece].end - pieces[piece].code) / 4);

			for (size_t byte = 0; byte < 4; byte++)
				input[CODE + (i / BLOBS * 4 + byte) * BLOBS + i % BLOBS] =
					pieces[piece].code[4 * word + byte];
		}
		/* So that sp and fp are on the stack, and the pc is in code. */
		input[1 + PP_REG_SP] = 0xc0;
		input[1 + PP_REG_FP] |= 0xc0;
		input[1 + PP_REG_PC] = 0x40 | input[1 + PP_REG_PC] % 64;
		found += pp_made_jvm_read_garbage((struct pp_bytes){ input, sizeof(input) });
	}
	ck_assert_uint_gt(found, 0);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests,
			    the_caller_is_found_at_each_instruction_among_stale_return_addresses, 0,
			    G_N_ELEMENTS(pieces));
	tcase_add_loop_test(tests, a_stub_that_cannot_be_followed_cuts_the_stack, 0, 2);
	tcase_add_test(tests, the_flags_that_a_function_tests_are_listed);
	tcase_add_loop_test(tests, any_mixture_of_that_code_is_walked_and_read_to_an_end, 0, 4);
}
