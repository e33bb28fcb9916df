/* Walks through a Go program made by hand, with its image mapped from the file as from outside. */
#include <glib.h>

#include "tests/unit/support/made_go.h"
#include "tests/unit/support/made_process.h"
#include "tests/unit/support/testing.h"

#define AT(function, offset) (PP_MADE_OBJECT + pp_made_go_svma(PP_MADE_GO_##function, offset))

/* The thread's stack lies above the goroutines', as it does in most processes. */
enum { HEAP = 0x50000000, G0 = HEAP, G = HEAP + 0x100, M = HEAP + 0x200 };
enum { GOROUTINE = HEAP + 0x1000, MOVED = HEAP + 0x1400, THREAD = HEAP + 0x1800 };
enum { HEAP_BYTES = 0x2000, STACK_BYTES = 0x100 };

static struct pp_unwinder unwinder;
static uint8_t image[PP_MADE_GO_BYTES];
static uint64_t heap[HEAP_BYTES / 8];
static struct pp_walk *walk;
static bool has_only_stack; /* as with a sample from a perf event */

static uint64_t *word(uint64_t avma)
{
	return &heap[(avma - HEAP) / 8];
}

static bool find_object(void *context G_GNUC_UNUSED, uint64_t avma, struct pp_object *object_ret)
{
	*object_ret = (struct pp_object){ .image = { image, PP_MADE_OBJECT, sizeof(image) } };
	return avma - PP_MADE_OBJECT < sizeof(image);
}

static bool view(void *context G_GNUC_UNUSED, uint64_t avma, struct pp_view *view_ret)
{
	*view_ret = (struct pp_view){ (void *)heap, HEAP, sizeof(heap) };
	return !has_only_stack && avma - HEAP < sizeof(heap);
}

/* main.serve is the goroutine's function. Its sp is `stack` + 0x40, and its fp 16 more. */
static void start_goroutine(uint64_t stack, uint64_t return_avma)
{
	*word(stack + 0x58) = AT(GOEXIT, 1);
	*word(stack + 0x38) = return_avma;
	*word(G) = stack;
	*word(G + 8) = stack + STACK_BYTES;
	*word(G + 56) = stack + 0x30;
}

static void set_up(enum pp_go_format format)
{
	pp_made_go_build(image, pp_made_go_program,
			 (struct pp_made_go_options){ .format = format });
	walk = walk ?: g_malloc0(pp_walk_size());
	*word(G0 + 48) = *word(G + 48) = M;
	*word(G0 + 56) = THREAD + 8;
	*word(G + 72) = *word(M + (format == PP_GO_1_20 ? 0xb8 : 0xc0)) = G;
	*word(M) = G0;
}

/* A register of 0 is unknown. `wanted` is innermost first, and ends with 0. */
static void check_walk(uint64_t pc, uint64_t sp, uint64_t fp, uint64_t g, enum pp_stop stop,
		       const uint64_t *wanted)
{
	struct pp_target target = { .find_object = find_object,
				    .view = view,
				    .stack = { (void *)word(sp), sp, STACK_BYTES },
				    .generation = 1 };
	struct pp_regs regs;
	uint32_t depth = 1;

	pp_regs_from_wait(&regs, sp, pc);
	if (fp)
		pp_regs_set(&regs, PP_REG_FP, fp);
	if (g)
		pp_regs_set(&regs, PP_GO_REG_G, g);
	pp_unwind(&unwinder, &target, &regs, walk);
	for (; *wanted; wanted++) {
		ck_assert_uint_gt(walk->depth, depth);
		ck_assert_uint_eq(walk->frames[walk->depth - ++depth], *wanted);
	}
	ck_assert_uint_eq(walk->depth, depth);
	ck_assert_int_eq(walk->stop, stop);
	ck_assert(!walk->by_frame_pointer);
}

#define CALLERS(...) ((const uint64_t[]){ __VA_ARGS__, 0 })

START_TEST(sp_and_pc_are_enough_in_prologues_epilogues_and_leaves)
{
	static const uint8_t depths[][2] = { { 0, 0 },	 { 1, 8 },  { 4, 8 }, { 8, 24 },
					     { 23, 24 }, { 27, 8 }, { 28, 0 } };

	set_up(_i);
	start_goroutine(GOROUTINE, AT(SERVE, 13));
	for (size_t i = 0; i < G_N_ELEMENTS(depths); i++)
		check_walk(AT(SERVE, depths[i][0]), GOROUTINE + 0x58 - depths[i][1], 0, 0,
			   PP_STOP_ROOT, CALLERS(AT(GOEXIT, 0)));
	check_walk(AT(LEAF, 1), GOROUTINE + 0x38, 0, 0, PP_STOP_ROOT,
		   CALLERS(AT(SERVE, 12), AT(GOEXIT, 0)));
}
END_TEST

START_TEST(a_stack_that_passes_to_another_goroutine_keeps_no_old_frame)
{
	set_up(_i);
	start_goroutine(GOROUTINE, AT(SERVE, 13));
	check_walk(AT(LEAF, 1), GOROUTINE + 0x38, 0, 0, PP_STOP_ROOT,
		   CALLERS(AT(SERVE, 12), AT(GOEXIT, 0)));
	*word(GOROUTINE + 0x58) = AT(NEWSTACK, 2);
	*word(GOROUTINE + 0x60) = AT(GOEXIT, 1);
	check_walk(AT(LEAF, 1), GOROUTINE + 0x38, 0, 0, PP_STOP_ROOT,
		   CALLERS(AT(SERVE, 12), AT(NEWSTACK, 1), AT(GOEXIT, 0)));
}
END_TEST

START_TEST(systemstack_is_crossed_by_the_goroutine_or_by_fp_and_only_with_proof)
{
	const uint64_t *whole = CALLERS(AT(SYSTEMSTACK, 9), AT(SERVE, 17), AT(GOEXIT, 0));
	const uint64_t *cut = CALLERS(AT(SYSTEMSTACK, 9));

	set_up(_i);
	start_goroutine(GOROUTINE, AT(SERVE, 18));
	*word(THREAD) = AT(SYSTEMSTACK, 10);
	check_walk(AT(LEAF, 0), THREAD, GOROUTINE + 0x30, 0, PP_STOP_ROOT, whole);
	check_walk(AT(LEAF, 0), THREAD, 0, G0, PP_STOP_ROOT, whole);
	check_walk(AT(LEAF, 0), THREAD, 0, 0, PP_STOP_NO_RULE, cut);
	has_only_stack = true;
	check_walk(AT(LEAF, 0), THREAD, GOROUTINE + 0x30, G0, PP_STOP_OFF_STACK, cut);
	has_only_stack = false;

	/* The collector has moved the stack, and fp leads to where another goroutine now is. */
	*word(GOROUTINE + 0x38) = AT(SERVE, 13);
	start_goroutine(MOVED, AT(SERVE, 18));
	check_walk(AT(LEAF, 0), THREAD, GOROUTINE + 0x30, G0, PP_STOP_ROOT, whole);
	check_walk(AT(LEAF, 0), THREAD, GOROUTINE + 0x30, 0, PP_STOP_NO_RULE, cut);
}
END_TEST

START_TEST(each_instruction_of_systemstack_has_the_same_caller)
{
	const uint64_t sps[][2] = { { 0, GOROUTINE + 0x38 }, { 1, GOROUTINE + 0x30 },
				    { 4, GOROUTINE + 0x30 }, { 8, THREAD + 8 },
				    { 10, THREAD + 8 },	     { 14, GOROUTINE + 0x30 },
				    { 15, GOROUTINE + 0x38 } };

	set_up(_i);
	start_goroutine(GOROUTINE, AT(SERVE, 18));
	for (size_t i = 0; i < G_N_ELEMENTS(sps); i++)
		check_walk(AT(SYSTEMSTACK, sps[i][0]), sps[i][1],
			   GOROUTINE + (sps[i][0] < 4 || sps[i][0] > 14 ? 0x50 : 0x30), 0,
			   PP_STOP_ROOT, CALLERS(AT(SERVE, 17), AT(GOEXIT, 0)));
}
END_TEST

START_TEST(an_old_systemstack_is_crossed_by_its_callers_record)
{
	set_up(_i);
	start_goroutine(GOROUTINE, AT(OLD_SERVE, 19));
	*word(THREAD) = AT(OLD_SYSTEMSTACK, 6);
	*word(GOROUTINE + 0x48) = AT(OLD_SERVE, 19); /* among its variables, where no call is */
	check_walk(AT(LEAF, 0), THREAD, GOROUTINE + 0x50, 0, PP_STOP_ROOT,
		   CALLERS(AT(OLD_SYSTEMSTACK, 5), AT(OLD_SERVE, 18), AT(GOEXIT, 0)));
}
END_TEST

START_TEST(a_call_to_c_finds_its_goroutine_after_a_callback_has_moved_it)
{
	set_up(_i);
	start_goroutine(MOVED, AT(SERVE, 23));
	*word(THREAD) = AT(ASMCGOCALL, 14);
	*word(THREAD + 8) = STACK_BYTES - 0x30;
	*word(THREAD + 16) = G;
	check_walk(AT(LEAF, 0), THREAD, GOROUTINE + 0x30, 0, PP_STOP_ROOT,
		   CALLERS(AT(ASMCGOCALL, 13), AT(SERVE, 22), AT(GOEXIT, 0)));
	has_only_stack = true;
	check_walk(AT(LEAF, 0), THREAD, GOROUTINE + 0x30, 0, PP_STOP_OFF_STACK,
		   CALLERS(AT(ASMCGOCALL, 13)));
}
END_TEST

START_TEST(a_growing_stack_has_its_goroutine_and_the_scheduler_has_none)
{
	set_up(_i);
	start_goroutine(GOROUTINE, 0);
	*word(G + 56) = GOROUTINE + 0x58;
	*word(G + 64) = AT(SERVE, 34);
	*word(THREAD) = AT(MORESTACK, 9);
	*word(THREAD - 8) = AT(NEWSTACK, 2);
	check_walk(AT(LEAF, 0), THREAD - 8, 0, G0, PP_STOP_ROOT,
		   CALLERS(AT(NEWSTACK, 1), AT(MORESTACK, 8), AT(SERVE, 33), AT(GOEXIT, 0)));
	check_walk(AT(SCHEDULE, 0), THREAD - 8, 0, G0, PP_STOP_ROOT,
		   CALLERS(AT(NEWSTACK, 1), AT(MORESTACK, 8)));
	check_walk(AT(LEAF, 0), THREAD - 8, 0, 0, PP_STOP_NO_RULE,
		   CALLERS(AT(NEWSTACK, 1), AT(MORESTACK, 8)));
	*word(THREAD) = AT(MCALL, 10);
	check_walk(AT(SCHEDULE, 0), THREAD, 0, G0, PP_STOP_ROOT, CALLERS(AT(MCALL, 9)));
}
END_TEST

START_TEST(signals_and_preemption_lead_to_the_interrupted_instruction)
{
	struct pp_signal_offsets offsets = pp_go_signal_offsets();

	set_up(_i);
	/* One byte earlier, its frame has another size. */
	start_goroutine(GOROUTINE, AT(SERVE, 8));
	check_walk(AT(PREEMPT, 0), GOROUTINE + 0x38, 0, 0, PP_STOP_ROOT,
		   CALLERS(AT(SERVE, 8), AT(GOEXIT, 0)));
	*word(THREAD) = AT(SIGRETURN, 0);
	*word(THREAD + 8 + offsets.pc) = AT(SERVE, 8);
	*word(THREAD + 8 + offsets.sp) = GOROUTINE + 0x40;
	check_walk(AT(LEAF, 0), THREAD, 0, 0, PP_STOP_ROOT,
		   CALLERS(AT(SIGRETURN, 0), AT(SERVE, 8), AT(GOEXIT, 0)));
}
END_TEST

void pp_test_add(TCase *tests)
{
	const TTest *all[] = {
		sp_and_pc_are_enough_in_prologues_epilogues_and_leaves,
		a_stack_that_passes_to_another_goroutine_keeps_no_old_frame,
		systemstack_is_crossed_by_the_goroutine_or_by_fp_and_only_with_proof,
		each_instruction_of_systemstack_has_the_same_caller,
		an_old_systemstack_is_crossed_by_its_callers_record,
		a_call_to_c_finds_its_goroutine_after_a_callback_has_moved_it,
		a_growing_stack_has_its_goroutine_and_the_scheduler_has_none,
		signals_and_preemption_lead_to_the_interrupted_instruction,
	};

	for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
		tcase_add_loop_test(tests, all[i], PP_GO_1_2, PP_GO_1_20 + 1);
}
