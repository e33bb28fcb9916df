#include "output/views/annotated_text.h"

#include <inttypes.h>

#include "output/views/instruction_words.h"
#include "output/views/rows.h"

/* A row stands out with one part in STRESSED_SHARE of its function's weight. */
enum { STRESSED_SHARE = 10, MAX_OTHERS = 10 };

struct annotated_printer {
	const struct pp_view_request *view;
	const struct pp_terminal *terminal;
	struct pp_cost cost; /* of the function */
};

static struct pp_table *cost_table(const struct pp_view_request *view)
{
	struct pp_table *table = pp_table_create();

	pp_weight_columns(table, view, "self");
	pp_weight_columns(table, view, "total");
	return table;
}

static void empty_cells(struct pp_table *table, size_t count)
{
	while (count-- > 0)
		pp_table_cell(table, "");
}

static void cost_cells(const struct annotated_printer *printer, struct pp_table *table,
		       struct pp_cost cost)
{
	if (cost.total.samples == 0) {
		empty_cells(table, 4);
		return;
	}
	pp_weight_cells(table, printer->view, cost.self.weight);
	pp_weight_cells(table, printer->view, cost.total.weight);
	if (cost.total.weight >= printer->cost.total.weight / STRESSED_SHARE)
		pp_table_stress_row(table);
}

/* "1.20 s (40.0%)" */
static struct pp_short_text format_weight(const struct pp_view_request *view, uint64_t weight)
{
	struct pp_short_text text = { "none" };

	if (weight == 0)
		return text;
	g_snprintf(text.text, sizeof(text.text), "%s (%s)",
		   pp_format_value(view->profile->kind.unit, weight).text,
		   pp_format_percent(weight, view->health->split.all.weight).text);
	return text;
}

static void print_title(const struct annotated_printer *printer, const char *subject,
			struct pp_cost cost)
{
	g_autofree char *title =
		g_strdup_printf("%s: self %s, total %s", subject,
				format_weight(printer->view, cost.self.weight).text,
				format_weight(printer->view, cost.total.weight).text);

	pp_print_heading(printer->terminal, title);
}

static void print_left_out(const struct annotated_printer *printer, size_t count, const char *one,
			   const char *many)
{
	if (count > 0)
		pp_print_wrapped(printer->terminal, "", "%s left out; --all shows everything.",
				 pp_plural(count, one, many).text);
}

/* The spaces that all the lines begin with. */
static size_t common_indentation(const struct pp_annotated_file *file)
{
	size_t least = SIZE_MAX;

	for (size_t i = 0; i < file->lines->len; i++) {
		g_autofree char *text = pp_source_line_shown(
			file->source,
			g_array_index(file->lines, struct pp_annotated_line, i).number);

		if (*text)
			least = MIN(least, strspn(text, " "));
	}
	return least;
}

static void print_file(const struct annotated_printer *printer,
		       const struct pp_annotated_file *file)
{
	const struct pp_annotated_line *lines = (const void *)file->lines->data;
	g_autoptr(pp_table) table = cost_table(printer->view);
	g_autofree char *problem = pp_source_problem(file->source);
	g_autofree char *title = g_strconcat("Lines of ", file->source->path, NULL);
	size_t indentation = common_indentation(file);

	pp_table_column(table, "line", PP_COLUMN_NUMBER);
	pp_table_column(table, "", PP_COLUMN_WORD);
	for (size_t i = 0; i < file->lines->len; i++) {
		g_autofree char *text = pp_source_line_shown(file->source, lines[i].number);

		if (file->source->lines && i > 0 && lines[i].number > lines[i - 1].number + 1) {
			empty_cells(table, 4);
			pp_table_cell(table, "...");
			empty_cells(table, 1);
		}
		cost_cells(printer, table, lines[i].cost);
		pp_table_cellf(table, "%u", lines[i].number);
		pp_table_cell(table, *text ? text + indentation : "");
	}
	pp_print_heading(printer->terminal, title);
	if (problem)
		pp_print_wrapped(printer->terminal, "Note      ", "%s", problem);
	pp_table_print(table, printer->terminal);
	print_left_out(printer, file->left_out, "light line is", "light lines are");
}

static void print_files(const struct annotated_printer *printer,
			const struct pp_annotated_function *annotated)
{
	const struct pp_profile *profile = printer->view->profile;
	uint32_t module = pp_profile_function(profile, annotated->function)->module;

	for (size_t i = 0; i < annotated->files->len; i++)
		print_file(printer, &g_array_index(annotated->files, struct pp_annotated_file, i));
	if (annotated->no_line.total.samples == 0)
		return;
	if (annotated->files->len > 0)
		pp_print_wrapped(
			printer->terminal, "", "%s is at no known line.",
			format_weight(printer->view, annotated->no_line.total.weight).text);
	else if (module != PP_NONE && pp_profile_module(profile, module)->symbols.problem)
		pp_print_module_advice(pp_profile_module(profile, module), printer->terminal);
	else
		pp_print_wrapped(printer->terminal, "Note      ", "Its lines are not known.");
}

static void instruction_cells(struct pp_table *table, const struct pp_listed_instruction *listed)
{
	g_autofree char *text = pp_instruction_text(listed);
	g_autofree char *comment = pp_instruction_comment(listed);

	// With no digits asked for, the line 0 is left empty.
	pp_table_cellf(table, "%.0u", listed->origin.line);
	pp_table_cellf(table, "%s%" PRIx64, listed->decoded.is_jumped_to ? "> " : "",
		       listed->decoded.address);
	pp_table_cellf(table, *comment ? "%-38s  ; %s" : "%s", text, comment);
}

static void print_block(const struct annotated_printer *printer,
			const struct pp_annotated_block *block)
{
	const struct pp_listing *listing = block->listing;
	g_autoptr(pp_table) table = cost_table(printer->view);
	g_autofree char *name = pp_listing_title(listing);
	g_autofree char *subject = g_strconcat("Instructions ", name, NULL);
	bool has_rows = false;

	print_title(printer, subject, block->cost);
	if (listing->problem) {
		pp_print_wrapped(printer->terminal, "Note      ", "They are not shown: %s.",
				 listing->problem);
		return;
	}
	pp_table_column(table, "line", PP_COLUMN_NUMBER);
	pp_table_column(table, "address", PP_COLUMN_NUMBER);
	pp_table_column(table, "", PP_COLUMN_WORD);
	for (size_t i = 0; i < listing->instructions->len; i++) {
		if (!pp_listing_at(listing, i)->is_shown)
			continue;
		if (has_rows && !pp_listing_at(listing, i - 1)->is_shown) {
			empty_cells(table, 5);
			pp_table_cell(table, "...");
			empty_cells(table, 1);
		}
		cost_cells(printer, table, block->costs[i]);
		instruction_cells(table, pp_listing_at(listing, i));
		has_rows = true;
	}
	pp_table_print(table, printer->terminal);
	if (listing->is_abridged)
		pp_print_wrapped(
			printer->terminal, "",
			"These are the hot places among %s; --all shows everything.",
			pp_plural(listing->instructions->len, "instruction", "instructions").text);
}

static void print_blocks(const struct annotated_printer *printer, const GArray *blocks)
{
	g_autoptr(pp_table) others = cost_table(printer->view);
	size_t left_out = 0;

	pp_table_column(others, "instructions", PP_COLUMN_TEXT);
	for (size_t i = 0; i < blocks->len; i++) {
		const struct pp_annotated_block *block =
			&g_array_index(blocks, struct pp_annotated_block, i);
		g_autofree char *name = pp_listing_title(block->listing);

		if (block->costs || block->listing->problem) {
			print_block(printer, block);
		} else if (left_out++ < MAX_OTHERS) {
			cost_cells(printer, others, block->cost);
			pp_table_cell(others, name);
		}
	}
	if (left_out == 0)
		return;
	pp_print_heading(printer->terminal, "Its other code");
	pp_table_print(others, printer->terminal);
	print_left_out(printer, left_out, "block of instructions is", "blocks of instructions are");
}

static void print_function(const struct pp_view_request *view, const struct pp_terminal *terminal,
			   const struct pp_annotated_function *annotated)
{
	const struct annotated_printer printer = { view, terminal, annotated->cost };
	const char *name = pp_profile_function(view->profile, annotated->function)->name;
	const char *module = pp_function_module(view->profile, annotated->function);
	g_autofree char *subject = g_strconcat(name, *module ? " in " : "", module, NULL);

	print_title(&printer, subject, annotated->cost);
	print_files(&printer, annotated);
	print_blocks(&printer, annotated->blocks);
}

void pp_annotated_print(const struct pp_annotate_request *request,
			const struct pp_terminal *terminal)
{
	const struct pp_view_request *view = &request->view;
	g_autoptr(GArray) functions = pp_annotate_functions(request);
	const struct pp_annotated_function *all = (const void *)functions->data;
	g_autoptr(pp_table) others = cost_table(view);

	for (size_t i = 0; i < MIN(functions->len, view->limit); i++)
		print_function(view, terminal, &all[i]);
	if (functions->len <= view->limit)
		return;
	pp_table_column(others, "function", PP_COLUMN_TEXT);
	for (size_t i = view->limit; i < MIN(functions->len, view->limit + MAX_OTHERS); i++) {
		pp_weight_cells(others, view, all[i].cost.self.weight);
		pp_weight_cells(others, view, all[i].cost.total.weight);
		pp_table_cell(others, pp_profile_function(view->profile, all[i].function)->name);
	}
	pp_print_heading(terminal, "Other functions that match");
	pp_table_print(others, terminal);
	pp_print_wrapped(
		terminal, "", "%s left out; name one, or give --limit 0.",
		pp_plural(functions->len - view->limit, "function is", "functions are").text);
}
