/* Whether lr is current, in code like V8's built-in functions. */
#include <glib.h>

#include "tests/unit/support/assembled.h"
#include "tests/unit/support/testing.h"
#include "unwind/arch.h"

/* Code and stack share one view. Each stack word holds a value of its own. */
enum { BASE = 0x70000000, SP = BASE + 64, FP = SP + 64, IN_LR = 0x1000, ON_STACK = 0x2000 };
enum { CODE_BYTES = 32 };

#define CASES(CASE)                                                                                \
	CASE("add sp, sp, x1, lsl 3; ret", RETURN, IN_LR)                                          \
	CASE("ldr x17, [x21, x1, lsl 3]; br x17", JUMP, IN_LR)                                     \
	CASE("stp x29, x30, [sp, -16]!; mov x29, sp", PROLOGUE, IN_LR)                             \
	CASE("add x29, sp, 16", PROLOGUE, IN_LR)                                                   \
	CASE("cbz x0, 1f; bl .; brk 0; 1: ret", RETURN, IN_LR)                                     \
	/* Around a write barrier, lr alone is saved. */                                           \
	CASE("stp xzr, x30, [sp, -16]!; bl .; ldp xzr, x30, [sp], 16; br x17", JUMP, IN_LR)        \
	CASE("bl .; ldp x1, x30, [sp], 16; ret", RETURN, ON_STACK + 1)                             \
	CASE("bl .; br x17", OWN_FRAME, 0)                                                         \
	CASE("bl .; stp x29, x30, [sp, -16]!; mov x29, sp", OWN_FRAME, 0)                          \
	CASE("mov sp, x29", OWN_FRAME, 0)                                                          \
	CASE("ldr x29, [x29]; ret", OWN_FRAME, 0)                                                  \
	CASE("add sp, sp, 64; ldp x29, x30, [sp], 16; ret", OWN_FRAME, 0)                          \
	CASE("ldp x29, x30, [sp], 16; ret", NOTHING, 0)                                            \
	/* A switch, and a loop without end. */                                                    \
	CASE("adr x16, .; add x16, x16, x1, lsl 2; br x16", NOTHING, 0)                            \
	CASE("b .", NOTHING, 0)

#define AS_CODE(text, finding, address) text "; .balign 32, 0;"
#define AS_ANSWER(text, finding, address) { PP_TRACED_##finding, address, 0 },

PP_ASSEMBLE(codes, CASES(AS_CODE));
static const struct pp_traced_return answers[] = { CASES(AS_ANSWER) };

static struct pp_traced_return trace(const void *bytes)
{
	uint64_t words[32] = { 0 };
	const struct pp_target target = { .stack = { (uint8_t *)words, BASE, sizeof(words) } };
	struct pp_memory memory = { .target = &target };
	struct pp_regs regs = { .known = PP_REGS_ALL };

	memcpy(words, bytes, CODE_BYTES);
	for (size_t i = (SP - BASE) / 8; i < G_N_ELEMENTS(words); i++)
		words[i] = ON_STACK + i - (SP - BASE) / 8;
	regs.value[PP_REG_PC] = BASE;
	regs.value[PP_REG_SP] = SP;
	regs.value[PP_REG_FP] = FP;
	regs.value[PP_REG_LR] = IN_LR;
	return pp_trace_return(&(struct pp_code_reader){ .memory = &memory }, &regs, false);
}

START_TEST(the_return_address_is_followed)
{
	struct pp_traced_return traced = trace(codes + CODE_BYTES * _i);

	ck_assert_int_eq(traced.finding, answers[_i].finding);
	ck_assert_uint_eq(traced.address, answers[_i].address);
}
END_TEST

START_TEST(any_code_is_traced_to_an_end)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	unsigned found = 0;

	for (int round = 0; round < 20000; round++) {
		uint32_t words[CODE_BYTES / 4];

		for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
			memcpy(&words[i],
			       codes + 4 * (g_rand_int(random) % ((codes_end - codes) / 4)), 4);
			words[i] = words[i] ?: g_rand_int(random);
		}
		struct pp_traced_return traced = trace(words);

		ck_assert(traced.address == 0 || traced.finding > PP_TRACED_OWN_FRAME);
		found += traced.address != 0;
	}
	ck_assert_uint_gt(found, 0);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, the_return_address_is_followed, 0, G_N_ELEMENTS(answers));
	tcase_add_test(tests, any_code_is_traced_to_an_end);
}
