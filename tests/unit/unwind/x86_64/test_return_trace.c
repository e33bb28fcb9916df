/* Code that carries its return address about, as V8's built-in functions do. */
#include <glib.h>

#include "tests/unit/support/made_process.h"
#include "tests/unit/support/testing.h"

/* Code and stack share one view. Each register and stack word holds a value of its own. */
enum { BASE = 0x70000000, SP = BASE + 64, FP = SP + 64, IN_REG = 0x1000, ON_STACK = 0x2000 };
enum { RCX = 2, R10 = 10, R11 };

static const struct {
	struct pp_bytes code;
	enum pp_trace_finding finding;
	uint64_t address;
	bool passes_prologue;
} cases[] = {
	// pop %r10; lea (%rsp,%rdi,8),%rsp; push %r10; ret
	{ PP_BYTES("\x41\x5a\x48\x8d\x24\xfc\x41\x52\xc3"), PP_TRACED_RETURN, ON_STACK, false },
	{ PP_BYTES("\x48\x8d\x24\xfc\x41\x52\xc3"), PP_TRACED_RETURN, IN_REG + R10, false },
	// A loop that pushes arguments; push %rcx; jmp *%rax
	{ PP_BYTES("\xff\x33\x7c\xfc\x51\xff\xe0"), PP_TRACED_JUMP, IN_REG + RCX, false },
	// push 8(%rsp); mov %rbx,8(%rsp); ret
	{ PP_BYTES("\xff\x74\x24\x08\x48\x89\x5c\x24\x08\xc3"), PP_TRACED_RETURN, ON_STACK + 1,
	  false },
	// mov (%rsp),%rdx; add $16,%rsp; mov %rdx,%rsi; mov %rsi,(%rsp); ret
	{ PP_BYTES("\x48\x8b\x14\x24\x48\x83\xc4\x10\x48\x89\xd6\x48\x89\x34\x24\xc3"),
	  PP_TRACED_RETURN, ON_STACK, false },
	// mov %rsp,%rbp, after the push
	{ PP_BYTES("\x48\x89\xe5"), PP_TRACED_PROLOGUE, ON_STACK + 1, false },
	// push %rbp; mov %rsp,%rbp; push %r11; ret
	{ PP_BYTES("\x55\x48\x89\xe5\x41\x53\xc3"), PP_TRACED_PROLOGUE, ON_STACK, false },
	{ PP_BYTES("\x55\x48\x89\xe5\x41\x53\xc3"), PP_TRACED_RETURN, IN_REG + R11, true },
	// je past a call; ret
	{ PP_BYTES("\x74\x02\xff\xd0\xc3"), PP_TRACED_RETURN, ON_STACK, false },
	// je past a call; jmp *%rax, which may be a switch
	{ PP_BYTES("\x74\x02\xff\xd0\xff\xe0"), PP_TRACED_OWN_FRAME, 0, false },
	// leave; mov %rbp,%rsp; mov (%rbp),%rbp; and pop %rbp with sp at fp, and elsewhere
	{ PP_BYTES("\xc9"), PP_TRACED_OWN_FRAME, 0, false },
	{ PP_BYTES("\x48\x89\xec"), PP_TRACED_OWN_FRAME, 0, false },
	{ PP_BYTES("\x48\x8b\x6d\x00\xc3"), PP_TRACED_OWN_FRAME, 0, false },
	{ PP_BYTES("\x48\x83\xc4\x40\x5d\xc3"), PP_TRACED_OWN_FRAME, 0, false },
	{ PP_BYTES("\x5d\xc3"), PP_TRACED_NOTHING, 0, false },
	// A loop without end
	{ PP_BYTES("\xeb\xfe"), PP_TRACED_NOTHING, 0, false },
};

static struct pp_traced_return trace(struct pp_bytes bytes, bool passes_prologue)
{
	uint64_t words[32] = { 0 };
	const struct pp_target target = { .stack = { (uint8_t *)words, BASE, sizeof(words) } };
	struct pp_memory memory = { .target = &target };
	struct pp_regs regs = { 0 };

	memcpy(words, bytes.data, bytes.size);
	for (unsigned i = 0; i < 16; i++) {
		words[(SP - BASE) / 8 + i] = ON_STACK + i;
		pp_regs_set(&regs, i, IN_REG + i);
	}
	pp_regs_set(&regs, PP_REG_PC, BASE);
	pp_regs_set(&regs, PP_REG_SP, SP);
	pp_regs_set(&regs, PP_REG_FP, FP);
	return pp_trace_return(&(struct pp_code_reader){ .memory = &memory }, &regs,
			       passes_prologue);
}

START_TEST(the_return_address_is_found_wherever_it_is_carried)
{
	struct pp_traced_return traced = trace(cases[_i].code, cases[_i].passes_prologue);

	ck_assert_int_eq(traced.finding, cases[_i].finding);
	ck_assert_uint_eq(traced.address, cases[_i].address);
}
END_TEST

START_TEST(any_bytes_give_an_address_only_with_a_finding_for_it)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	unsigned found = 0;

	for (int round = 0; round < 20000; round++) {
		uint32_t code[16];

		for (size_t i = 0; i < G_N_ELEMENTS(code); i++)
			code[i] = g_rand_int(random);
		struct pp_traced_return traced =
			trace((struct pp_bytes){ code, sizeof(code) }, round % 2);

		g_assert(traced.address == 0 || traced.finding >= PP_TRACED_RETURN);
		found += traced.address != 0;
	}
	ck_assert_uint_gt(found, 100);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, the_return_address_is_found_wherever_it_is_carried, 0,
			    G_N_ELEMENTS(cases));
	tcase_add_test(tests, any_bytes_give_an_address_only_with_a_finding_for_it);
}
