/* Walks through a Go program made by hand, with its image mapped from the file as from outside. */
#include <glib.h>

#include "tests/unit/support/assembled.h"
#include "tests/unit/support/made_go.h"
#include "tests/unit/support/made_process.h"
#include "tests/unit/support/testing.h"

#define FRAME(size) "str x30, [sp, -" #size "]!; stur x29, [sp, -8]; sub x29, sp, 8;"
#define LEAVE(size) "ldur x29, [sp, -8]; ldr x30, [sp], " #size "; ret;"
#define NEXT(label) "; .balign 64, 0; " #label ": "

PP_ASSEMBLE(
	code,
	"nop; nop" NEXT(serve) FRAME(32) "bl futex; bl systemstack; bl asmcgocall;" LEAVE(
		32) "mov x3, x30; bl morestack; b serve" NEXT(futex) "svc 0; ret" NEXT(systemstack)
		FRAME(16) "mov sp, x3; blr x3; mov sp, x0;" LEAVE(16) NEXT(asmcgocall) FRAME(
			16) "mov sp, x13; blr x1; mov sp, x5;" LEAVE(16)
			NEXT(morestack) "nop; bl futex; mov sp, x0; bl futex; udf 0" NEXT(
				preempt) "stur x30, [sp, -48]; sub sp, sp, 48; stur x29, [sp, -8]; "
					 "nop" NEXT(large) "sub x20, sp, 96; stp x29, x30, [x20, "
							   "-8]; mov sp, x20; sub x29, sp, 8; sub "
							   "sp, sp, 16; nop" NEXT(start)
								   FRAME(16) "bl serve; nop");

enum { GOEXIT, SERVE, FUTEX, SYSTEMSTACK, ASMCGOCALL, MORESTACK, PREEMPT, LARGE, START };

#define FUNCTION(name, writes_sp, ...)                                                             \
	{                                                                                          \
		name, PP_BYTES(""), { __VA_ARGS__ }, writes_sp, NULL                               \
	}

static const struct pp_made_go_function functions[] = {
	FUNCTION("runtime.goexit", false, { 0, 8 }),
	FUNCTION("main.serve", false, { 0, 4 }, { 32, 28 }, { 0, 16 }),
	FUNCTION("runtime.futex", false, { 0, 8 }),
	FUNCTION("runtime.systemstack", true, { 0, 4 }, { 16, 28 }, { 0, 4 }),
	FUNCTION("runtime.asmcgocall", true, { 0, 4 }, { 16, 28 }, { 0, 4 }),
	FUNCTION("runtime.morestack", true, { 0, 20 }),
	FUNCTION("runtime.asyncPreempt", false, { 0, 8 }, { 48, 8 }),
	FUNCTION("main.large", false, { 0, 12 }, { 96, 8 }, { 112, 4 }),
	FUNCTION("main.start", false, { 0, 4 }, { 16, 16 }),
	{ 0 },
};

/* The address of an instruction, by its number. */
#define AT(function, index) (PP_MADE_OBJECT + pp_made_go_svma(function, 4 * (index)))

/* main.start is the goroutine's function, and has called another with sp at CALL_SP. */
enum { HEAP = 0x50000000, G0 = HEAP, G = HEAP + 0x100, M = HEAP + 0x200, HEAP_BYTES = 0x2000 };
enum { LOW = HEAP + 0x1000, CALL_SP = LOW + 0x100, HIGH = LOW + 0x200, THREAD = HEAP + 0x1800 };
enum { SERVE_SP = CALL_SP - 32 };

static uint8_t image[PP_MADE_GO_BYTES];
static uint64_t heap[HEAP_BYTES / 8];
static struct pp_regs regs;

static uint64_t *word(uint64_t avma)
{
	return &heap[(avma - HEAP) / 8];
}

static bool find_object(void *context G_GNUC_UNUSED, uint64_t avma, struct pp_object *object_ret)
{
	*object_ret = (struct pp_object){ .image = { image, PP_MADE_OBJECT, sizeof(image) } };
	return avma - PP_MADE_OBJECT < sizeof(image);
}

static void set_up(enum pp_go_format format)
{
	pp_made_go_build(image, functions, (struct pp_made_go_options){ .format = format });
	memcpy(image + PP_MADE_GO_CODE, code, code_end - code);
	*word(G0 + 48) = *word(G + 48) = M;
	*word(G0 + 56) = THREAD;
	*word(G + 72) = *word(M + 0xc0) = G;
	*word(M) = G0;
	*word(G) = LOW;
	*word(G + 8) = HIGH;
	*word(CALL_SP) = AT(GOEXIT, 1);
	*word(SERVE_SP) = AT(START, 4);
}

/* A register of 0 is unknown. */
static void stop_at(uint64_t pc, uint64_t sp, uint64_t lr)
{
	pp_regs_from_wait(&regs, sp, pc);
	if (lr)
		pp_regs_set(&regs, PP_REG_LR, lr);
}

/* `wanted` is innermost first, and ends with 0. A stack is whole if it has runtime.goexit. */
static void check_walk(const uint64_t *wanted)
{
	static struct pp_unwinder unwinder;
	g_autofree struct pp_walk *walk = g_malloc0(pp_walk_size());
	struct pp_target target = { .find_object = find_object,
				    .stack = { (void *)heap, HEAP, sizeof(heap) },
				    .generation = 1 };
	uint32_t depth = 1;

	pp_unwind(&unwinder, &target, &regs, walk);
	for (; *wanted; wanted++) {
		ck_assert_uint_gt(walk->depth, depth);
		ck_assert_uint_eq(walk->frames[walk->depth - ++depth], *wanted);
	}
	ck_assert_uint_eq(walk->depth, depth);
	ck_assert_int_eq(walk->stop == PP_STOP_ROOT, walk->frames[0] == AT(GOEXIT, 1) - 1);
}

#define CHECK_CALLERS(...) check_walk((const uint64_t[]){ __VA_ARGS__, 0 })
#define FROM_START AT(START, 4) - 1, AT(GOEXIT, 1) - 1

START_TEST(the_return_address_is_in_lr_only_where_it_is_not_saved)
{
	set_up(_i);
	for (unsigned i = 0; i <= 9; i++) {
		bool has_frame = i >= 1 && i <= 7;

		stop_at(AT(SERVE, i), has_frame ? SERVE_SP : CALL_SP,
			has_frame ? AT(SERVE, 4) : AT(START, 4));
		CHECK_CALLERS(FROM_START);
	}
	*word(CALL_SP - 96) = AT(START, 4);
	for (unsigned i = 0; i <= 5; i++) {
		stop_at(AT(LARGE, i),
			CALL_SP - (i < 3   ? 0
				   : i < 5 ? 96
					   : 112),
			i < 3 ? AT(START, 4) : 0);
		CHECK_CALLERS(FROM_START);
	}
}
END_TEST

START_TEST(a_blocked_leaf_has_its_caller_only_with_proof)
{
	set_up(_i);
	stop_at(AT(FUTEX, 1), SERVE_SP, 0);
	CHECK_CALLERS(AT(SERVE, 4) - 1, FROM_START);
	/* This call is of a function that does not call the leaf. */
	*word(SERVE_SP) = AT(SERVE, 5);
	CHECK_CALLERS(0);
}
END_TEST

START_TEST(systemstack_is_crossed_by_the_goroutine_or_by_fp_and_only_with_proof)
{
	set_up(_i);
	*word(SERVE_SP - 16) = AT(SERVE, 5);
	*word(G + 56) = SERVE_SP - 16;
	stop_at(AT(FUTEX, 0), THREAD, AT(SYSTEMSTACK, 5));
	CHECK_CALLERS(AT(SYSTEMSTACK, 5) - 1);
	pp_regs_set(&regs, _i % 2 ? PP_GO_REG_G : PP_REG_FP, _i % 2 ? G0 : SERVE_SP - 24);
	CHECK_CALLERS(AT(SYSTEMSTACK, 5) - 1, AT(SERVE, 5) - 1, FROM_START);
	*word(SERVE_SP - 16) = AT(SERVE, 4);
	CHECK_CALLERS(AT(SYSTEMSTACK, 5) - 1);
}
END_TEST

START_TEST(a_call_to_c_is_crossed_by_its_depth_in_the_goroutines_stack)
{
	set_up(_i);
	*word(SERVE_SP - 16) = AT(SERVE, 6);
	*word(THREAD - 16) = G;
	*word(THREAD - 8) = HIGH - (SERVE_SP - 16);
	stop_at(AT(FUTEX, 0), THREAD - 16, AT(ASMCGOCALL, 5));
	CHECK_CALLERS(AT(ASMCGOCALL, 5) - 1, AT(SERVE, 6) - 1, FROM_START);
}
END_TEST

START_TEST(the_caller_of_morestack_gets_its_link_register_back)
{
	set_up(_i);
	stop_at(AT(MORESTACK, 0), CALL_SP, AT(SERVE, 11));
	pp_regs_set(&regs, 3, AT(START, 4));
	CHECK_CALLERS(AT(SERVE, 11) - 1, FROM_START);
	*word(G + 56) = CALL_SP;
	*word(G + 64) = AT(SERVE, 11);
	*word(G + (_i == PP_GO_1_20 ? 88 : 96)) = AT(START, 4);
	stop_at(AT(FUTEX, 0), THREAD - 16, AT(MORESTACK, 4));
	pp_regs_set(&regs, PP_GO_REG_G, G0);
	CHECK_CALLERS(AT(MORESTACK, 4) - 1, AT(SERVE, 11) - 1, FROM_START);
}
END_TEST

START_TEST(a_preempted_leaf_gets_its_link_register_back)
{
	set_up(_i);
	*word(SERVE_SP - 16) = AT(SERVE, 4);
	*word(SERVE_SP - 64) = AT(FUTEX, 0);
	for (unsigned i = 0; i < 4; i++) {
		stop_at(AT(PREEMPT, i), SERVE_SP - (i < 2 ? 16 : 64), i < 2 ? AT(FUTEX, 0) : 0);
		CHECK_CALLERS(AT(FUTEX, 0), AT(SERVE, 4) - 1, FROM_START);
	}
}
END_TEST

void pp_test_add(TCase *tests)
{
	const int end = PP_GO_1_20 + 1;

	tcase_add_loop_test(tests, the_return_address_is_in_lr_only_where_it_is_not_saved, 0, end);
	tcase_add_loop_test(tests, a_blocked_leaf_has_its_caller_only_with_proof, 0, end);
	tcase_add_loop_test(tests,
			    systemstack_is_crossed_by_the_goroutine_or_by_fp_and_only_with_proof, 0,
			    end);
	tcase_add_loop_test(tests, a_call_to_c_is_crossed_by_its_depth_in_the_goroutines_stack, 0,
			    end);
	tcase_add_loop_test(tests, the_caller_of_morestack_gets_its_link_register_back, 0, end);
	tcase_add_loop_test(tests, a_preempted_leaf_gets_its_link_register_back, 0, end);
}
