#include "analyze/runtimes/async_names.h"

#include <stdbool.h>
#include <string.h>

#define SERVICES "System.Runtime.CompilerServices."
#define THREADING "System.Threading."
#define TASKS "System.Threading.Tasks."

// clang-format off
#define WRAPPER(index) { SERVICES "*.Continuation_Wrapper_" #index, PP_ASYNC_RESUMES_UNKNOWN }

const struct pp_async_name pp_async_names[] = {
	/* .NET 11, from its development sources. */
	WRAPPER(0), WRAPPER(1), WRAPPER(2), WRAPPER(3), WRAPPER(4), WRAPPER(5), WRAPPER(6),
	WRAPPER(7), WRAPPER(8), WRAPPER(9), WRAPPER(10), WRAPPER(11), WRAPPER(12), WRAPPER(13),
	WRAPPER(14), WRAPPER(15), WRAPPER(16), WRAPPER(17), WRAPPER(18), WRAPPER(19), WRAPPER(20),
	WRAPPER(21), WRAPPER(22), WRAPPER(23), WRAPPER(24), WRAPPER(25), WRAPPER(26), WRAPPER(27),
	WRAPPER(28), WRAPPER(29), WRAPPER(30), WRAPPER(31),
	{ SERVICES "*.DispatchContinuations",			PP_ASYNC_RESUMES_UNKNOWN },
	{ SERVICES "*.InstrumentedDispatchContinuations",	PP_ASYNC_RESUMES_UNKNOWN },
	{ SERVICES "*.MoveNextAsDispatcher",			PP_ASYNC_RESUMES_METHOD },
	{ SERVICES "AsyncStateMachineDispatcher.MoveNext",	PP_ASYNC_RESUMES_METHOD },
	{ SERVICES "*+AsyncStateMachineDispatcher.MoveNext",	PP_ASYNC_RESUMES_METHOD },
	{ SERVICES "*.InstrumentedMoveNext",			PP_ASYNC_PLUMBING },
	{ SERVICES "*AsyncStateMachineBox.ExecuteDirectly",	PP_ASYNC_RESUMES_METHOD },
	{ SERVICES "*AsyncStateMachineDispatcher.ExecuteDirectly", PP_ASYNC_RESUMES_METHOD },
	{ SERVICES "AsyncHelpers+RuntimeAsyncTask*",		PP_ASYNC_PLUMBING },
	{ SERVICES "RuntimeAsyncTaskContinuation*",		PP_ASYNC_PLUMBING },
	{ SERVICES "AsyncProfiler*",				PP_ASYNC_PLUMBING },
	{ SERVICES "AsyncStateMachineDiagnostics*",		PP_ASYNC_PLUMBING },
	{ SERVICES "AsyncStateMachineDispatcher*",		PP_ASYNC_PLUMBING },
	{ TASKS "Task.ExecuteDirectly",				PP_ASYNC_PLUMBING },
	{ TASKS "Sources.ManualResetValueTaskSourceCore*",	PP_ASYNC_PLUMBING },

	/*
	 * .NET 10. A "box" is the AsyncStateMachineBox that holds a suspended method's state. The
	 * JIT may inline its MoveNext into the method that calls it.
	 */
	{ SERVICES "*AsyncStateMachineBox.MoveNext",		PP_ASYNC_RESUMES_METHOD },
	{ SERVICES "*AsyncStateMachineBox.ExecuteFromThreadPool", PP_ASYNC_RESUMES_METHOD },
	{ SERVICES "*+StateMachineBox.MoveNext",		PP_ASYNC_RESUMES_UNKNOWN },
	{ TASKS "Task.ExecuteWithThreadLocal",			PP_ASYNC_RUNS_DELEGATE },

	{ SERVICES "*MethodBuilder.Start",			PP_ASYNC_STARTS_METHOD },
	{ SERVICES "AsyncMethodBuilderCore.Start",		PP_ASYNC_STARTS_METHOD },

	{ SERVICES "AsyncTaskMethodBuilder*",			PP_ASYNC_PLUMBING },
	{ SERVICES "AsyncValueTaskMethodBuilder*",		PP_ASYNC_PLUMBING },
	{ SERVICES "AsyncVoidMethodBuilder*",			PP_ASYNC_PLUMBING },
	{ SERVICES "AsyncIteratorMethodBuilder*",		PP_ASYNC_STARTS_METHOD },
	{ SERVICES "PoolingAsyncValueTaskMethodBuilder*",	PP_ASYNC_PLUMBING },
	{ SERVICES "AsyncMethodBuilderCore*",			PP_ASYNC_PLUMBING },
	{ SERVICES "TaskAwaiter+<>c*",				PP_ASYNC_PLUMBING },
	{ SERVICES "YieldAwaitable+YieldAwaiter+<>c*",		PP_ASYNC_PLUMBING },
	{ SERVICES "YieldAwaitable+YieldAwaiter.RunAction",	PP_ASYNC_PLUMBING },
	{ THREADING "ExecutionContext.Run*",			PP_ASYNC_PLUMBING },
	{ THREADING "ThreadPoolWorkQueue.Dispatch*",		PP_ASYNC_PLUMBING },
	{ THREADING "ThreadPool+<>c*",				PP_ASYNC_PLUMBING },
	{ THREADING "QueueUserWorkItemCallback*",		PP_ASYNC_PLUMBING },
	{ TASKS "AwaitTaskContinuation*",			PP_ASYNC_PLUMBING },
	{ TASKS "Task.RunContinuations",			PP_ASYNC_PLUMBING },
	{ TASKS "Task.RunOrQueueCompletionAction",		PP_ASYNC_PLUMBING },
	{ TASKS "Task.Finish*",					PP_ASYNC_PLUMBING },
	{ TASKS "Task.TrySetResult",				PP_ASYNC_PLUMBING },
	{ TASKS "Task.ExecuteEntry*",				PP_ASYNC_PLUMBING },
	{ TASKS "Task.ExecuteFromThreadPool",			PP_ASYNC_PLUMBING },
	{ TASKS "Task+<>c.<.cctor>*",				PP_ASYNC_PLUMBING },
	{ TASKS "*.InnerInvoke",				PP_ASYNC_PLUMBING },

	/* C++20, in libstdc++ and libc++. */
	{ "std::*coroutine_handle::resume",			PP_ASYNC_PLUMBING },
	{ "std::*coroutine_handle::operator()",			PP_ASYNC_PLUMBING },
	{ NULL,							PP_ASYNC_NONE },
};
// clang-format on

enum pp_async_role pp_async_role(const char *function)
{
	// Every pattern begins so, and most names do not.
	if (!g_str_has_prefix(function, "System.") && !g_str_has_prefix(function, "std::"))
		return PP_ASYNC_NONE;
	g_autofree char *bare = pp_without_generic_arguments(function);
	const struct pp_async_name *name = pp_async_names;

	while (name->pattern && !(strncmp(name->pattern, bare, strcspn(name->pattern, "*?")) == 0 &&
				  g_pattern_match_simple(name->pattern, bare)))
		name++;
	return name->role;
}

/* What follows the '>' that closes the '<' at `open`, or NULL. */
static const char *after_brackets(const char *open)
{
	size_t depth = 0;

	for (const char *at = open; *at; at++) {
		depth += *at == '<';
		if (*at == '>' && --depth == 0)
			return at + 1;
	}
	return NULL;
}

/*
 * A '<' directly after a name opens generic arguments. One at the start of a name is part of it, as
 * in the "<Method>d__5" that the C# compiler generates.
 */
char *pp_without_generic_arguments(const char *function)
{
	GString *bare = g_string_new("");

	for (const char *at = function; *at;) {
		bool opens = *at == '<' && at > function && !strchr("+.<", at[-1]);

		if (!opens) {
			g_string_append_c(bare, *at++);
		} else if (after_brackets(at)) {
			at = after_brackets(at);
		} else {
			g_string_append(bare, at);
			break;
		}
	}
	return g_string_free(bare, false);
}

/* The end of "<Method>" in "<Method>d__5", or in a lambda's "<<Main>b__0>d"; else NULL. */
static const char *end_of_method(const char *machine)
{
	const char *end = *machine == '<' ? after_brackets(machine) : NULL;

	if (!end || *end != 'd')
		return NULL;
	return end[1 + strspn(end + 1, "_0123456789")] == '\0' ? end : NULL;
}

char *pp_state_machine_short_name(const char *machine)
{
	const char *end = end_of_method(machine);

	return end ? g_strndup(machine + 1, end - machine - 2) : g_strdup(machine);
}

char *pp_state_machine_method(const char *function, char **machine_ret)
{
	static const char suffix[] = ".MoveNext";

	if (!g_str_has_suffix(function, suffix))
		return NULL;
	g_autofree char *whole_type = g_strndup(function, strlen(function) - strlen(suffix));
	g_autofree char *type = pp_without_generic_arguments(whole_type);
	char *plus = strrchr(type, '+');

	if (!plus || !end_of_method(plus + 1))
		return NULL;
	g_autofree char *method = pp_state_machine_short_name(plus + 1);

	*machine_ret = g_strdup(plus + 1);
	*plus = '\0';
	return g_strconcat(type, ".", method, NULL);
}
