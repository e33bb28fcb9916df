/* Walks of stacks that are made by hand. */
#include <glib.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/unit/support/made_process.h"
#include "tests/unit/support/testing.h"

#define CALL_RAX "\xff\xd0"	 /* call *%rax */
#define ENTER "\x55\x48\x89\xe5" /* push %rbp; mov %rsp,%rbp */
/* After the push: CFA = rsp + 16, rbp at CFA - 16. After the mov: CFA = rbp + 16. */
#define ENTER_CFI "\x41\x0e\x10\x86\x02\x43\x0d\x06"
#define SUB_24 "\x48\x83\xec\x18" /* sub $24,%rsp */
#define ADD_24 "\x48\x83\xc4\x18" /* add $24,%rsp */
#define ALLOCA "\x48\x29\xc4"	  /* sub %rax,%rsp */
#define LEAVE_RET "\xc9\xc3"
#define SPIN "\xeb\xfe" /* jmp . */

enum {
	ROOT,
	LEAF,
	SIZED,
	FRAMED,
	GROWING,
	SIGNAL,
	DAMAGED,
	BY_RBX,
	BARE,
	BARE_FRAMED,
	LOOPING,
	MAIN,
	ENDLESS,
	OSR
};

static const struct pp_made_function functions[] = {
	[ROOT] = { .code = PP_BYTES(CALL_RAX), PP_BYTES("\x07\x10") },
	[LEAF] = { .code = PP_BYTES("\x90\xc3"), PP_BYTES("") },
	[SIZED] = { .code = PP_BYTES(SUB_24 CALL_RAX ADD_24 "\xc3"), PP_BYTES("\x44\x0e\x20") },
	[FRAMED] = { .code = PP_BYTES(ENTER CALL_RAX LEAVE_RET), PP_BYTES(ENTER_CFI) },
	[GROWING] = { .code = PP_BYTES(ENTER ALLOCA CALL_RAX LEAVE_RET), PP_BYTES(ENTER_CFI) },
	/* The CFA is the word at sp, and the pc the word after it. */
	[SIGNAL] = { .code = PP_BYTES(""),
		     PP_BYTES("\x0f\x03\x77\x00\x06\x10\x10\x02\x77\x08"),
		     true },
	[DAMAGED] = { .code = PP_BYTES(""), PP_BYTES("\x0b") },
	[BY_RBX] = { .code = PP_BYTES(CALL_RAX), PP_BYTES("\x0c\x03\x08") },
	[BARE] = { .code = PP_BYTES(SUB_24 CALL_RAX ADD_24 "\xc3") },
	[BARE_FRAMED] = { .code = PP_BYTES(ENTER CALL_RAX LEAVE_RET) },
	[LOOPING] = { .code = PP_BYTES(SUB_24 CALL_RAX SPIN) },
	/* Calls GROWING, and then LEAF. */
	[MAIN] = { .code = PP_BYTES("\xe8\x3b\xfe\xff\xff\xe8\x76\xfd\xff\xff"),
		   PP_BYTES("\x07\x10") },
	[ENDLESS] = { .code = PP_BYTES(ENTER SUB_24 CALL_RAX SPIN) },
	[OSR] = { .code = PP_BYTES("\x48\x8b\x45\0\x50\x48\x89\xe5" SPIN) },
};

#define AT(function, offset) (PP_MADE_CODE + (function)*PP_MADE_FUNCTION_BYTES + (offset))
#define JIT(function, offset) (AT(function, offset) - PP_MADE_CODE + PP_MADE_JIT)
#define WORD(n) (PP_MADE_STACK + 8 * (n))
#define TO_ROOT AT(ROOT, 2)

enum { UNKNOWN = 1, JUNK = 0x12345678 };

static const struct made_case {
	const char *name;
	uint64_t pc, fp, stack[12];
	enum pp_stop stop;
	uint64_t callers[4]; /* as they are on the stack, innermost first */
	enum pp_unwind_method method;
	bool is_registered;
} cases[] = {
	{ "rules by sp and by fp",
	  AT(LEAF, 0),
	  WORD(6),
	  { AT(SIZED, 6), 0, 0, 0, AT(FRAMED, 6), 0, 0, TO_ROOT },
	  .stop = PP_STOP_ROOT,
	  { AT(SIZED, 6), AT(FRAMED, 6), TO_ROOT } },
	{ "the middle of a prologue",
	  AT(FRAMED, 1),
	  JUNK,
	  { JUNK, TO_ROOT },
	  .stop = PP_STOP_ROOT,
	  { TO_ROOT } },
	{ "a zero return address is no root", AT(LEAF, 0), 0, { 0 }, .stop = PP_STOP_NO_RULE },
	{ "a zero fp is no root", JIT(BARE_FRAMED, 4), 0, { 0 }, .stop = PP_STOP_NO_RULE },
	{ "a return address into nothing", AT(LEAF, 0), 0, { JUNK }, .stop = PP_STOP_NO_RULE },
	{ "a return address into the stack",
	  AT(LEAF, 0),
	  0,
	  { WORD(2), 0xd0ff000000000000 },
	  .stop = PP_STOP_NO_RULE },
	{ "a cycle of records",
	  AT(FRAMED, 4),
	  WORD(0),
	  { WORD(0), AT(FRAMED, 6) },
	  .stop = PP_STOP_NO_ADVANCE,
	  { AT(FRAMED, 6) } },
	{ "a record across the end",
	  AT(FRAMED, 4),
	  WORD(PP_MADE_STACK_WORDS - 1),
	  { 0 },
	  .stop = PP_STOP_OFF_STACK },
	{ "an fp that wraps", AT(FRAMED, 4), UINT64_MAX - 7, { 0 }, .stop = PP_STOP_NO_ADVANCE },
	{ "a damaged table", AT(DAMAGED, 0), WORD(0), { 0, TO_ROOT }, .stop = PP_STOP_BAD_RULE },
	{ "a rule that needs an unknown register",
	  AT(BY_RBX, 0),
	  UNKNOWN,
	  { TO_ROOT },
	  .stop = PP_STOP_BAD_RULE },
	{ "a signal in a function's first instruction",
	  AT(LEAF, 0),
	  0,
	  { AT(SIGNAL, 1), WORD(4), AT(SIZED, 0), 0, TO_ROOT },
	  .stop = PP_STOP_ROOT,
	  { AT(SIGNAL, 1), AT(SIZED, 1), TO_ROOT } },

	{ "no table and no record",
	  AT(LEAF, 0),
	  JUNK,
	  { AT(BARE, 6), 0, 0, 0, TO_ROOT },
	  .stop = PP_STOP_ROOT,
	  { AT(BARE, 6), TO_ROOT } },
	{ "no table, and only tables wanted",
	  AT(LEAF, 0),
	  WORD(3),
	  { AT(BARE, 6), 0, 0, 0, TO_ROOT },
	  .stop = PP_STOP_NO_RULE,
	  { AT(BARE, 6) },
	  PP_UNWIND_DWARF },
	{ "JIT code with no record, under one with",
	  JIT(BARE, 4),
	  WORD(4),
	  { 0, 0, 0, JIT(BARE_FRAMED, 6), 0, TO_ROOT },
	  .stop = PP_STOP_ROOT,
	  { JIT(BARE_FRAMED, 6), TO_ROOT } },
	{ "JIT code that never returns",
	  JIT(LOOPING, 6),
	  WORD(4),
	  { 0, 0, 0, JIT(BARE_FRAMED, 6), 0, TO_ROOT },
	  .stop = PP_STOP_ROOT,
	  { JIT(BARE_FRAMED, 6), TO_ROOT },
	  .is_registered = true },
	{ "JIT code that never returns, between the two halves of its prologue",
	  JIT(ENDLESS, 1),
	  WORD(2),
	  { WORD(2), JIT(BARE_FRAMED, 6), 0, TO_ROOT },
	  .stop = PP_STOP_ROOT,
	  { JIT(BARE_FRAMED, 6), TO_ROOT } },
	{ "JIT code that has taken over the frame of a running method",
	  JIT(OSR, 8),
	  WORD(0),
	  { WORD(7), JIT(ENDLESS, 10), 0, 0, 0, WORD(7), JIT(BARE_FRAMED, 6), 0, TO_ROOT },
	  .stop = PP_STOP_ROOT,
	  { JIT(BARE_FRAMED, 6), TO_ROOT },
	  .is_registered = true },
	{ "a record whose address follows no call",
	  JIT(BARE_FRAMED, 4),
	  WORD(0),
	  { 0, AT(ROOT, 9) },
	  .stop = PP_STOP_NO_RULE },
	{ "frame pointers alone",
	  AT(FRAMED, 4),
	  WORD(0),
	  { WORD(2), AT(FRAMED, 6), 0, TO_ROOT },
	  .stop = PP_STOP_ROOT,
	  { AT(FRAMED, 6), TO_ROOT },
	  PP_UNWIND_FP },

	{ "blocked in a frame of fixed size",
	  AT(LEAF, 0),
	  UNKNOWN,
	  { AT(FRAMED, 6), 0, TO_ROOT },
	  .stop = PP_STOP_ROOT,
	  { AT(FRAMED, 6), TO_ROOT } },
	{ "blocked over the stale record of another function",
	  AT(LEAF, 0),
	  UNKNOWN,
	  { AT(GROWING, 9), 0, 0, AT(MAIN, 10), 0, 0, 0, AT(MAIN, 5) },
	  .stop = PP_STOP_ROOT,
	  { AT(GROWING, 9), AT(MAIN, 5) } },
	{ "blocked over two records that could both be true",
	  AT(LEAF, 0),
	  UNKNOWN,
	  { AT(GROWING, 9), 0, 0, AT(SIZED, 6), 0, 0, 0, AT(SIZED, 6), 0, 0, 0, TO_ROOT },
	  .stop = PP_STOP_BAD_RULE,
	  { AT(GROWING, 9) } },
};

static struct pp_made_process *make(const struct made_case *made, struct pp_regs *regs_ret)
{
	static struct pp_made_process storage;
	struct pp_made_process *process = &storage;

	pp_made_load(process, functions, G_N_ELEMENTS(functions), made->method);
	for (unsigned n = 0; made->is_registered && n < G_N_ELEMENTS(functions); n++)
		pp_made_register(process, n, (struct pp_bytes){ 0 });
	memcpy(process->stack, made->stack, sizeof(made->stack));
	pp_regs_from_wait(regs_ret, PP_MADE_STACK, made->pc);
	regs_ret->value[PP_REG_FP] = made->fp;
	regs_ret->known |= made->fp == UNKNOWN ? 0 : 1u << PP_REG_FP;
	return process;
}

START_TEST(a_walk_keeps_true_frames_and_says_why_it_stopped)
{
	const struct made_case *made = &cases[_i];
	g_autofree struct pp_walk *walk = g_malloc0(pp_walk_size());
	struct pp_regs regs;
	struct pp_made_process *process = make(made, &regs);
	uint32_t count = 0;

	while (made->callers[count])
		count++;
	/* The second walk finds rules and frames cached. */
	for (uint32_t round = 0; round < 2; round++) {
		pp_made_unwind(process, &regs, walk);
		ck_assert_msg(walk->stop == made->stop && walk->depth == count + 1,
			      "%s: stop %d, depth %u", made->name, walk->stop, walk->depth);
		ck_assert_uint_eq(walk->frames[count], made->pc);
		for (uint32_t i = 0; i < count; i++)
			ck_assert_uint_eq(walk->frames[count - 1 - i] + 1, made->callers[i]);
		ck_assert_uint_eq(walk->shared, (uint64_t)round * walk->depth);
	}
}
END_TEST

START_TEST(a_change_far_out_in_the_stack_is_noticed)
{
	g_autofree struct pp_walk *walk = g_malloc0(pp_walk_size());
	struct pp_regs regs;
	struct pp_made_process *process = make(&cases[0], &regs);

	pp_made_unwind(process, &regs, walk);
	process->stack[7] = AT(MAIN, 5);
	pp_made_unwind(process, &regs, walk);
	ck_assert_uint_eq(walk->frames[0] + 1, AT(MAIN, 5));
	ck_assert_uint_eq(walk->shared, 0);
}
END_TEST

START_TEST(rules_do_not_outlive_their_object)
{
	const struct pp_made_function other[] = { functions[ROOT], functions[DAMAGED] };
	g_autofree struct pp_walk *walk = g_malloc0(pp_walk_size());
	struct pp_regs regs;
	struct pp_made_process *process = make(&cases[0], &regs);

	pp_made_unwind(process, &regs, walk);
	pp_made_load(process, other, 2, PP_UNWIND_AUTO);
	memcpy(process->stack, cases[0].stack, sizeof(cases[0].stack));
	pp_made_unwind(process, &regs, walk);
	ck_assert_int_eq(walk->stop, PP_STOP_BAD_RULE);
}
END_TEST

START_TEST(an_object_that_went_without_notice_is_not_read)
{
	g_autofree struct pp_walk *walk = g_malloc0(pp_walk_size());
	struct pp_regs regs;
	struct pp_made_process *process = make(&cases[0], &regs);

	pp_made_unwind(process, &regs, walk);
	mprotect(process->image, PP_MADE_OBJECT_BYTES, PROT_NONE);
	process->tables = NULL;
	regs.value[PP_REG_PC]++;
	process->stack[0] = JUNK;
	pp_made_unwind(process, &regs, walk);
	ck_assert_int_eq(walk->stop, PP_STOP_NO_RULE);
}
END_TEST

/* Addresses and generations are the same, so a cache that both shared would serve the wrong one. */
START_TEST(two_unwinders_keep_their_processes_apart)
{
	static struct pp_made_process processes[2];
	const struct pp_made_function programs[2][3] = {
		{ functions[ROOT], functions[LEAF], functions[LOOPING] },
		{ functions[ROOT], functions[SIZED] },
	};
	/* The leaf returns by word 0, and the frame of 32 bytes by word 3. */
	const uint64_t stack[] = { TO_ROOT, 0, 0, AT(ROOT, 5) };
	g_autofree struct pp_walk *walk = g_malloc(pp_walk_size());
	struct pp_jit_range code;
	struct pp_regs regs;

	for (unsigned n = 0; n < 2; n++) {
		pp_made_load(&processes[n], programs[n], 3 - n, PP_UNWIND_AUTO);
		memcpy(processes[n].stack, stack, sizeof(stack));
		processes[n].is_permanent = true;
	}
	ck_assert_uint_eq(processes[0].target.generation, processes[1].target.generation);
	pp_regs_from_wait(&regs, PP_MADE_STACK, AT(1, 4));
	for (unsigned round = 0; round < 4; round++) {
		*walk = (struct pp_walk){ 0 };
		pp_made_unwind(&processes[round % 2], &regs, walk);
		ck_assert(walk->stop == PP_STOP_ROOT && walk->depth == 2);
		ck_assert_uint_eq(walk->frames[0] + 1, stack[round % 2 ? 3 : 0]);
	}
	pp_made_register(&processes[0], 2, (struct pp_bytes){ 0 });
	ck_assert(pp_jit_ranges_find(&processes[0].unwinder.jit, JIT(2, 0), &code));
	ck_assert(!pp_jit_ranges_find(&processes[1].unwinder.jit, JIT(2, 0), &code));
}
END_TEST

START_TEST(signal_frames_that_lead_to_each_other_end_the_walk)
{
	const struct made_case cycle = {
		"", AT(SIGNAL, 1), 0, { WORD(0), AT(SIGNAL, 1) }, .stop = PP_STOP_NO_ADVANCE
	};
	g_autofree struct pp_walk *walk = g_malloc0(pp_walk_size());
	struct pp_regs regs;

	pp_made_unwind(make(&cycle, &regs), &regs, walk);
	ck_assert_int_eq(walk->stop, cycle.stop);
	ck_assert_uint_eq(walk->depth, 1);
}
END_TEST

START_TEST(no_garbage_breaks_a_walk)
{
	ck_assert_uint_gt(pp_made_walk_mutations(functions, G_N_ELEMENTS(functions), _i), 20);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, a_walk_keeps_true_frames_and_says_why_it_stopped, 0,
			    G_N_ELEMENTS(cases));
	tcase_add_test(tests, a_change_far_out_in_the_stack_is_noticed);
	tcase_add_test(tests, rules_do_not_outlive_their_object);
	tcase_add_test(tests, an_object_that_went_without_notice_is_not_read);
	tcase_add_test(tests, two_unwinders_keep_their_processes_apart);
	tcase_add_test(tests, signal_frames_that_lead_to_each_other_end_the_walk);
	tcase_add_loop_test(tests, no_garbage_breaks_a_walk, 0, 3);
}
