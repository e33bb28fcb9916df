/* The rules for thread states, on stacks made for each. */
#include "analyze/passes/processes.h"
#include "analyze/passes/states.h"
#include "format/stream/records.h"
#include "tests/unit/support/testing.h"

/* There is one pause. A sample stands for 100 ns. */
enum { PAUSE_START_NS = 1000, PAUSE_END_NS = 2000, INSIDE = 1500, OUTSIDE = 50000000 };
enum { RUNS, FAULTS, SLEEPS, WAITS /* with no timeout */ };

#define CLR_WAIT "libcoreclr.so!a libc.so.6!pthread_cond_wait"
#define PYTHON "python3!_PyEval_EvalFrameDefault "
#define AOT "app!__managed__Main app!app_Program__Work "

/* Frames are MODULE!FUNCTION, outermost first, and JIT code has no module. */
static const struct {
	const char *stack;
	int doing, time_ns;
	enum pp_mark mark;
	enum pp_state want;
	const char *thread;
} cases[] = {
	{ "app!main", RUNS, INSIDE, 0, PP_EXTERNAL, "" },
	{ "Work", RUNS, OUTSIDE, 0, PP_MANAGED, "" },
	{ "Work", FAULTS, OUTSIDE, 0, PP_MANAGED, "" },
	{ "Work libz.so!deflate", RUNS, INSIDE, 0, PP_EXTERNAL, "" },
	{ "Work libz.so!deflate Callback", RUNS, OUTSIDE, 0, PP_MANAGED, "" },

	{ "Work " CLR_WAIT, WAITS, OUTSIDE, PP_MARK_TRAPPED, PP_TRAPPED, "" },
	{ "Work " CLR_WAIT, WAITS, INSIDE, PP_MARK_EXTERNAL, PP_TRAPPED, "" },
	{ "Work libc.so.6!restore " CLR_WAIT, WAITS, INSIDE, 0, PP_TRAPPED, "" },
	{ "Work " CLR_WAIT, WAITS, OUTSIDE, 0, PP_EXTERNAL, "" },
	{ "Work " CLR_WAIT, SLEEPS, INSIDE, 0, PP_EXTERNAL, "" },
	{ "System.Threading.Monitor.Wait " CLR_WAIT, WAITS, INSIDE, 0, PP_EXTERNAL, "" },
	{ CLR_WAIT, WAITS, INSIDE, 0, PP_EXTERNAL, "" },
	{ "Work libcoreclr.so!a", RUNS, OUTSIDE, PP_MARK_MANAGED, PP_MANAGED, "" },
	{ "libcoreclr.so!a", RUNS, OUTSIDE, PP_MARK_MANAGED, PP_EXTERNAL, ".NET BGC" },

	{ "Work mono-sgen!a libc.so.6!sem_wait", WAITS, INSIDE, 0, PP_TRAPPED, "" },
	{ "Work mono-sgen!a libc.so.6!sigsuspend", SLEEPS, INSIDE, 0, PP_EXTERNAL, "" },
	{ "mscorlib.dll.so!a", RUNS, OUTSIDE, 0, PP_MANAGED, "" },

	{ "Work libjvm.so!SafepointSynchronize::block", WAITS, OUTSIDE, 0, PP_TRAPPED, "" },
	{ "libjvm.so!SafepointSynchronize::block", WAITS, INSIDE, 0, PP_EXTERNAL, "" },
	{ "Work libjvm.so!JVM_Sleep", SLEEPS, INSIDE, 0, PP_EXTERNAL, "" },

	{ PYTHON "python3!long_add", RUNS, OUTSIDE, 0, PP_MANAGED, "" },
	{ PYTHON "python3!take_gil", SLEEPS, OUTSIDE, 0, PP_TRAPPED, "" },
	{ PYTHON "python3!a libc.so.6!pthread_cond_timedwait", SLEEPS, OUTSIDE, 0, PP_TRAPPED, "" },
	{ "libpython3.so!a libc.so.6!pthread_cond_timedwait", SLEEPS, OUTSIDE, 0, PP_TRAPPED, "" },
	{ PYTHON "ext.so!a python3!b libc.so.6!pthread_cond_timedwait", SLEEPS, OUTSIDE, 0,
	  PP_TRAPPED, "" },
	{ PYTHON "python3!b ext.so!a libc.so.6!pthread_cond_timedwait", SLEEPS, OUTSIDE, 0,
	  PP_EXTERNAL, "" },
	{ PYTHON "python3!a libc.so.6!sem_wait", WAITS, OUTSIDE, 0, PP_EXTERNAL, "" },

	{ AOT, RUNS, OUTSIDE, 0, PP_MANAGED, "" },
	{ AOT "app!Thread::WaitForGC", WAITS, OUTSIDE, 0, PP_TRAPPED, "" },
	{ AOT "app!SystemNative_Read libc.so.6!read", SLEEPS, OUTSIDE, 0, PP_EXTERNAL, "" },
};

static struct pp_profile *profile_with_a_pause(const char *thread)
{
	const struct pp_record records[] = {
		{ .type = PP_RECORD_THREAD, .time_ns = 1, .thread = { 7, pp_text_bytes(thread) } },
		{ .type = PP_RECORD_PAUSE,
		  .time_ns = PAUSE_END_NS,
		  .pause.start_ns = PAUSE_START_NS },
	};
	struct pp_recording *recording = pp_recording_create();
	struct pp_image *image =
		pp_recording_begin_image(recording, "test",
					 &(struct pp_record){
						 .type = PP_RECORD_PROCESS,
						 .time_ns = 1,
						 .process = { .pid = 7, .realtime_ns = 1 },
					 });

	for (size_t i = 0; i < G_N_ELEMENTS(records); i++)
		pp_image_add_record(image, &records[i]);
	pp_recording_finish(recording);
	struct pp_profile *profile = pp_profile_create(recording);

	pp_find_processes(profile);
	return profile;
}

static uint32_t module_named(struct pp_profile *profile, const char *name)
{
	struct pp_profile_module module = { .name = pp_profile_intern(profile, name) };

	for (size_t i = 0; i < profile->modules->len; i++)
		if (pp_profile_module(profile, i)->name == module.name)
			return i;
	return g_array_append_val(profile->modules, module)->len - 1;
}

static uint32_t add_stack(struct pp_profile *profile, const char *text)
{
	g_auto(GStrv) frames = g_strsplit(text, " ", -1);
	uint32_t stack = PP_EMPTY_STACK;

	for (char **frame = frames; *frame && **frame; frame++) {
		g_auto(GStrv) parts = g_strsplit(*frame, "!", 2);
		struct pp_function function = {
			.name = parts[1] ? parts[1] : parts[0],
			.module = module_named(profile, parts[1] ? parts[0] : "[jit]"),
			.kind = parts[1] ? PP_FUNCTION_NATIVE : PP_FUNCTION_JIT,
		};
		struct pp_frame added = { .function = pp_profile_add_function(profile, &function) };

		stack = pp_stacks_push(&profile->stacks, stack,
				       pp_profile_add_frame(profile, &added));
	}
	return stack;
}

START_TEST(each_stack_gets_its_state)
{
	g_autoptr(pp_profile) profile = profile_with_a_pause(cases[_i].thread);
	struct pp_sample sample = {
		.time_ns = cases[_i].time_ns,
		.weight = 100,
		.stack = add_stack(profile, cases[_i].stack),
		.flags = (cases[_i].doing == WAITS ? PP_SAMPLE_UNTIMED_WAIT : 0) |
			 (cases[_i].doing >= SLEEPS ? PP_SAMPLE_HAS_SYSCALL : 0),
		.activity = cases[_i].doing == RUNS ? PP_RUNNING : PP_BLOCKED,
		.mark = cases[_i].mark,
	};

	g_array_append_val(profile->samples, sample);
	pp_states_classify(profile, NULL);
	ck_assert_str_eq(pp_state_name(pp_profile_sample(profile, 0)->state),
			 pp_state_name(cases[_i].want));
}
END_TEST

START_TEST(a_released_thread_is_trapped_only_until_it_gets_a_cpu)
{
	g_autoptr(pp_profile) profile = profile_with_a_pause("");
	struct pp_sample sample = { .time_ns = PAUSE_END_NS,
				    .weight = 900,
				    .stack = add_stack(profile, "Work " CLR_WAIT),
				    .flags = PP_SAMPLE_UNTIMED_WAIT,
				    .activity = PP_BLOCKED };

	g_array_append_val(profile->samples, sample);
	sample.activity = PP_RUNNABLE;
	sample.time_ns += OUTSIDE;
	g_array_append_val(profile->samples, sample);
	sample.stop = PP_STOP_UNSEEN;
	g_array_append_val(profile->samples, sample);
	pp_states_classify(profile, NULL);
	ck_assert_int_eq(pp_profile_sample(profile, 1)->state, PP_TRAPPED);
	ck_assert_int_eq(pp_profile_sample(profile, 2)->state, PP_NO_STATE);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_test(tests, a_released_thread_is_trapped_only_until_it_gets_a_cpu);
	tcase_add_loop_test(tests, each_stack_gets_its_state, 0, G_N_ELEMENTS(cases));
}
