#include "output/views/asker_lines.h"

#include "analyze/heap/askers.h"
#include "analyze/heap/usage.h"
#include "output/views/rows.h"

struct asker_line {
	struct pp_heap_amount amount;
	uint32_t callee;	/* the function through which its heaviest site asked, or PP_NONE */
	uint64_t callee_weight; /* of that site */
};

static uint64_t weight_of(const struct pp_heap_usage *usage, struct pp_heap_amount amount)
{
	return usage->unit == PP_UNIT_BYTES ? amount.bytes : amount.blocks;
}

/* The function that follows `asker` in `stack`. */
static uint32_t callee_in(const struct pp_profile *profile, uint32_t stack, uint32_t asker)
{
	uint32_t callee = PP_NONE;

	for (; stack != asker; stack = pp_stacks_parent(&profile->stacks, stack))
		callee = pp_profile_leaf(profile, stack)->function;
	return callee;
}

/* By frame, with the sums at those that pp_line_keys gives. */
static struct asker_line *sum_lines(const struct pp_profile *profile)
{
	const struct pp_heap_usage *usage = pp_heap_usage_of(profile);
	g_autofree uint32_t *askers = pp_heap_askers(profile), *keys = pp_line_keys(profile);
	struct asker_line *lines = g_new0(struct asker_line, profile->frames->len);

	for (uint32_t i = 0; i < usage->sites.all->len; i++) {
		const struct pp_heap_site *site = pp_heap_site(&usage->sites, i);
		struct pp_heap_amount amount = site->amounts[usage->scope];

		if (site->stack == PP_EMPTY_STACK || amount.samples == 0)
			continue;
		uint32_t asker = askers[site->stack];
		struct asker_line *line = &lines[keys[pp_stacks_frame(&profile->stacks, asker)]];

		pp_heap_amount_add(&line->amount, amount);
		if (weight_of(usage, amount) >= line->callee_weight) {
			line->callee_weight = weight_of(usage, amount);
			line->callee = callee_in(profile, site->stack, asker);
		}
	}
	return lines;
}

static GArray *rank_lines(const struct pp_profile *profile, const struct asker_line *lines)
{
	GArray *ranks = g_array_new(false, false, sizeof(struct pp_rank));

	for (size_t i = 0; i < profile->frames->len; i++) {
		struct pp_rank rank = { i, weight_of(pp_heap_usage_of(profile), lines[i].amount),
					lines[i].amount.samples };

		if (lines[i].amount.samples > 0)
			g_array_append_val(ranks, rank);
	}
	pp_ranks_sort(ranks);
	return ranks;
}

static const char *callee_name(const struct pp_profile *profile, const struct asker_line *line)
{
	return line->callee == PP_NONE ? "" : pp_profile_function(profile, line->callee)->name;
}

void pp_print_asker_lines(const struct pp_view_request *request, const struct pp_terminal *terminal)
{
	static const char *const titles[PP_HEAP_SCOPES] = {
		[PP_HEAP_IN_RANGE] = "Lines that allocate",
		[PP_HEAP_AT_END] = "Lines whose memory was not freed",
		[PP_HEAP_AT_PEAK] = "Lines whose memory was held at the peak",
	};
	const struct pp_profile *profile = request->profile;
	const struct pp_heap_usage *usage = pp_heap_usage_of(profile);

	if (!usage)
		return;
	g_autofree struct asker_line *lines = sum_lines(profile);
	g_autoptr(GArray) ranks = rank_lines(profile, lines);
	g_autoptr(pp_table) table = pp_table_create();

	pp_table_column(table, "share", PP_COLUMN_NUMBER);
	pp_table_column(table, "bytes", PP_COLUMN_NUMBER);
	pp_table_column(table, "blocks", PP_COLUMN_NUMBER);
	pp_table_column(table, "line", PP_COLUMN_TEXT);
	pp_table_column(table, "function", PP_COLUMN_TEXT);
	pp_table_column(table, "through", PP_COLUMN_TEXT);
	pp_table_set_droppable(table, "through,blocks");
	for (size_t i = 0; i < MIN(ranks->len, request->limit); i++) {
		struct pp_rank rank = g_array_index(ranks, struct pp_rank, i);
		const struct pp_frame *frame = pp_profile_frame(profile, rank.index);
		const struct asker_line *line = &lines[rank.index];

		pp_share_cell(table, request, rank.weight);
		pp_table_cell(table, pp_format_size(line->amount.bytes).text);
		pp_table_cell(table, pp_format_count(line->amount.blocks).text);
		pp_line_cell(table, frame);
		pp_table_cell(table, pp_profile_function(profile, frame->function)->name);
		pp_table_cell(table, callee_name(profile, line));
	}
	pp_print_rows(request, terminal, titles[usage->scope], table, ranks->len);
}

void pp_add_asker_lines(const struct pp_view_request *request, json_t *report)
{
	const struct pp_profile *profile = request->profile;

	if (!pp_heap_usage_of(profile))
		return;
	g_autofree struct asker_line *lines = sum_lines(profile);
	g_autoptr(GArray) ranks = rank_lines(profile, lines);
	json_t *rows = pp_json_add_array(report, "askers");

	for (size_t i = 0; i < MIN(ranks->len, request->limit); i++) {
		uint32_t index = g_array_index(ranks, struct pp_rank, i).index;
		const struct asker_line *line = &lines[index];
		json_t *row = pp_line_json(profile, pp_profile_frame(profile, index));

		json_object_set_new(row, "through",
				    line->callee == PP_NONE
					    ? json_null()
					    : pp_json_text(callee_name(profile, line)));
		pp_json_set_count(row, "samples", line->amount.samples);
		pp_json_set_weight(row, "weight", PP_UNIT_BYTES, line->amount.bytes);
		pp_json_set_weight(row, "weight", PP_UNIT_COUNT, line->amount.blocks);
		json_array_append_new(rows, row);
	}
}
