/* Walks of stacks that are made by hand. */
#include <glib.h>
#include <string.h>

#include "tests/unit/support/made_process.h"
#include "tests/unit/support/testing.h"

/* A frame of 32 bytes with its record at the bottom, as gcc makes it. */
#define ENTER "stp x29, x30, [sp, #-32]!; mov x29, sp;"
#define LEAVE "ldp x29, x30, [sp], #32; ret"
#define ENTER_CFI "\x41\x0e\x20\x9d\x04\x9e\x03"
#define NO_TABLE NULL

/* The name, the code and the CFI of each function. All but the roots make their first call at 8. */
#define FUNCTIONS(X)                                                                               \
	X(ROOT, "blr x0; bl 9f; bl ONCE; bl TWICE; bl LONE; bl BARE", "\x07\x1e")                  \
	X(LEAF, "svc 0; ret", "")                                                                  \
	X(FRAMED, ENTER "blr x0;" LEAVE, ENTER_CFI)                                                \
	X(ONCE, ENTER "bl LEAF;" LEAVE, ENTER_CFI)                                                 \
	X(TWICE, ENTER "bl LEAF; bl LEAF;" LEAVE, ENTER_CFI)                                       \
	X(BY_FP, "9:" ENTER "bl LEAF;" LEAVE, ENTER_CFI "\x41\x0d\x1d")                            \
	X(LONE, "str x30, [sp, #-16]!; nop; blr x0; ldr x30, [sp], #16; ret",                      \
	  "\x41\x0e\x10\x9e\x02")                                                                  \
	X(SIGNING, "hint 25; stp x29, x30, [sp, #-32]!; blr x0", "\x41\x2d" ENTER_CFI)             \
	X(UNDESCRIBED, ENTER "blr x0; nop;" LEAVE, "")                                             \
	/* CFA = sp + 16 + 8 * VG, with the record just under that. */                             \
	X(SCALABLE, "nop", "\x0f\x08\x8f\x10\x92\x2e\0\x38\x1e\x22\x9d\x02\x9e\x01")               \
	X(BARE, ENTER "bl BARE_LEAF; nop;" LEAVE, NO_TABLE)                                        \
	X(BARE_LEAF, "sub sp, sp, #16; svc 0; add sp, sp, #16; ret", NO_TABLE)                     \
	X(ENDLESS, ENTER "blr x0; b .", NO_TABLE)                                                  \
	X(LOOPING_LEAF, "b .", NO_TABLE)                                                           \
	X(CALLS_LOOP, ENTER "bl LOOPING_LEAF;" LEAVE, ENTER_CFI)                                   \
	X(SWITCHING, ENTER "blr x0; br x1", NO_TABLE)                                              \
	X(LARGE,                                                                                   \
	  "mov x12, #48; sub sp, sp, x12; str x30, [sp]; blr x0; ldr x30, [sp];"                   \
	  "mov x12, #48; add sp, sp, x12; ret",                                                    \
	  NO_TABLE)                                                                                \
	X(PLT, "hint 34; adr x16, .; ldr x17, [x16, #8]; add x16, x16, #8; hint 12; br x17",       \
	  NO_TABLE)                                                                                \
	X(PLT_HEAD, "stp x16, x30, [sp, #-16]!; adr x16, .; ldr x17, [x16]; nop; br x17",          \
	  NO_TABLE)                                                                                \
	X(VENEER, "ldr x16, .; adr x17, .; add x16, x16, x17; br x16", NO_TABLE)

#define AS_NAME(name, code, cfi) name,
#define AS_CODE(name, code, cfi) ".balign 64, 0\n" #name ":" code "\n"
#define AS_FUNCTION(name, code, cfi)                                                               \
	{ { made_code + (name)*PP_MADE_FUNCTION_BYTES, 32 },                                       \
	  { cfi, (cfi) ? sizeof(cfi) - 1 : 0 },                                                    \
	  false },

__asm__(".pushsection .rodata; .balign 64; made_code:" FUNCTIONS(
	AS_CODE) ".balign 64, 0; .popsection");
extern const uint8_t made_code[] __attribute__((visibility("hidden")));
enum { FUNCTIONS(AS_NAME) };
static const struct pp_made_function functions[] = { FUNCTIONS(AS_FUNCTION) };

#define AT(function, offset) (PP_MADE_CODE + (function)*PP_MADE_FUNCTION_BYTES + (offset))
#define JIT(function, offset) (AT(function, offset) - PP_MADE_CODE + PP_MADE_JIT)
#define WORD(n) (PP_MADE_STACK + 8 * (n))
#define TO_ROOT AT(ROOT, 4)
#define IN(function) AT(function, 12)
#define STALE IN(ONCE)
#define TAG (UINT64_C(0x0b) << 56)

enum { UNKNOWN = 1, JUNK = 0x12345678 };

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

static const struct made_case {
	const char *name;
	uint64_t pc, lr, fp, stack[12];
	enum pp_stop stop;
	uint64_t callers[4]; /* as they are on the stack, innermost first */
	enum pp_unwind_method method;
	bool is_registered;
	uint16_t vector_words;
} cases[] = {
	/* clang-format off */
	{ "a leaf, and rules by sp and by fp", AT(LEAF, 0), IN(FRAMED), WORD(0),
	  { WORD(6), IN(BY_FP), 0, 0, 0, 0, 0, TO_ROOT }, PP_STOP_ROOT, { IN(FRAMED), IN(BY_FP), TO_ROOT } },
	{ "before a prologue", AT(FRAMED, 0), TO_ROOT, JUNK, { 0, STALE }, PP_STOP_ROOT, { TO_ROOT } },
	{ "after it, lr is stale", AT(FRAMED, 12), STALE, JUNK, { 0, TO_ROOT }, PP_STOP_ROOT, { TO_ROOT } },
	{ "a frame with no record", AT(LEAF, 0), IN(LONE), JUNK, { TO_ROOT }, PP_STOP_ROOT, { IN(LONE), TO_ROOT } },
	{ "a table that speaks of signing", AT(SIGNING, 8), STALE, JUNK, { 0, TO_ROOT }, PP_STOP_ROOT, { TO_ROOT } },
	{ "a tagged fp", AT(FRAMED, 8), STALE, WORD(0), { WORD(4) | TAG, IN(BY_FP), 0, 0, 0, TO_ROOT },
	  PP_STOP_ROOT, { IN(BY_FP), TO_ROOT } },
	{ "a zero return address is no root", AT(FRAMED, 8), STALE, 0, { 0 }, PP_STOP_NO_RULE },
	{ "but for just under the arguments", AT(LEAF, 0), IN(ENDLESS), WORD(0), { 0, 0, 0, 0, 2, WORD(20), WORD(21), 0 },
	  PP_STOP_ROOT, { IN(ENDLESS) } },
	{ "also by a table", AT(FRAMED, 8), STALE, WORD(0), { 0, 0, 0, 0, 1, WORD(20), 0 }, PP_STOP_ROOT },
	{ "and not under other words", AT(FRAMED, 8), STALE, WORD(0), { 0, 0, 0, 0, 1, WORD(20), JUNK }, PP_STOP_NO_RULE },
	{ "a return address that is not aligned", AT(LEAF, 0), TO_ROOT + 1, 0, { 0 }, PP_STOP_NO_RULE },
	{ "a cycle of records", AT(BY_FP, 8), 0, WORD(0), { WORD(0), IN(BY_FP) }, PP_STOP_NO_ADVANCE, { IN(BY_FP) } },
	{ "a caller whose table says nothing", AT(LEAF, 0), IN(UNDESCRIBED), WORD(0), { 0, TO_ROOT },
	  PP_STOP_ROOT, { IN(UNDESCRIBED), TO_ROOT } },
	{ "its stale lr is no caller", AT(UNDESCRIBED, 12), IN(UNDESCRIBED), WORD(0), { 0, TO_ROOT }, PP_STOP_BAD_RULE },
	{ "a frame of SVE vectors", AT(SCALABLE, 0), STALE, JUNK, { 0, STALE, 0, 0, 0, TO_ROOT },
	  PP_STOP_ROOT, { TO_ROOT }, .vector_words = 4 },
	{ "vectors of unknown length", AT(SCALABLE, 0), STALE, JUNK, { 0, STALE, 0, 0, 0, TO_ROOT }, PP_STOP_BAD_RULE },

	{ "no table: a leaf with a frame", AT(BARE_LEAF, 4), IN(BARE), WORD(2), { 0, STALE, 0, TO_ROOT },
	  PP_STOP_ROOT, { IN(BARE), TO_ROOT } },
	{ "no table: after a call", AT(BARE, 12), IN(BARE), WORD(0), { 0, TO_ROOT }, PP_STOP_ROOT, { TO_ROOT } },
	{ "no table: a size in a register", AT(LEAF, 0), AT(LARGE, 16), JUNK, { IN(LONE), 0, 0, 0, 0, 0, TO_ROOT },
	  PP_STOP_ROOT, { AT(LARGE, 16), IN(LONE), TO_ROOT } },
	{ "no table and no return", AT(LEAF, 0), IN(ENDLESS), WORD(0), { JUNK, IN(LONE), 0, 0, TO_ROOT },
	  PP_STOP_ROOT, { IN(ENDLESS), IN(LONE), TO_ROOT } },
	{ "a switch is no tail call", AT(SWITCHING, 12), IN(SWITCHING), WORD(0), { 0, TO_ROOT }, PP_STOP_ROOT, { TO_ROOT } },
	{ "a leaf that never returns", AT(LOOPING_LEAF, 0), IN(CALLS_LOOP), WORD(0), { 0, TO_ROOT },
	  PP_STOP_ROOT, { IN(CALLS_LOOP), TO_ROOT } },
	{ "one that is called through a pointer", JIT(LOOPING_LEAF, 0), IN(FRAMED), WORD(0), { 0, TO_ROOT }, PP_STOP_NO_RULE },
	{ "a PLT entry that checks a signature", AT(PLT, 12), IN(LONE), JUNK, { TO_ROOT }, PP_STOP_ROOT, { IN(LONE), TO_ROOT } },
	{ "the head of the PLT", AT(PLT_HEAD, 8), IN(LONE), JUNK, { STALE, IN(LONE), TO_ROOT },
	  PP_STOP_ROOT, { IN(LONE), TO_ROOT }, PP_UNWIND_DWARF },
	{ "a long veneer", AT(VENEER, 4), IN(FRAMED), WORD(0), { 0, TO_ROOT }, PP_STOP_ROOT, { IN(FRAMED), TO_ROOT } },

	{ "a record does not tell the caller's sp", JIT(ENDLESS, 12), JIT(ENDLESS, 12), WORD(0),
	  { WORD(4), IN(FRAMED), 0, STALE, 0, TO_ROOT }, PP_STOP_ROOT, { IN(FRAMED), TO_ROOT } },
	{ "nor that of a caller with no record", JIT(ENDLESS, 12), JIT(ENDLESS, 12), WORD(0),
	  { JUNK, IN(LONE), STALE, 0, AT(ROOT, 20) }, PP_STOP_ROOT, { IN(LONE), AT(ROOT, 20) } },
	{ "which is cut if nothing proves its caller", JIT(ENDLESS, 12), JIT(ENDLESS, 12), WORD(0),
	  { JUNK, IN(LONE), STALE, 0, TO_ROOT }, PP_STOP_NO_RULE, { IN(LONE) } },
	{ "registered code has a known size", JIT(ENDLESS, 12), JIT(ENDLESS, 12), WORD(0),
	  { JUNK, IN(LONE), STALE, 0, TO_ROOT }, PP_STOP_ROOT, { IN(LONE), TO_ROOT }, .is_registered = true },
	{ "frame pointers do not skip a leaf's caller", AT(LEAF, 0), IN(FRAMED), WORD(0),
	  { WORD(4), IN(FRAMED), 0, 0, 0, TO_ROOT }, PP_STOP_ROOT, { IN(FRAMED), IN(FRAMED), TO_ROOT }, PP_UNWIND_FP },

	{ "blocked in a leaf", AT(LEAF, 4), UNKNOWN, UNKNOWN, { 0, AT(ROOT, 12) }, PP_STOP_ROOT, { IN(ONCE), AT(ROOT, 12) } },
	{ "whose caller counts from fp", AT(LEAF, 4), UNKNOWN, UNKNOWN, { 0, AT(ROOT, 8) },
	  PP_STOP_ROOT, { IN(BY_FP), AT(ROOT, 8) } },
	{ "whose caller calls it twice", AT(LEAF, 4), UNKNOWN, UNKNOWN, { 0, AT(ROOT, 16) },
	  PP_STOP_ROOT, { AT(TWICE, 8), AT(ROOT, 16) } },
	{ "with no tables", AT(BARE_LEAF, 8), UNKNOWN, UNKNOWN, { 0, 0, 0, AT(ROOT, 24) },
	  PP_STOP_ROOT, { IN(BARE), AT(ROOT, 24) } },
	{ "whose caller was called through a pointer", AT(LEAF, 4), UNKNOWN, UNKNOWN, { 0, TO_ROOT }, PP_STOP_BAD_RULE },
	{ "which start-up code has kept", AT(LEAF, 4), UNKNOWN, UNKNOWN, { 0, TO_ROOT, 0, 0, AT(ONCE, 0) },
	  PP_STOP_ROOT, { IN(ONCE), TO_ROOT } },
	{ "beside another that would do", AT(LEAF, 4), UNKNOWN, UNKNOWN, { 0, TO_ROOT, 0, 0, AT(ONCE, 0), AT(TWICE, 0) },
	  PP_STOP_BAD_RULE },
	{ "a return address in the wrong slot", AT(LEAF, 4), UNKNOWN, UNKNOWN, { 0, TO_ROOT, 0, AT(ROOT, 12) }, PP_STOP_BAD_RULE },
	{ "that of a function which calls no leaf", AT(LEAF, 4), UNKNOWN, UNKNOWN, { AT(ROOT, 20) }, PP_STOP_BAD_RULE },
	{ "blocked under a rule by fp", AT(BY_FP, 8), UNKNOWN, UNKNOWN, { 0, AT(ROOT, 8) }, PP_STOP_ROOT, { AT(ROOT, 8) } },
	/* clang-format on */
};

/* With pacia1716 or pacib1716, which do nothing on a CPU without pointer authentication. */
static uint64_t sign(uint64_t word, bool with_b_key)
{
	register uint64_t pointer __asm__("x17") = word;

	if (word - PP_MADE_CODE >= PP_MADE_STACK - PP_MADE_CODE ||
	    word % PP_MADE_FUNCTION_BYTES == 0)
		return word;
	if (with_b_key)
		__asm__("hint 10" : "+r"(pointer));
	else
		__asm__("hint 8" : "+r"(pointer));
	return pointer;
}

static struct pp_made_process *make(const struct made_case *made, bool is_signed,
				    struct pp_regs *regs_ret)
{
	static struct pp_made_process process;

	pp_made_load(&process, functions, G_N_ELEMENTS(functions), made->method);
	for (unsigned n = 0; made->is_registered && n < G_N_ELEMENTS(functions); n++)
		pp_made_register(&process, n, (struct pp_bytes){ 0 });
	for (size_t i = 0; i < G_N_ELEMENTS(made->stack); i++)
		process.stack[i] = is_signed ? sign(made->stack[i], true) : made->stack[i];
	pp_regs_from_wait(regs_ret, PP_MADE_STACK, made->pc);
	regs_ret->vector_words = made->vector_words;
	if (made->fp != UNKNOWN)
		pp_regs_set(regs_ret, PP_REG_FP, made->fp);
	if (made->lr != UNKNOWN)
		pp_regs_set(regs_ret, PP_REG_LR, is_signed ? sign(made->lr, false) : made->lr);
	return &process;
}

/* The second walk finds rules and frames cached. The third has signed return addresses. */
START_TEST(a_walk_keeps_true_frames_and_says_why_it_stopped)
{
	const struct made_case *made = &cases[_i];
	g_autofree struct pp_walk *walk = g_malloc0(pp_walk_size());
	struct pp_made_process *process = NULL;
	struct pp_regs regs;
	uint32_t count = 0;

	while (made->callers[count])
		count++;
	for (uint32_t round = 0; round < 3; round++) {
		if (round != 1)
			process = make(made, round == 2, &regs);
		pp_made_unwind(process, &regs, walk);
		ck_assert_msg(walk->stop == made->stop && walk->depth == count + 1,
			      "%s: stop %d, depth %u", made->name, walk->stop, walk->depth);
		ck_assert_uint_eq(walk->frames[count], made->pc);
		for (uint32_t i = 0; i < count; i++)
			ck_assert_uint_eq(walk->frames[count - 1 - i] + 1, made->callers[i]);
	}
}
END_TEST

/* Nothing on the stack tells the two calls apart. */
START_TEST(a_leaf_that_is_met_again_takes_its_caller_from_lr_again)
{
	static const struct made_case first = {
		"", AT(LEAF, 0), IN(TWICE), WORD(0), { 0, TO_ROOT }
	};
	g_autofree struct pp_walk *walk = g_malloc0(pp_walk_size());
	struct pp_regs regs;
	struct pp_made_process *process = make(&first, false, &regs);

	pp_made_unwind(process, &regs, walk);
	pp_regs_set(&regs, PP_REG_LR, AT(TWICE, 16));
	pp_made_unwind(process, &regs, walk);
	ck_assert_uint_eq(walk->frames[1] + 1, AT(TWICE, 16));
	ck_assert_uint_eq(walk->shared, 1);
}
END_TEST

/* The record is at the bottom of its frame. The caller has one too, or has none. */
START_TEST(a_walk_can_begin_at_a_frame_record)
{
	static const struct made_case made[] = {
		{ .stack = { WORD(6), IN(FRAMED), 0, STALE, 0, 0, 0, TO_ROOT } },
		{ .stack = { JUNK, IN(LONE), STALE, 0, 0, 0, TO_ROOT } },
	};
	g_autofree struct pp_walk *walk = g_malloc0(pp_walk_size());
	struct pp_regs regs;
	struct pp_made_process *process = make(&made[_i], true, &regs);

	pp_regs_from_frame(&regs, WORD(0), WORD(6), made[_i].stack[0], AT(LEAF, 0));
	pp_made_unwind(process, &regs, walk);
	ck_assert(walk->stop == PP_STOP_ROOT && walk->depth == 3);
	ck_assert_uint_eq(walk->frames[0] + 1, TO_ROOT);
}
END_TEST

START_TEST(a_rule_comes_out_of_the_cache_as_it_went_in)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	static struct pp_rule_cache cache;

	for (unsigned round = 0; round < 2000; round++) {
		/* The highest addresses that a process gets unasked. */
		uint64_t avma = (UINT64_C(1) << PP_ADDRESS_BITS) - 4 - 4 * (uint64_t)round;
		int32_t size = 16 * g_rand_int_range(random, 64, 8192);
		int32_t distance = 8 * g_rand_int_range(random, 1, 127);
		int32_t offset = round % 2 ? -distance : distance - size;
		struct pp_rule rule = { size, PP_RULE_SP, PP_FP_UNCHANGED };

		ck_assert(pp_rule_save_return(&rule, offset) &&
			  (round % 3 == 0 || pp_rule_save_fp(&rule, offset - 8)));
		pp_rule_cache_put(&cache, avma, 1, rule);
		struct pp_rule cached = pp_rule_cache_get(&cache, avma, 1);

		ck_assert_mem_eq(&cached, &rule, sizeof(rule));
	}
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
	tcase_add_test(tests, a_leaf_that_is_met_again_takes_its_caller_from_lr_again);
	tcase_add_loop_test(tests, a_walk_can_begin_at_a_frame_record, 0, 2);
	tcase_add_test(tests, a_rule_comes_out_of_the_cache_as_it_went_in);
	tcase_add_loop_test(tests, no_garbage_breaks_a_walk, 0, 2);
}
