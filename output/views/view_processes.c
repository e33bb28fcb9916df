/* The processes of a tree: which of them took the time, and which were not profiled. */
#include <string.h>
#include <sys/wait.h>

#include "analyze/model/image_heap.h"
#include "output/views/head.h"
#include "output/views/process_notes.h"
#include "output/views/rows.h"

static char *describe_ending(const struct pp_profile_process *process)
{
	if (!process->has_status)
		return g_strdup("?");
	if (!WIFSIGNALED(process->status))
		return g_strdup_printf("%d", WEXITSTATUS(process->status));
	const char *name = sigabbrev_np(WTERMSIG(process->status));

	return name ? g_strconcat("SIG", name, NULL)
		    : g_strdup_printf("signal %d", WTERMSIG(process->status));
}

static uint64_t start_offset_ns(const struct pp_profile *profile,
				const struct pp_profile_process *process)
{
	return process->start_ns - MIN(process->start_ns, profile->origin_ns);
}

/* By the kernel's count of CPU time. Where that is not what the profile shows, by the samples. */
static GArray *rank_processes(const struct pp_profile *profile, const struct pp_split *splits)
{
	GArray *ranks = g_array_new(false, false, sizeof(struct pp_rank));
	bool by_samples = profile->is_filtered || !profile->kind.is_time;

	for (size_t i = 0; i < profile->processes->len; i++) {
		const struct pp_profile_process *process = pp_profile_process(profile, i);
		uint64_t sampled = splits[i].all.weight;
		struct pp_rank rank = { i, by_samples ? sampled : process->cpu_ns,
					by_samples ? process->cpu_ns : sampled };

		if (process->is_selected)
			g_array_append_val(ranks, rank);
	}
	pp_ranks_sort(ranks);
	return ranks;
}

/* The last part of a word such as "src/main.c"; NULL if it does not look like a file. */
static const char *file_name_in(const char *word)
{
	const char *slash = strrchr(word, '/'), *name = slash ? slash + 1 : word;
	const char *dot = strrchr(name, '.');
	bool has_extension = dot && dot > name && g_ascii_isalpha(dot[1]);

	return has_extension && *word != '-' && !strpbrk(word, " \n") ? name : NULL;
}

/* A compiler's command line is mostly options. What tells it from the next is the files in it. */
static char *abridge(const struct pp_profile_process *process, size_t room)
{
	g_auto(GStrv) words = NULL;

	if (*process->title)
		return g_strdup(process->title);
	if (strlen(process->command) <= room ||
	    !g_shell_parse_argv(process->command, NULL, &words, NULL))
		return g_strdup(process->command);
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GString) files = g_string_new(NULL);

	for (char **word = words + 1; *word; word++) {
		const char *name = file_name_in(*word);

		if (!name || !g_hash_table_add(seen, (void *)name))
			continue;
		if (files->len > 0 &&
		    strlen(process->name) + files->len + strlen(name) + strlen(" ... ") > room)
			break;
		g_string_append_printf(files, " %s", name);
	}
	return files->len ? g_strconcat(process->name, " ...", files->str, NULL)
			  : g_strdup(process->command);
}

static bool is_measured(const struct pp_profile *profile, const struct pp_profile_process *process)
{
	const GPtrArray *images = process->images;

	return process->is_profiled &&
	       (!profile->measure->is_of_heap ||
		(images->len > 0 && pp_image_heap_is_seen(images->pdata[images->len - 1])));
}

static void add_row(struct pp_table *table, const struct pp_view_request *request,
		    const struct pp_profile_process *process, const struct pp_split *split,
		    size_t room)
{
	g_autofree char *ending = describe_ending(process), *command = abridge(process, room);
	const struct pp_sample_kind *kind = &request->profile->kind;
	bool is_known = split->all.samples > 0 || is_measured(request->profile, process);

	pp_table_cellf(table, "%u", process->pid);
	pp_table_cellf(table, "%u", process->parent_pid);
	pp_table_cellf(table, "%.3f", (double)start_offset_ns(request->profile, process) / 1e9);
	pp_table_cell(table, pp_format_duration(process->end_ns - process->start_ns).text);
	pp_table_cell(table, process->has_cpu ? pp_format_duration(process->cpu_ns).text : "?");
	if (is_known)
		pp_share_cell(table, request, split->all.weight);
	else
		pp_table_cell(table, "?");
	if (!kind->is_time)
		pp_table_cell(table,
			      is_known ? pp_format_value(kind->unit, split->all.weight).text : "?");
	pp_table_cell(table, ending);
	pp_table_cellf(table, "%s%s", process->is_profiled ? "" : "* ", command);
}

static void print_processes(const struct pp_view_request *request,
			    const struct pp_terminal *terminal)
{
	enum { NUMBERS_WIDTH = 56, MIN_ROOM = 24 };
	static const char *const titles[] = { "pid", "parent", "start", "wall", "CPU", "share" };
	const struct pp_profile *profile = request->profile;
	g_autofree struct pp_split *splits = pp_totals_by_process(profile);
	g_autoptr(GArray) ranks = rank_processes(profile, splits);
	g_autoptr(pp_table) table = pp_table_create();
	size_t room = terminal->width
			      ? MAX(terminal->width, NUMBERS_WIDTH + MIN_ROOM) - NUMBERS_WIDTH
			      : SIZE_MAX;

	for (size_t i = 0; i < G_N_ELEMENTS(titles); i++)
		pp_table_column(table, titles[i], PP_COLUMN_NUMBER);
	if (!profile->kind.is_time)
		pp_table_column(table, profile->kind.name, PP_COLUMN_NUMBER);
	pp_table_column(table, "exit", PP_COLUMN_NUMBER);
	pp_table_column(table, "command", PP_COLUMN_TEXT);
	pp_table_set_droppable(table, "parent,start,wall");
	for (size_t i = 0; i < MIN(ranks->len, request->limit); i++) {
		uint32_t index = g_array_index(ranks, struct pp_rank, i).index;

		add_row(table, request, pp_profile_process(profile, index), &splits[index], room);
	}
	pp_print_rows(request, terminal, "Processes", table, ranks->len);
	if (request->health->unprofiled > 0)
		pp_print_wrapped(terminal, "", "A * marks a command that was not profiled.");
}

static json_t *process_json(const struct pp_profile *profile,
			    const struct pp_profile_process *process)
{
	json_t *object = json_object();
	bool is_signalled = process->has_status && WIFSIGNALED(process->status);
	bool has_exited = process->has_status && !is_signalled;

	pp_json_set_count(object, "pid", process->pid);
	pp_json_set_text(object, "command", process->command);
	json_object_set_new(object, "title",
			    *process->title ? pp_json_text(process->title) : json_null());
	pp_json_set_count(object, "parent_pid", process->parent_pid);
	pp_json_set_text(object, "host", process->host_name);
	json_object_set_new(object, "profiled", json_boolean(process->is_profiled));
	json_object_set_new(object, "outside", json_boolean(pp_process_is_outside(process)));
	json_object_set_new(object, "unprofiled_cause",
			    process->is_profiled
				    ? json_null()
				    : pp_json_text(pp_unprofiled_cause(profile, process)));
	json_object_set_new(object, "complete", json_boolean(process->is_complete));
	pp_json_set_us(object, "start_us", start_offset_ns(profile, process));
	pp_json_set_us(object, "wall_us", process->end_ns - process->start_ns);
	if (process->has_cpu)
		pp_json_set_us(object, "cpu_us", process->cpu_ns);
	else
		json_object_set_new(object, "cpu_us", json_null());
	json_object_set_new(object, "exit_status",
			    has_exited ? json_integer(WEXITSTATUS(process->status)) : json_null());
	json_object_set_new(object, "signal",
			    is_signalled ? json_integer(WTERMSIG(process->status)) : json_null());
	return object;
}

/* In the order of their start, so that the first is the program that was run. */
static void add_processes(const struct pp_view_request *request, json_t *report)
{
	const struct pp_profile *profile = request->profile;
	g_autofree struct pp_split *splits = pp_totals_by_process(profile);
	json_t *rows = pp_json_add_array(report, "processes");

	for (size_t i = 0; i < profile->processes->len && json_array_size(rows) < request->limit;
	     i++) {
		if (!pp_profile_process(profile, i)->is_selected)
			continue;
		json_t *row = process_json(profile, pp_profile_process(profile, i));

		pp_json_set_split(row, &profile->kind, &splits[i]);
		json_array_append_new(rows, row);
	}
}

const struct pp_report_view pp_view_processes = { .is_list = true,
						  .print = print_processes,
						  .add_json = add_processes };
