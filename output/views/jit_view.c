#include "output/views/jit_view.h"

#include <string.h>

#include "output/views/event_tables.h"

static const struct pp_tally_layout tiers = { "By tier", "tiers", "tier",
					      "methods", "bytes", "compile" };
static const struct pp_tally_layout modules = { "By module", "modules", "module",
						"methods",   "bytes",	"compile" };
static const struct pp_tally_layout refusals = { .heading = "Why calls were not inlined",
						 .key = "not_inlined_reasons",
						 .name = "reason",
						 .count = "calls" };

static void print_summary(const struct pp_profile *profile, const struct pp_jit_stats *stats,
			  const struct pp_terminal *terminal)
{
	pp_print_wrapped(terminal, "Methods      ", "%s in %s",
			 pp_format_count(stats->methods->len).text,
			 pp_plural(stats->processes, "process", "processes").text);
	if (stats->compile_ns == PP_UNKNOWN)
		pp_print_wrapped(terminal, "Compile time ", "?");
	else
		pp_print_wrapped(terminal, "Compile time ",
				 "%s: %s in the foreground, %s in the background",
				 pp_known_duration(stats->compile_ns).text,
				 pp_known_duration(stats->foreground_ns).text,
				 pp_known_duration(stats->background_ns).text);
	if (stats->multicore_methods > 0)
		pp_print_wrapped(terminal, "Multicore    ",
				 "%s of that time, for %s compiled ahead of use",
				 pp_known_duration(stats->multicore_ns).text,
				 pp_plural(stats->multicore_methods, "method", "methods").text);
	pp_print_wrapped(terminal, "Code         ", "%s of IL to %s of native code",
			 pp_known_size(stats->il_bytes).text,
			 pp_known_size(stats->native_bytes).text);
	if (stats->inlinings->len == 0 && profile->is_filtered)
		pp_print_wrapped(terminal, "Inlining     ", "no decision is left after filters");
	else if (stats->inlinings->len == 0)
		pp_print_wrapped(
			terminal, "Inlining     ",
			"no decision was recorded (PREPROF_GC_EVENTS=inlining asks for them)");
	else
		pp_print_wrapped(terminal, "Inlining     ",
				 "%s calls inlined, %s not (--inlining lists them)",
				 pp_known_count(stats->inlined).text,
				 pp_known_count(stats->not_inlined).text);
	pp_print_lost_events(stats->lost_events, terminal);
}

/* A long name loses its middle, which is the method itself unless its parameters go first. */
static void add_name_cell(struct pp_table *table, const char *name,
			  const struct pp_terminal *terminal)
{
	const char *parameters = strrchr(name, '(');

	if (terminal->width && strlen(name) > terminal->width / 3 && parameters &&
	    parameters != name)
		pp_table_cellf(table, "%.*s", (int)(parameters - name), name);
	else
		pp_table_cell(table, name);
}

static void print_methods(const struct pp_profile *profile, const struct pp_jit_stats *stats,
			  size_t rows, const struct pp_terminal *terminal)
{
	static const char *const numbers[] = {
		"pid", "start", "compile", "IL", "native", "thread"
	};
	bool has_pids = stats->processes > 1, is_timed = stats->compile_ns != PP_UNKNOWN;
	g_autoptr(pp_table) table = pp_table_create();
	g_autoptr(GArray) shown =
		pp_largest_rows(stats->methods,
				is_timed ? offsetof(struct pp_compilation, compile_ns)
					 : offsetof(struct pp_compilation, native_bytes),
				rows);

	for (size_t i = !has_pids; i < G_N_ELEMENTS(numbers); i++)
		pp_table_column(table, numbers[i], PP_COLUMN_NUMBER);
	pp_table_column(table, "in", PP_COLUMN_WORD);
	pp_table_column(table, "tier", PP_COLUMN_TEXT);
	pp_table_column(table, "module", PP_COLUMN_TEXT);
	pp_table_column(table, "method", PP_COLUMN_TEXT);
	pp_table_set_droppable(table, "module,thread,in,IL,pid,start,native,tier");
	for (size_t i = 0; i < shown->len; i++) {
		const struct pp_compilation *method = &g_array_index(
			stats->methods, struct pp_compilation, g_array_index(shown, size_t, i));

		if (has_pids)
			pp_table_cellf(table, "%u",
				       pp_profile_process(profile, method->process)->pid);
		pp_table_cell(table, pp_since_origin(profile, method->start_ns).text);
		pp_table_cell(table, pp_known_duration(method->compile_ns).text);
		pp_table_cell(table, pp_known_count(method->il_bytes).text);
		pp_table_cell(table, pp_known_count(method->native_bytes).text);
		if (method->tid)
			pp_table_cellf(table, "%u", method->tid);
		else
			pp_table_cell(table, "?");
		pp_table_cellf(table,
			       method->compiled_in == PP_COMPILED_MULTICORE ? "%.5s" : "%.4s",
			       pp_known_text(pp_compiled_in_name(method->compiled_in)));
		pp_table_cell(table, pp_known_text(method->tier));
		pp_table_cell(table, pp_known_text(method->module));
		add_name_cell(table, pp_known_text(method->name), terminal);
	}
	if (shown->len == stats->methods->len)
		pp_print_heading(terminal, "Methods");
	else
		pp_print_heading(terminal, is_timed ? "Slowest to compile (--all lists each method)"
						    : "Largest methods (--all lists each)");
	pp_table_print(table, terminal);
}

void pp_jit_print(const struct pp_profile *profile, const struct pp_jit_stats *stats, size_t rows,
		  const struct pp_terminal *terminal)
{
	print_summary(profile, stats, terminal);
	pp_tally_print(&stats->tiers, &tiers, rows, terminal);
	pp_tally_print(&stats->modules, &modules, rows, terminal);
	if (stats->methods->len > 0)
		print_methods(profile, stats, rows, terminal);
	pp_tally_print(&stats->refusals, &refusals, rows, terminal);
}

void pp_jit_print_inlining(const struct pp_jit_stats *stats, const struct pp_terminal *terminal)
{
	const char *method = NULL;

	for (size_t i = 0; i < stats->inlinings->len; i++) {
		const struct pp_inlining *inlining =
			&g_array_index(stats->inlinings, struct pp_inlining, i);
		bool is_direct =
			!*inlining->caller || g_str_equal(inlining->caller, inlining->method);

		if (g_strcmp0(method, inlining->method) != 0) {
			method = inlining->method;
			pp_print_wrapped(terminal, "", "%s", pp_known_text(method));
		}
		pp_print_wrapped(terminal, inlining->failed ? "  refused  " : "  inlined  ",
				 "%s%s%s%s%s", pp_known_text(inlining->callee),
				 is_direct ? "" : " from ", is_direct ? "" : inlining->caller,
				 *inlining->reason ? ": " : "", inlining->reason);
	}
}

static json_t *method_json(const struct pp_profile *profile, const struct pp_compilation *method)
{
	json_t *entry = pp_json_event(profile, method->process, method->start_ns);

	pp_json_set_known_text(entry, "name", method->name);
	pp_json_set_known_text(entry, "module", method->module);
	pp_json_set_known_text(entry, "tier", method->tier);
	pp_json_set_known_ms(entry, "compile_ms", method->compile_ns);
	pp_json_set_known(entry, "il_bytes", method->il_bytes);
	pp_json_set_known(entry, "native_bytes", method->native_bytes);
	pp_json_set_known(entry, "tid", method->tid ? method->tid : PP_UNKNOWN);
	pp_json_set_known_text(entry, "compiled_in", pp_compiled_in_name(method->compiled_in));
	return entry;
}

static json_t *inlining_json(const struct pp_profile *profile, const struct pp_inlining *inlining)
{
	json_t *entry = json_pack("{sb}", "inlined", !inlining->failed);

	pp_json_set_count(entry, "pid", pp_profile_process(profile, inlining->process)->pid);
	pp_json_set_known_text(entry, "method", inlining->method);
	pp_json_set_known_text(entry, "caller", inlining->caller);
	pp_json_set_known_text(entry, "callee", inlining->callee);
	pp_json_set_known_text(entry, "reason", inlining->reason);
	return entry;
}

json_t *pp_jit_json(const struct pp_profile *profile, const struct pp_jit_stats *stats)
{
	json_t *summary = json_object(), *methods = json_array(), *inlinings = json_array();

	pp_json_set_count(summary, "methods", stats->methods->len);
	pp_json_set_known(summary, "il_bytes", stats->il_bytes);
	pp_json_set_known(summary, "native_bytes", stats->native_bytes);
	pp_json_set_known_ms(summary, "compile_ms", stats->compile_ns);
	pp_json_set_known_ms(summary, "foreground_ms", stats->foreground_ns);
	pp_json_set_known_ms(summary, "background_ms", stats->background_ns);
	pp_json_set_known_ms(summary, "multicore_ms", stats->multicore_ns);
	pp_json_set_count(summary, "multicore_methods", stats->multicore_methods);
	pp_json_set_known(summary, "inlined", stats->inlined);
	pp_json_set_known(summary, "not_inlined", stats->not_inlined);
	pp_json_set_count(summary, "processes", stats->processes);
	pp_json_set_count(summary, "lost_events", stats->lost_events);
	pp_tally_set_json(summary, &stats->tiers, &tiers);
	pp_tally_set_json(summary, &stats->modules, &modules);
	pp_tally_set_json(summary, &stats->refusals, &refusals);
	for (size_t i = 0; i < stats->methods->len; i++)
		json_array_append_new(
			methods, method_json(profile, &g_array_index(stats->methods,
								     struct pp_compilation, i)));
	for (size_t i = 0; i < stats->inlinings->len; i++)
		json_array_append_new(
			inlinings, inlining_json(profile, &g_array_index(stats->inlinings,
									 struct pp_inlining, i)));
	return json_pack("{sososo}", "summary", summary, "methods", methods, "inlining", inlinings);
}
