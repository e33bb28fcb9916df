#include "output/views/dump_view.h"

#include "analyze/locks/deadlocks.h"
#include "analyze/locks/lock_names.h"
#include "analyze/model/cpu.h"
#include "output/views/health_notes.h"
#include "output/views/left_out_note.h"
#include "output/views/locks_view.h"
#include "output/views/rows.h"

static const struct pp_profile *main_profile(const struct pp_dump *dump)
{
	return dump->profiles->len > 0 ? dump->profiles->pdata[dump->profiles->len - 1] : NULL;
}

static const char *command_of(const struct pp_dump *dump)
{
	const char *title = main_profile(dump) ? pp_profile_title(main_profile(dump)) : "";

	return *title ? title : dump->name;
}

/* The system call that it is in, or an empty text. */
static struct pp_short_text call_of(const struct pp_dump_thread *thread)
{
	const struct pp_sample *sample = thread->sample;

	if (!sample || !(sample->flags & PP_SAMPLE_HAS_SYSCALL))
		return (struct pp_short_text){ "" };
	return pp_syscall_name(pp_profile_thread(thread->profile, sample->thread)->image->machine,
			       sample->syscall);
}

static uint32_t stack_of(const struct pp_dump_thread *thread)
{
	return pp_dump_has_stack(thread) ? thread->sample->stack : PP_EMPTY_STACK;
}

static gboolean has_same_path(const void *one, const void *other)
{
	return g_str_equal(((const struct pp_profile_module *)one)->path,
			   ((const struct pp_profile_module *)other)->path);
}

static void find_unnamed_modules(const struct pp_dump_thread *thread, GPtrArray *modules)
{
	const struct pp_profile *profile = thread->profile;

	for (uint32_t stack = stack_of(thread); stack != PP_EMPTY_STACK;
	     stack = pp_stacks_parent(&profile->stacks, stack)) {
		const struct pp_function *function = pp_profile_leaf_function(profile, stack);

		if (!function->is_unnamed || function->module == PP_NONE)
			continue;
		struct pp_profile_module *module = pp_profile_module(profile, function->module);

		if (module->symbols.problem &&
		    !g_ptr_array_find_with_equal_func(modules, module, has_same_path, NULL))
			g_ptr_array_add(modules, module);
	}
}

/* Modules that lack the same thing share a sentence. */
static void note_unnamed_modules(const struct pp_dump *dump, GPtrArray *notes)
{
	g_autoptr(GPtrArray) modules = g_ptr_array_new();

	for (size_t i = 0; i < dump->threads->len; i++)
		find_unnamed_modules(pp_dump_thread(dump, i), modules);
	while (modules->len > 0) {
		const struct pp_profile_module *first = g_ptr_array_remove_index(modules, 0);
		const char *advice = first->symbols.advice, *joint = ". Likewise ";
		GString *sentence = g_string_new(first->path);

		g_string_append_printf(sentence, " %s%s%s", first->symbols.problem,
				       advice ? ": " : "", advice ?: "");
		for (size_t i = 0; i < modules->len; i++) {
			const struct pp_profile_module *other = modules->pdata[i];

			if (!g_str_equal(other->symbols.problem, first->symbols.problem) ||
			    g_strcmp0(other->symbols.advice, advice) != 0)
				continue;
			g_string_append_printf(sentence, "%s%s", joint, other->name);
			joint = ", ";
			g_ptr_array_remove_index(modules, i--);
		}
		g_ptr_array_add(notes, g_string_free(g_string_append_c(sentence, '.'), false));
	}
}

/* With the warnings, among which are those of patterns that match nothing. */
static void note_left_out(const struct pp_profile *profile, GPtrArray *notes)
{
	const GPtrArray *warnings = profile->recording->warnings;

	if (!pp_filters_leave_frames_out(&profile->options.filters))
		return;
	g_ptr_array_add(notes, pp_describe_left_out(profile, false));
	for (size_t i = 0; i < warnings->len; i++)
		g_ptr_array_add(notes, g_strconcat(warnings->pdata[i], ".", NULL));
}

static GPtrArray *notes_of(const struct pp_dump *dump)
{
	GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);
	size_t cut = 0, unseen = 0;

	for (size_t i = 0; i < dump->notes->len; i++)
		g_ptr_array_add(notes, g_strdup(dump->notes->pdata[i]));
	for (size_t i = 0; i < dump->threads->len; i++) {
		const struct pp_dump_thread *thread = pp_dump_thread(dump, i);

		if (pp_dump_has_stack(thread))
			cut += thread->sample->stop != PP_STOP_ROOT;
		else
			unseen += !g_str_equal(pp_dump_state(thread), "ended");
	}
	if (cut > 0)
		g_ptr_array_add(notes,
				g_strdup_printf("%s cut, at [truncated].",
						pp_plural(cut, "stack is", "stacks are").text));
	if (unseen > 0)
		g_ptr_array_add(notes,
				g_strdup_printf("The stack of %s could not be read.",
						pp_plural(unseen, "thread", "threads").text));
	if (main_profile(dump)) {
		note_left_out(main_profile(dump), notes);
		pp_describe_recorded_notes(notes, main_profile(dump));
	}
	note_unnamed_modules(dump, notes);
	return notes;
}

static int compare_to_wait(const void *sample, const void *wait)
{
	return PP_COMPARE(*(const size_t *)sample, ((const struct pp_waiting *)wait)->sample);
}

/* Its wait for a lock, or NULL. */
static const struct pp_waiting *wait_of(const struct pp_dump_thread *thread)
{
	const GArray *waits = thread->sample ? thread->profile->locks->waits : NULL;

	if (!waits || waits->len == 0)
		return NULL;
	size_t sample = thread->sample - pp_profile_sample(thread->profile, 0);

	return bsearch(&sample, waits->data, waits->len, sizeof(struct pp_waiting),
		       compare_to_wait);
}

/* The first profile that has a deadlock, or NULL. */
static const struct pp_profile *deadlocked_profile(const struct pp_dump *dump)
{
	for (size_t i = 0; i < dump->profiles->len; i++) {
		const struct pp_profile *profile = dump->profiles->pdata[i];

		if (profile->locks->deadlocks->len > 0)
			return profile;
	}
	return NULL;
}

static void print_deadlocks(const struct pp_profile *profile, const struct pp_terminal *terminal)
{
	for (size_t i = 0; profile && i < profile->locks->deadlocks->len; i++) {
		g_autofree char *text = pp_deadlock_describe(
			profile, &g_array_index(profile->locks->deadlocks, struct pp_deadlock, i));

		pp_print_wrapped(terminal, "", "%s", text);
	}
}

static char *describe_state(const struct pp_dump_thread *thread)
{
	struct pp_short_text call = call_of(thread);
	const struct pp_waiting *wait = wait_of(thread);
	g_autofree char *object = wait ? pp_waiting_object(thread->profile, wait) : NULL;
	g_autofree char *clean = pp_text_clean(object ?: "");

	return g_strconcat(pp_dump_state(thread), thread->kernel_state == 't' ? " by a tracer" : "",
			   thread->kernel_state == 'D' &&
					   g_str_equal(pp_dump_state(thread), "blocked")
				   ? " uninterruptibly"
				   : "",
			   *call.text ? " in " : "", call.text, wait ? " for " : "", clean,
			   !wait && thread->sample && thread->sample->state == PP_TRAPPED
				   ? ", held by the runtime"
				   : "",
			   NULL);
}

static char *describe_frame(const struct pp_profile *profile, const struct pp_frame *frame)
{
	const char *module = pp_function_module(profile, frame->function);
	g_autoptr(GString) line = g_string_new(pp_profile_function(profile, frame->function)->name);

	if (frame->is_inlined || frame->is_stitched)
		g_string_append(line, frame->is_inlined ? " (inlined)" : " (awaiting)");
	if (*frame->file && frame->line)
		g_string_append_printf(line, "  at %s:%u", frame->file, frame->line);
	else if (*module)
		g_string_append_printf(line, "  in %s", module);
	return pp_text_clean(line->str);
}

/* A line for each frame, innermost first. One that recursion repeats is given once. */
static char *describe_stack(const struct pp_dump_thread *thread)
{
	const struct pp_profile *profile = thread->profile;
	GString *text = g_string_new(NULL);

	for (uint32_t stack = stack_of(thread); stack != PP_EMPTY_STACK;) {
		const struct pp_frame *frame = pp_profile_leaf(profile, stack);
		g_autofree char *line = describe_frame(profile, frame);
		size_t count = 0;

		for (; stack != PP_EMPTY_STACK && pp_profile_leaf(profile, stack) == frame; count++)
			stack = pp_stacks_parent(&profile->stacks, stack);
		g_string_append_printf(text, "    %s", line);
		if (count > 1)
			g_string_append_printf(text, "  (%zu times)", count);
		g_string_append_c(text, '\n');
	}
	if (text->len == 0 && !g_str_equal(pp_dump_state(thread), "ended"))
		g_string_append(text, "    [no stack]\n");
	return g_string_free(text, false);
}

struct stack_group {
	char *state, *stack;
	GPtrArray *threads;
};

static void group_destroy(void *data)
{
	struct stack_group *group = data;

	g_free(group->state);
	g_free(group->stack);
	g_ptr_array_unref(group->threads);
	g_free(group);
}

/* What is rare comes first: a pool of idle workers is seldom what one looks for. */
static int compare_groups(const void *one, const void *other)
{
	return PP_COMPARE((*(struct stack_group *const *)one)->threads->len,
			  (*(struct stack_group *const *)other)->threads->len);
}

static GPtrArray *group_threads(const struct pp_dump *dump)
{
	GPtrArray *groups = g_ptr_array_new_with_free_func(group_destroy);
	g_autoptr(GHashTable) by_text =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (size_t i = 0; i < dump->threads->len; i++) {
		struct pp_dump_thread *thread = pp_dump_thread(dump, i);
		g_autofree char *state = describe_state(thread), *stack = describe_stack(thread);
		g_autofree char *key = g_strconcat(state, "\n", stack, NULL);
		struct stack_group *group = g_hash_table_lookup(by_text, key);

		if (!group) {
			group = g_new(struct stack_group, 1);
			*group = (struct stack_group){ g_steal_pointer(&state),
						       g_steal_pointer(&stack), g_ptr_array_new() };
			g_hash_table_insert(by_text, g_steal_pointer(&key), group);
			g_ptr_array_add(groups, group);
		}
		g_ptr_array_add(group->threads, thread);
	}
	g_ptr_array_sort(groups, compare_groups);
	return groups;
}

/* 71-78, 81 "worker"; 82 "timer" */
static char *list_threads(const GPtrArray *group)
{
	struct pp_dump_thread *const *threads = (void *)group->pdata;
	GString *list = g_string_new(NULL);

	for (size_t first = 0, last = 0; first < group->len; first = ++last) {
		while (last + 1 < group->len && threads[last + 1]->tid == threads[last]->tid + 1 &&
		       g_str_equal(threads[last + 1]->name, threads[last]->name))
			last++;
		g_string_append_printf(list, "%u", threads[first]->tid);
		if (last > first)
			g_string_append_printf(list, "-%u", threads[last]->tid);
		if (last + 1 < group->len &&
		    g_str_equal(threads[last + 1]->name, threads[last]->name))
			g_string_append(list, ", ");
		else
			g_string_append_printf(list, " \"%s\"%s", threads[last]->name,
					       last + 1 < group->len ? "; " : "");
	}
	return g_string_free(list, false);
}

static void print_group(const struct stack_group *group, const struct pp_terminal *terminal)
{
	g_autofree char *list = list_threads(group->threads);
	g_autofree char *title =
		group->threads->len == 1
			? g_strdup_printf("Thread %s: %s", list, group->state)
			: g_strdup_printf("%s threads: %s",
					  pp_format_count(group->threads->len).text, group->state);

	pp_print_heading(terminal, title);
	if (group->threads->len > 1)
		pp_print_wrapped(terminal, "  ", "%s", list);
	fputs(group->stack, terminal->out);
}

static char *count_states(const struct pp_dump *dump)
{
	static const char *const states[] = { "running", "runnable", "blocked",
					      "stopped", "ended",    "unknown" };
	GString *list = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(states); i++) {
		size_t count = 0;

		for (size_t j = 0; j < dump->threads->len; j++)
			count += g_str_equal(pp_dump_state(pp_dump_thread(dump, j)), states[i]);
		if (count > 0)
			g_string_append_printf(list, "%s%s %s", list->len ? ", " : "",
					       pp_format_count(count).text, states[i]);
	}
	return g_string_free(list, false);
}

void pp_dump_print(const struct pp_dump *dump, const struct pp_terminal *terminal)
{
	g_autoptr(GPtrArray) groups = group_threads(dump), notes = notes_of(dump);
	g_autofree char *states = count_states(dump);

	pp_print_wrapped(terminal, "", "Process %u: %s", dump->pid, command_of(dump));
	pp_print_wrapped(terminal, "", "%s: %s",
			 pp_plural(dump->threads->len, "thread", "threads").text, states);
	print_deadlocks(deadlocked_profile(dump), terminal);
	for (size_t i = 0; i < notes->len; i++)
		pp_print_wrapped(terminal, "Note: ", "%s", (const char *)notes->pdata[i]);
	for (size_t i = 0; i < groups->len; i++)
		print_group(groups->pdata[i], terminal);
}

static json_t *text_or_null(const char *text)
{
	return *text ? pp_json_text(text) : json_null();
}

static void add_frames(json_t *frames, const struct pp_dump_thread *thread)
{
	const struct pp_profile *profile = thread->profile;

	for (uint32_t stack = stack_of(thread); stack != PP_EMPTY_STACK;
	     stack = pp_stacks_parent(&profile->stacks, stack)) {
		const struct pp_frame *frame = pp_profile_leaf(profile, stack);
		json_t *row = pp_function_json(profile, frame->function);

		json_object_set_new(row, "file", text_or_null(frame->file));
		json_object_set_new(row, "line",
				    frame->line ? json_integer(frame->line) : json_null());
		json_object_set_new(row, "inlined", json_boolean(frame->is_inlined));
		json_object_set_new(row, "awaiting", json_boolean(frame->is_stitched));
		json_array_append_new(frames, row);
	}
}

static json_t *thread_json(const struct pp_dump_thread *thread)
{
	bool has_stack = pp_dump_has_stack(thread);
	json_t *row = json_object();

	pp_json_set_count(row, "tid", thread->tid);
	pp_json_set_text(row, "name", thread->name);
	pp_json_set_text(row, "state", pp_dump_state(thread));
	pp_json_set_text(row, "kernel_state", (char[]){ thread->kernel_state, '\0' });
	json_object_set_new(row, "syscall", text_or_null(call_of(thread).text));
	json_object_set_new(row, "runtime_state",
			    text_or_null(has_stack ? pp_state_name(thread->sample->state) : ""));
	json_object_set_new(row, "complete",
			    json_boolean(has_stack && thread->sample->stop == PP_STOP_ROOT));
	json_object_set_new(row, "waits_for",
			    wait_of(thread) ? pp_waiting_json(thread->profile, wait_of(thread))
					    : json_null());
	add_frames(pp_json_add_array(row, "frames"), thread);
	return row;
}

json_t *pp_dump_json(const struct pp_dump *dump)
{
	g_autoptr(GPtrArray) notes = notes_of(dump);
	json_t *whole = json_object();

	pp_json_set_count(whole, "pid", dump->pid);
	pp_json_set_text(whole, "command", command_of(dump));
	json_object_set_new(whole, "deadlocks",
			    deadlocked_profile(dump) ? pp_deadlocks_json(deadlocked_profile(dump))
						     : json_array());

	json_t *sentences = pp_json_add_array(whole, "notes");
	json_t *threads = pp_json_add_array(whole, "threads");

	for (size_t i = 0; i < notes->len; i++)
		json_array_append_new(sentences, pp_json_text(notes->pdata[i]));
	for (size_t i = 0; i < dump->threads->len; i++)
		json_array_append_new(threads, thread_json(pp_dump_thread(dump, i)));
	return whole;
}
