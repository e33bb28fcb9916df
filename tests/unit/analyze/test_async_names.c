/*
 * The name contract. tests/e2e/test_async_dotnet.py holds the names of .NET 10 against the runtime.
 */
#include <string.h>

#include "analyze/runtimes/async_names.h"
#include "tests/unit/support/testing.h"

#define SERVICES "System.Runtime.CompilerServices."
#define BOX SERVICES "AsyncTaskMethodBuilder+AsyncStateMachineBox<int,App+<Leaf>d__5>"

static const struct {
	const char *function;
	enum pp_async_role role;
} roles[] = {
	{ BOX ".MoveNext", PP_ASYNC_RESUMES_METHOD },
	{ BOX ".ExecuteFromThreadPool", PP_ASYNC_RESUMES_METHOD },
	{ BOX ".ExecutionContextCallback", PP_ASYNC_PLUMBING },
	{ "System.Threading.Tasks.Task.ExecuteWithThreadLocal", PP_ASYNC_RUNS_DELEGATE },
	{ SERVICES "PoolingAsyncValueTaskMethodBuilder+StateMachineBox<int,A+<B>d__1>.MoveNext",
	  PP_ASYNC_RESUMES_UNKNOWN },
	{ SERVICES "AsyncMethodBuilderCore.Start", PP_ASYNC_STARTS_METHOD },
	{ SERVICES "AsyncValueTaskMethodBuilder<int>.Start", PP_ASYNC_STARTS_METHOD },
	{ "System.Threading.ExecutionContext.RunInternal", PP_ASYNC_PLUMBING },
	{ "System.Threading.ThreadPoolWorkQueue.Dispatch", PP_ASYNC_PLUMBING },
	{ "System.Threading.Tasks.Task<int>.TrySetResult", PP_ASYNC_PLUMBING },

	{ SERVICES "AsyncHelpers+RuntimeAsyncTask<int>.DispatchContinuations",
	  PP_ASYNC_RESUMES_UNKNOWN },
	{ SERVICES "AsyncHelpers+RuntimeAsyncTask<int>.InstrumentedDispatchContinuations",
	  PP_ASYNC_RESUMES_UNKNOWN },
	{ BOX ".MoveNextAsDispatcher", PP_ASYNC_RESUMES_METHOD },
	{ SERVICES "AsyncStateMachineDispatcher.MoveNext", PP_ASYNC_RESUMES_METHOD },
	{ BOX ".ExecuteDirectly", PP_ASYNC_RESUMES_METHOD },
	{ SERVICES "AsyncProfiler+ResumeAsyncContext.Resume", PP_ASYNC_PLUMBING },
	{ SERVICES "RuntimeAsyncTaskContinuation+TaskContinuationResume.ResumeTaskContinuation",
	  PP_ASYNC_PLUMBING },
	{ "System.Threading.Tasks.Sources.ManualResetValueTaskSourceCore<int>.SignalCompletion",
	  PP_ASYNC_PLUMBING },
	{ BOX ".InstrumentedMoveNext", PP_ASYNC_PLUMBING },

	{ "std::__n4861::coroutine_handle<void>::resume", PP_ASYNC_PLUMBING },

	// The program's own, and the runtime's that do real work.
	{ "App+<Leaf>d__5.MoveNext", PP_ASYNC_NONE },
	{ "App.AsyncStateMachineDispatcher.MoveNext", PP_ASYNC_NONE },
	{ "App.DispatchContinuations", PP_ASYNC_NONE },
	{ SERVICES "OtherDispatcher.MoveNext", PP_ASYNC_NONE },
	{ "System.Collections.Generic.List+Enumerator<" BOX ">.MoveNext", PP_ASYNC_NONE },
	{ "System.Threading.Tasks.Task.Delay", PP_ASYNC_NONE },
	{ "System.Threading.Tasks.Task.Wait", PP_ASYNC_NONE },
};

START_TEST(each_name_has_its_role)
{
	for (size_t i = 0; i < G_N_ELEMENTS(roles); i++)
		ck_assert_msg(pp_async_role(roles[i].function) == roles[i].role, "%s",
			      roles[i].function);
}
END_TEST

START_TEST(the_wrappers_are_exactly_32)
{
	size_t rows = 0;

	for (const struct pp_async_name *name = pp_async_names; name->pattern; name++)
		rows += strstr(name->pattern, "Continuation_Wrapper") != NULL;
	ck_assert_uint_eq(rows, 32);
	for (int i = -1; i < 400; i++) {
		g_autofree char *name = g_strdup_printf(
			SERVICES "AsyncProfiler+ContinuationWrapper.Continuation_Wrapper_%d", i);

		ck_assert_int_eq(pp_async_role(name),
				 i >= 0 && i < 32 ? PP_ASYNC_RESUMES_UNKNOWN : PP_ASYNC_PLUMBING);
	}
}
END_TEST

static const struct {
	const char *function, *method, *machine;
} machines[] = {
	{ "Shop.App+<Leaf>d__5.MoveNext", "Shop.App.Leaf", "<Leaf>d__5" },
	{ "Cache+<Get>d__3<__Canon,int[]>.MoveNext", "Cache.Get", "<Get>d__3" },
	{ "App+<>c+<<Main>b__0_0>d.MoveNext", "App+<>c.<Main>b__0_0", "<<Main>b__0_0>d" },
	{ "Program+<<Main>$>d__0.MoveNext", "Program.<Main>$", "<<Main>$>d__0" },
	{ "App+<Shop-IRun-Go>d__1.MoveNext", "App.Shop-IRun-Go", "<Shop-IRun-Go>d__1" },
	{ BOX ".MoveNext", NULL, NULL },
	{ "App+<Leaf>d__5.SetStateMachine", NULL, NULL },
	{ "App+Enumerator.MoveNext", NULL, NULL },
	{ "App+<Leaf.MoveNext", NULL, NULL },
	{ ".MoveNext", NULL, NULL },
};

START_TEST(a_state_machine_is_named_after_its_method)
{
	g_autofree char *machine = NULL;
	g_autofree char *method = pp_state_machine_method(machines[_i].function, &machine);

	ck_assert_pstr_eq(method, machines[_i].method);
	ck_assert_pstr_eq(machine, machines[_i].machine);
}
END_TEST

START_TEST(any_name_only_loses_characters)
{
	static const char *const parts[] = { "<", ">", "+", ".", "d", "__1", "A", "d.MoveNext" };
	g_autoptr(GRand) random = g_rand_new_with_seed(6);

	for (int round = 0; round < 20000; round++) {
		g_autoptr(GString) name = g_string_new("");

		for (int i = round % 10; i > 0; i--)
			g_string_append(name, parts[g_rand_int_range(random, 0, 8)]);
		g_autofree char *bare = pp_without_generic_arguments(name->str);
		g_autofree char *machine = NULL;
		g_autofree char *method = pp_state_machine_method(name->str, &machine);

		if (strlen(bare) > name->len || !method != !machine ||
		    (method && strlen(method) >= name->len))
			ck_abort_msg("%s", name->str);
	}
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_test(tests, each_name_has_its_role);
	tcase_add_test(tests, the_wrappers_are_exactly_32);
	tcase_add_loop_test(tests, a_state_machine_is_named_after_its_method, 0,
			    G_N_ELEMENTS(machines));
	tcase_add_test(tests, any_name_only_loses_characters);
}
