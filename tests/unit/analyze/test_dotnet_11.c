/* The async profiler's chains and traces of a whole machine, made by hand after their sources. */
#include "analyze/input/nettrace_input.h"
#include "analyze/passes/pipeline.h"
#include "analyze/runtimes/dotnet_event.h"
#include "analyze/stats/gc_stats.h"
#include "tests/unit/support/testing.h"
#include "tests/unit/support/trace_writer.h"

#define U64(value) ((uint64_t)(value))
#define SERVICES "System.Runtime.CompilerServices."

enum { POOL = 0x1000, WRAPPER_0 = 0x2000, WRAPPER_1 = 0x3000, ROOT = 0x4000 };
enum { WALK = 0x5000, LEAF = 0x6000, OTHER = 0x7000 };

static struct pp_trace_writer writer;

static struct pp_profile *load(struct pp_bytes file)
{
	g_autoptr(pp_recording) recording = pp_recording_create();

	if (!pp_recording_add_nettrace(recording, "test", file, NULL))
		return NULL;
	pp_recording_finish(recording);
	return pp_profile_build(g_steal_pointer(&recording), &(struct pp_load_options){ 0 }, NULL);
}

static struct pp_profile *finish(void)
{
	g_autoptr(GBytes) file = pp_trace_end(&writer);

	return load((struct pp_bytes){ g_bytes_get_data(file, NULL), g_bytes_get_size(file) });
}

static void check_stack(const struct pp_profile *profile, size_t sample, const char *wanted)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (uint32_t stack = pp_profile_sample(profile, sample)->stack; stack != PP_EMPTY_STACK;
	     stack = pp_stacks_parent(&profile->stacks, stack))
		g_string_prepend_c(
			g_string_prepend(text, pp_profile_leaf_function(profile, stack)->name),
			';');
	ck_assert_str_eq(text->str + 1, wanted);
}

static void load_method(uint64_t avma, const char *type, const char *name)
{
	pp_trace_event(&writer, 1, PP_CLR_PROVIDER, PP_CLR_METHOD_LOAD, "888444sss2", avma, U64(0),
		       avma, 64, 0, 8, type, name, "void  ()", 0);
}

static void sample(uint64_t time_us, uint64_t wrapper, uint64_t method)
{
	pp_trace_stack(&writer, (uint64_t[]){ method + 8, wrapper + 8, POOL + 8 }, 3);
	pp_trace_event(&writer, time_us, PP_CLR_SAMPLE_PROVIDER, 0, "4", 2);
}

/*
 * From 1 ms to 5 ms, the thread resumes Walk, which Walk and then Root await. At 7 ms it resumes
 * Leaf, which Root awaits. Another thread sends the buffer at 9 ms.
 */
static void write_chains(uint32_t version)
{
	writer = pp_trace_begin(version);
	load_method(POOL, "Pool", "Run");
	load_method(WRAPPER_0, SERVICES "AsyncProfiler+ContinuationWrapper",
		    "Continuation_Wrapper_0");
	load_method(WRAPPER_1, SERVICES "AsyncProfiler+ContinuationWrapper",
		    "Continuation_Wrapper_1");
	load_method(ROOT, "App", "Root");
	load_method(WALK, "App", "Walk");
	load_method(LEAF, "App", "Leaf");
	load_method(OTHER, "App", "Other");
	sample(2000, WRAPPER_0, WALK);
	sample(3000, WRAPPER_1, WALK);
	sample(4000, WRAPPER_0, OTHER);
	sample(6000, WRAPPER_0, WALK);
	sample(8000, WRAPPER_0, LEAF);
	sample(10000, WRAPPER_0, LEAF);
	writer.tid = 2;
	// The manifest adds a record with the id 77, which must be skipped.
	// clang-format off
	GByteArray *buffer = pp_trace_pack(
		"1448488" "1u2uuuu11111" "1u11" "1u2111uuuu" "1u" "1u2111uuuuu",
		1, 0, 0, U64(1), 5, U64(PP_TRACE_START_US) * 1000, U64(0),
		22, U64(0), 13, U64(1000000000), U64(0), U64(0), U64(0), 32, 1, 77, 1, 1,
		77, U64(0), 1, 0,
		7, U64(1000000), 10, 0, 0, 3, U64(1), U64(WALK + 4), U64(0),
		U64(2 * (WALK - ROOT) - 1),
		3, U64(4000000),
		16, U64(2000000), 11, 0, 0, 2, U64(2), U64(LEAF), U64(0), U64(2 * (LEAF - ROOT) - 1),
		U64(0));
	// clang-format on

	pp_trace_event(&writer, 9000, PP_CLR_ASYNC_PROVIDER, PP_CLR_ASYNC_BUFFER, "b", buffer);
}

START_TEST(a_chain_gives_the_awaiters_of_the_method_that_runs)
{
	write_chains(_i);
	g_autoptr(pp_profile) profile = finish();

	check_stack(profile, 0, "App.Root;App.Walk;App.Walk");
	check_stack(profile, 1, "App.Root;App.Walk");
	check_stack(profile, 2, "Pool.Run;App.Other"); // not in the chain
	check_stack(profile, 3, "Pool.Run;App.Walk");  // between resumptions
	check_stack(profile, 4, "App.Root;App.Leaf");
	check_stack(profile, 5, "Pool.Run;App.Leaf"); // after the last buffer
	ck_assert(pp_profile_sample(profile, 2)->flags & PP_SAMPLE_UNSTITCHED);
}
END_TEST

#define NAMED(event_name, time_us, provider, ...)                                                  \
	(writer.name = (event_name), pp_trace_event(&writer, time_us, provider, 0, __VA_ARGS__))

/* Two processes have different code at one address, and the second one collects garbage. */
static void write_machine(void)
{
	static const char *const names[] = { "compress", "void [App] App::Main()[OptimizedTier1]" };

	writer = pp_trace_begin(6);
	for (uint32_t i = 0; i < 2; i++) {
		writer.pid = 100 + i;
		writer.tid = 1 + i;
		NAMED("ExistingProcess", 0, "Universal.System", "utt", U64(0), i ? "app" : "gzip",
		      "");
		NAMED("ProcessMapping", 0, "Universal.System", "uuuutu", U64(i), U64(POOL),
		      U64(ROOT), U64(0), "", U64(0));
		pp_trace_stack(&writer, (uint64_t[]){ U64(-4000), POOL + 8 }, 2);
		NAMED("cpu", 1000 + i, "Universal.Events", "u", U64(1 + i));
		NAMED("ProcessSymbol", 5000, "Universal.System", "uuuut", U64(i), U64(i), U64(POOL),
		      U64(POOL + 64), names[i]);
	}
	NAMED("ProcessSymbol", 5000, "Universal.System", "uuuut", U64(9), U64(9), U64(-4096),
	      U64(-2048), "do_syscall");
	writer.name = "";
	pp_trace_event(&writer, 3000, PP_CLR_PROVIDER, PP_CLR_GC_START, "444428", 1, 2, 1, 0, 0,
		       U64(0));
}

START_TEST(the_processes_of_a_machine_are_kept_apart)
{
	write_machine();
	g_autoptr(pp_profile) profile = finish();
	g_autoptr(pp_gc_stats) gc = pp_gc_stats_create(profile);

	ck_assert_uint_eq(profile->processes->len, 2);
	ck_assert_str_eq(pp_profile_process(profile, 0)->command, "gzip");
	ck_assert_str_eq(pp_profile_thread(profile, 1)->name, "worker");
	ck_assert_int_eq(profile->mode, PP_MODE_CPU);
	check_stack(profile, 0, "compress;do_syscall");
	check_stack(profile, 1, "App.Main;do_syscall");
	ck_assert_uint_eq(pp_profile_sample(profile, 1)->weight, 2000000);
	ck_assert_uint_eq(gc->collections->len, 1);
	ck_assert_uint_eq(g_array_index(gc->collections, struct pp_collection, 0).process, 1);
}
END_TEST

START_TEST(damage_leaves_each_sample_a_stack)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);

	if (_i % 2)
		write_machine();
	else
		write_chains(6);
	g_autoptr(GBytes) file = pp_trace_end(&writer);
	size_t size = g_bytes_get_size(file);

	for (int round = 0; round < 100; round++) {
		g_autofree uint8_t *bytes = g_memdup2(g_bytes_get_data(file, NULL), size);

		bytes[g_rand_int_range(random, round % 2 ? 0 : size - 110, size)] =
			g_rand_int(random);
		g_autoptr(pp_profile) profile = load((struct pp_bytes){ bytes, size });

		for (size_t i = 0; profile && i < profile->samples->len; i++)
			ck_assert_uint_ne(pp_profile_sample(profile, i)->stack, PP_EMPTY_STACK);
	}
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, a_chain_gives_the_awaiters_of_the_method_that_runs, 5, 7);
	tcase_add_test(tests, the_processes_of_a_machine_are_kept_apart);
	tcase_add_loop_test(tests, damage_leaves_each_sample_a_stack, 0, 4);
}
