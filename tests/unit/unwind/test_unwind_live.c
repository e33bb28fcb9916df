/* Walks of this program's own stack, against backtrace() and against the calls really made. */
#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tests/unit/support/live_stack.h"
#include "tests/unit/support/testing.h"

#define FRAME static __attribute__((noinline))
/* Keeps the call before it from being a tail call. */
#define STAY() __asm__ volatile("" ::: "memory")

static struct pp_target target;
static struct pp_walk *walk;

static void start(void)
{
	target = pp_live_target(PP_UNWIND_AUTO);
	walk = pp_live_walk_create();
}

/* Sanitizers add a frame of their own to backtrace(), so the stacks are compared from the root. */
FRAME void check_against_backtrace(void)
{
	static void *expected[PP_UNWIND_MAX_FRAMES];
	uint32_t count = backtrace(expected, PP_UNWIND_MAX_FRAMES), i = 0;

	pp_live_unwind(&target, walk);
	ck_assert_int_eq(walk->stop, PP_STOP_ROOT);
	ck_assert(!walk->by_frame_pointer);
	for (; i < count && i < walk->depth; i++) {
		if ((uint64_t)expected[count - 1 - i] - walk->frames[i] > 1)
			break;
	}
	ck_assert_uint_gt(i, 0);
	ck_assert_uint_eq(walk->frames[i - 1] + 1, (uint64_t)__builtin_return_address(0));
	ck_assert_uint_eq(walk->depth, i + 2);
}

FRAME void descend(unsigned levels, void (*bottom)(void))
{
	volatile char sized[levels % 7 + 1];

	sized[0] = 0;
	if (levels > 0)
		descend(levels - 1, bottom);
	else
		bottom();
	sized[0]++;
}

START_TEST(stacks_of_any_depth_match_backtrace)
{
	static const unsigned depths[] = { 0, 50, 57, 300, 20, 2100, 1 };

	for (size_t i = 0; i < sizeof(depths) / sizeof(*depths); i++)
		descend(depths[i], check_against_backtrace);
}
END_TEST

static void just_walk(void)
{
	pp_live_unwind(&target, walk);
	STAY();
}

START_TEST(a_stack_that_is_too_deep_keeps_its_inner_part)
{
	descend(PP_UNWIND_MAX_FRAMES, just_walk);
	ck_assert_int_eq(walk->stop, PP_STOP_FULL);
	ck_assert_uint_eq(walk->depth, PP_UNWIND_MAX_FRAMES);
	descend(3, check_against_backtrace);
}
END_TEST

static void on_signal(int number)
{
	(void)number;
	check_against_backtrace();
	STAY();
}

START_TEST(stacks_cross_signal_frames_from_either_stack)
{
	static char alternate[1 << 17];
	stack_t stack = { .ss_sp = alternate, .ss_size = sizeof(alternate) }, old;
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = _i ? SA_ONSTACK : 0 };

	sigaltstack(&stack, &old);
	sigaction(SIGUSR1, &action, NULL);
	raise(SIGUSR1);
	raise(SIGUSR1);
	sigaltstack(&old, NULL);
	ck_assert_uint_gt(walk->shared, 3);
}
END_TEST

static void *thread_main(void *unused)
{
	target = pp_live_target(PP_UNWIND_AUTO);
	descend(2, check_against_backtrace);
	return unused;
}

START_TEST(a_thread_starts_at_clone)
{
	pthread_t thread;

	pthread_create(&thread, NULL, thread_main, NULL);
	pthread_join(thread, NULL);
	ck_assert_uint_gt(walk->depth, 5);
}
END_TEST

START_TEST(a_coroutine_starts_at_makecontext)
{
	static char stack[1 << 17];
	static ucontext_t back, there;

	getcontext(&there);
	there.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	there.uc_link = &back;
	makecontext(&there, just_walk, 0);
	swapcontext(&back, &there);
	ck_assert_int_eq(walk->stop, PP_STOP_ROOT);
	ck_assert_uint_eq(walk->depth, 3);
}
END_TEST

static int compare(const void *a, const void *b)
{
	return strcmp(a, b);
}

/* The first call of each function goes through the loader's lazy binding. */
static void use_libc(void)
{
	char words[4][8] = { "d", "b", "c", "a" }, text[64];
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	qsort(words, 4, sizeof(*words), compare);
	snprintf(text, sizeof(text), "%s %f", words[0], strtod("1.5", NULL));
	if (sscanf(text, "%1s", words[1]) != 1)
		abort();
}

/* Constructors and destructors run through _init, _fini and crtstuff, which have no tables. */
static void load_and_unload(void)
{
	void *library = dlopen("libanl.so.1", RTLD_LAZY);

	if (!library)
		abort();
	dlclose(library);
	STAY();
}

FRAME void take(volatile char *a, volatile char *b)
{
	*a = *b;
}

#ifdef __x86_64__
__attribute__((force_align_arg_pointer))
#endif
FRAME void
realigned(int size, long b, long c, long d, long e, long f, long on_stack)
{
	volatile char aligned[64] __attribute__((aligned(64))), sized[size];

	sized[0] = (char)(b + c + d + e + f + on_stack);
	take(aligned, sized);
	STAY();
}

static void use_odd_frames(void)
{
	static volatile int n = 40;

	realigned(n, n, n, n, n, n, n);
	descend(3, use_libc);
	STAY();
}

static void (*const workloads[])(void) = { use_libc, use_odd_frames, load_and_unload };

static const char *place_of(uint64_t pc)
{
	static char text[200];
	Dl_info info = { .dli_fname = "" };

	dladdr((void *)pc, &info);
	snprintf(text, sizeof(text), "%s+%#lx", info.dli_fname, pc - (uint64_t)info.dli_fbase);
	return text;
}

START_TEST(the_stack_is_right_at_every_instruction)
{
	struct pp_stepped run = pp_live_single_step(PP_LIVE_NO_HANDICAP, workloads[_i]);

	ck_assert_uint_gt(run.steps, 1000);
	ck_assert_msg(run.wrong == 0, "%u wrong, first at %s", run.wrong,
		      place_of(run.first_wrong_pc));
	ck_assert_msg(run.cut == 0, "%u cut, first at %s", run.cut, place_of(run.first_cut_pc));
	ck_assert_uint_ge(run.reused, run.steps - 1);
}
END_TEST

START_TEST(with_less_to_go_by_a_stack_may_be_cut_but_is_never_false)
{
	struct pp_stepped run = pp_live_single_step(
		_i % 2 ? PP_LIVE_AS_IF_BLOCKED : PP_LIVE_WITHOUT_TABLES, workloads[_i / 2]);

	ck_assert_msg(run.wrong == 0, "%u wrong, first at %s", run.wrong,
		      place_of(run.first_wrong_pc));
	ck_assert_msg(run.cut < run.steps / 10, "%u of %u cut, first at %s", run.cut, run.steps,
		      place_of(run.first_cut_pc));
}
END_TEST

static void finish(void)
{
	free(walk);
}

void pp_test_add(TCase *tests)
{
	tcase_add_checked_fixture(tests, start, finish);
	tcase_add_test(tests, stacks_of_any_depth_match_backtrace);
	tcase_add_test(tests, a_stack_that_is_too_deep_keeps_its_inner_part);
	tcase_add_loop_test(tests, stacks_cross_signal_frames_from_either_stack, 0, 2);
	tcase_add_test(tests, a_thread_starts_at_clone);
	tcase_add_test(tests, a_coroutine_starts_at_makecontext);
	tcase_add_loop_test(tests, the_stack_is_right_at_every_instruction, 0, 3);
	/* On x86-64, test_unwind_stepped.c and the hand-made stacks do this. */
	if (PP_HAS_LINK_REGISTER)
		tcase_add_loop_test(tests, with_less_to_go_by_a_stack_may_be_cut_but_is_never_false,
				    0, 6);
}
