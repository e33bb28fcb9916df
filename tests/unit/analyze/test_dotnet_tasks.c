/* Reading .NET's task events, in orders seen on .NET 10 and in others. */
#include <stdlib.h>
#include <string.h>

#include "analyze/runtimes/dotnet_tasks.h"
#include "format/dotnet/clr_events.h"
#include "tests/unit/support/testing.h"
#include "tests/unit/support/trace_writer.h"

/*
 * A word for each event, a microsecond apart. Tasks are digits. "m1", "d1", "p1" and "u1" begin a
 * method, a delegate, a promise and an Unwrap; "a12": 2 awaits 1; "w1": a blocking wait; "j1": a
 * child joins 1; "e1": its end; "(1" and ")" run it; "[1" and "]" announce its completion;
 * "t2" changes thread; "!" loses an event.
 */
static void write_event(struct pp_trace_writer *writer, uint64_t us, const char *word)
{
	const char *provider = PP_CLR_TASK_PROVIDER;
	int task = word[1] - '0';
	g_autofree char *name = *word == 'u' ? g_strdup("Task.Unwrap")
					     : g_strdup_printf("%s%d",
							       *word == 'm'   ? "Async: "
							       : *word == 'd' ? "Task: "
									      : "",
							       task);

	if (strchr("mdpu", *word))
		pp_trace_event(writer, us, provider, 14, "4s8", task, name, UINT64_C(0));
	else if (*word == 'a' || *word == 'w')
		pp_trace_event(writer, us, provider, 10, "44444", 1, 0, task, *word == 'a' ? 2 : 1,
			       *word == 'a' ? word[2] - '0' : 0);
	else if (*word == 'e' || *word == 'j')
		pp_trace_event(writer, us, provider, *word == 'e' ? 15 : 16, "44", task, 1);
	else if (*word == '(' || *word == '[')
		pp_trace_event(writer, us, provider, 17, "44", task, *word == '(' ? 2 : 0);
	else if (*word == ')' || *word == ']')
		pp_trace_event(writer, us, provider, 18, "4", *word == ')' ? 2 : 0);
	else if (*word == 't')
		writer->tid = task;
	else if (*word == '!')
		writer->sequences[writer->tid]++;
}

static struct pp_dotnet_tasks *read_script(const char *script)
{
	struct pp_trace_writer writer = pp_trace_begin(4);
	g_auto(GStrv) words = g_strsplit(script, " ", -1);

	writer.tid = 1;
	for (size_t i = 0; words[i]; i++)
		write_event(&writer, i, words[i]);
	g_autoptr(GBytes) file = pp_trace_end(&writer);
	g_autoptr(pp_nettrace) trace = pp_nettrace_parse(
		(struct pp_bytes){ g_bytes_get_data(file, NULL), g_bytes_get_size(file) }, NULL);

	return pp_dotnet_tasks_read(trace);
}

static const struct pp_dotnet_task *task_at(const struct pp_dotnet_tasks *tasks, uint32_t index)
{
	return &g_array_index(tasks->tasks, struct pp_dotnet_task, index);
}

/*
 * At the "@" of a script, the chain of what thread 1 runs, from the leaf; "?" if events were lost.
 */
static const struct {
	const char *script, *chain;
} cases[] = {
	{ "m1 m2 a12 m3 a23 (1 @ )", "123" },
	{ "m1 (1 ) @", "" },
	// The parent's await is recorded only after the child has begun to run.
	{ "t2 m1 t1 (1 @ t2 m2 a12 t1 )", "12" },
	{ "m1 m2 a12 (1 e1 [1 (2 @ ) ] )", "2" },
	{ "m1 m2 a12 (1 e1 [1 (2 ) @ ] )", "12" },
	{ "m1 m2 a12 m3 a13 (1 @ )", "12" },
	{ "d1 d2 t2 (2 w1 t1 (1 @ )", "12" },
	// WhenAll has the child that joins it, and not the task that was merely started beside it.
	{ "m1 m2 p3 m4 a34 (1 @ e1 [1 j3 ] )", "134" },
	{ "m1 m2 p3 m4 a34 (2 @ e2 ) [1 j3 ]", "2" },
	{ "m1 (1 @ e1 [1 p3 j3 m4 a34 ] )", "1" },
	{ "m1 p3 (1 @ j3 )", "1" },
	// Task.Run(async ...), before and after the lambda's first wait.
	{ "d1 u2 m4 a24 (1 @ m3 ) (3 e3 [3 j2 ] )", "14" },
	{ "d1 u2 m4 a24 (1 m3 ) (3 @ e3 [3 j2 ] )", "34" },
	{ "m3 d1 u2 m4 a24 (1 @ ) [3 j2 ]", "1" },
	// A task that is over before it can be awaited, and one that was only set off.
	{ "m2 t2 (2 d1 t1 (1 @ ) e1 t2 )", "12" },
	{ "m2 t2 (2 d1 t1 (1 @ t2 ) t1 ) e1", "1" },
	{ "m2 t2 (2 e2 [2 d1 t1 (1 @ ) e1 t2 ] )", "1" },
	// An id that comes again is another task.
	{ "m1 m2 a12 e1 m1 (1 @ )", "1" },
	{ "m1 m2 a12 (1 @ ! m3 )", "" },
	{ "m1 m2 a12 ! m3 (1 @ )", "12?" },
	{ "m1 m2 a12 (1 @ ) e1 e2 ! m3", "12" },
	{ "m1 ) ] (1 @ )", "1" },
	{ "m1 m2 (1 (2 ] @", "" },
};

START_TEST(events_give_the_running_task_and_its_parents)
{
	const char *script = cases[_i].script;
	g_autoptr(pp_dotnet_tasks) tasks = read_script(script);
	g_autoptr(GString) chain = g_string_new("");
	uint64_t us = PP_TRACE_START_US;

	for (; *script != '@'; script++)
		us += *script == ' ';
	uint32_t run = pp_dotnet_run_at(tasks, 1, 1000 * us);
	uint32_t index =
		run == PP_NONE ? run : g_array_index(tasks->runs, struct pp_dotnet_run, run).task;

	for (; index != PP_NONE; index = task_at(tasks, index)->parent) {
		const struct pp_dotnet_task *task = task_at(tasks, index);

		g_string_append(chain, task->name);
		if (task->parent == PP_NONE && task->may_have_lost_parent)
			g_string_append_c(chain, '?');
	}
	ck_assert_str_eq(chain->str, cases[_i].chain);
}
END_TEST

START_TEST(events_in_any_order_give_indexes_in_range)
{
	static const char kinds[] = "mdpuawej(([[)]t!";
	g_autoptr(GRand) random = g_rand_new_with_seed(6);

	for (int round = 0; round < 300; round++) {
		g_autoptr(GString) script = g_string_new("m1");

		for (int i = 0; i < 60; i++)
			g_string_append_printf(script, " %c%d",
					       kinds[g_rand_int_range(random, 0, 16)],
					       g_rand_int_range(random, 11, 40));
		g_autoptr(pp_dotnet_tasks) tasks = read_script(script->str);
		bool is_sound = true;

		for (uint32_t i = 0; i < tasks->tasks->len; i++)
			is_sound &= task_at(tasks, i)->parent + 1 <= tasks->tasks->len;
		for (uint32_t i = 0; i < tasks->runs->len; i++) {
			struct pp_dotnet_run run =
				g_array_index(tasks->runs, struct pp_dotnet_run, i);

			is_sound &= run.task < tasks->tasks->len && run.outer + 1 <= i;
		}
		ck_assert_msg(is_sound, "%s", script->str);
	}
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, events_give_the_running_task_and_its_parents, 0,
			    G_N_ELEMENTS(cases));
	tcase_add_test(tests, events_in_any_order_give_indexes_in_range);
}
