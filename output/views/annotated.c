#include "output/views/annotated.h"

#include "output/source/excerpt.h"
#include "output/views/rows.h"

/* Unless all is asked for. A line is hot with one part in HOT_SHARE of its file's weight. */
enum { MAX_WHOLE_LINES = 100, HOT_SHARE = 200, MAX_WHOLE_INSTRUCTIONS = 200, MAX_BLOCKS = 3 };

static int compare_lines(const void *one, const void *other)
{
	return PP_COMPARE(((const struct pp_annotated_line *)one)->number,
			  ((const struct pp_annotated_line *)other)->number);
}

static int compare_files(const void *one, const void *other)
{
	return PP_COMPARE(((const struct pp_annotated_file *)other)->weight,
			  ((const struct pp_annotated_file *)one)->weight);
}

static struct pp_annotated_file *file_of(const struct pp_annotate_request *request, GArray *files,
					 const struct pp_frame *frame)
{
	size_t i = 0;

	while (i < files->len &&
	       g_array_index(files, struct pp_annotated_file, i).name != frame->file)
		i++;
	if (i == files->len) {
		struct pp_annotated_file file = {
			.name = frame->file,
			.source = pp_source_file_of(request->sources, frame),
			.lines = g_array_new(false, false, sizeof(struct pp_annotated_line)),
		};

		g_array_append_val(files, file);
	}
	return &g_array_index(files, struct pp_annotated_file, i);
}

/* By line: whether it is near a hot one. The heaviest is hot in any case. */
static bool *find_hot_places(const struct pp_annotated_file *file)
{
	const struct pp_annotated_line *lines = (const void *)file->lines->data;
	bool *is_near = g_new0(bool, file->source->lines->len + 1);
	uint64_t least = 0;

	for (size_t i = 0; i < file->lines->len; i++)
		least = MAX(least, MIN(lines[i].cost.total.weight, file->weight / HOT_SHARE));
	for (size_t i = 0; i < file->lines->len; i++) {
		struct pp_line_range near = pp_source_context(
			file->source, (struct pp_line_range){ lines[i].number, lines[i].number });

		while (lines[i].cost.total.weight >= least && near.first <= near.last)
			is_near[near.first++] = true;
	}
	return is_near;
}

/* So far the file has the lines with samples. Put the function's other lines between them. */
static void add_context(const struct pp_annotate_request *request, uint32_t function,
			struct pp_annotated_file *file)
{
	g_autofree bool *is_near_hot = find_hot_places(file);
	g_autoptr(GArray) sampled = file->lines;
	const struct pp_annotated_line *next = (const void *)sampled->data;
	const struct pp_annotated_line *end = next + sampled->len;
	struct pp_line_range extent =
		pp_source_extent(file->source, pp_profile_function(request->view.profile, function),
				 (struct pp_line_range){ next->number, end[-1].number });
	bool is_whole = request->is_whole || extent.last - extent.first < MAX_WHOLE_LINES;

	file->lines = g_array_new(false, false, sizeof(*next));
	for (uint32_t number = extent.first; number <= extent.last; number++) {
		struct pp_annotated_line line = { .number = number };

		if (next < end && next->number == number)
			line = *next++;
		if (is_whole || is_near_hot[number] || number == extent.first)
			g_array_append_val(file->lines, line);
		else
			file->left_out++;
	}
}

static struct pp_annotated_function *function_at(const GArray *functions, size_t index)
{
	return &g_array_index(functions, struct pp_annotated_function, index);
}

static void finish_files(const struct pp_annotate_request *request,
			 struct pp_annotated_function *annotated)
{
	g_array_sort(annotated->files, compare_files);
	for (size_t i = 0; i < annotated->files->len; i++) {
		struct pp_annotated_file *file =
			&g_array_index(annotated->files, struct pp_annotated_file, i);

		g_array_sort(file->lines, compare_lines);
		if (file->source->lines)
			add_context(request, annotated->function, file);
	}
}

/* For the first `count` functions. */
static void add_files(const struct pp_annotate_request *request, GArray *functions, size_t count)
{
	const struct pp_profile *profile = request->view.profile;
	size_t frames = profile->frames->len;
	g_autofree uint32_t *keys = pp_line_keys(profile);
	g_autofree struct pp_annotated_function **by_function =
		g_new0(struct pp_annotated_function *, profile->functions->len);

	for (size_t i = 0; i < frames; i++)
		if (pp_profile_frame(profile, i)->line == 0)
			keys[i] = frames + pp_profile_frame(profile, i)->function;
	g_autofree struct pp_cost *costs =
		pp_totals_by_key(profile, NULL, keys, frames + profile->functions->len);

	for (size_t i = 0; i < count; i++) {
		by_function[function_at(functions, i)->function] = function_at(functions, i);
		function_at(functions, i)->no_line =
			costs[frames + function_at(functions, i)->function];
	}
	for (size_t i = 0; i < frames; i++) {
		const struct pp_frame *frame = pp_profile_frame(profile, i);
		struct pp_annotated_line line = { frame->line, costs[i] };

		if (!by_function[frame->function] || costs[i].total.samples == 0)
			continue;
		struct pp_annotated_file *file =
			file_of(request, by_function[frame->function]->files, frame);

		g_array_append_val(file->lines, line);
		file->weight += line.cost.total.weight;
	}
	for (size_t i = 0; i < count; i++)
		finish_files(request, function_at(functions, i));
}

/*
 * The costs of the blocks, or else those of the instructions of all the blocks in a row. Frames
 * cannot simply be added up, since a stack with recursion has several.
 */
static struct pp_cost *cost_code(const struct pp_profile *profile, const GPtrArray *listings,
				 bool by_instruction)
{
	g_autofree uint32_t *keys = g_new(uint32_t, profile->frames->len);
	size_t count = 0;

	for (size_t i = 0; i < profile->frames->len; i++)
		keys[i] = PP_NONE;
	for (size_t i = 0; i < listings->len; i++) {
		const struct pp_listing *listing = listings->pdata[i];
		size_t length = by_instruction ? listing->instructions->len : 1;

		for (size_t j = 0; j < listing->frames->len && length > 0; j++) {
			uint32_t frame = g_array_index(listing->frames, uint32_t, j);
			uint64_t address = pp_profile_frame(profile, frame)->address;

			keys[frame] =
				count + (by_instruction ? pp_listing_index(listing, address) : 0);
		}
		count += length;
	}
	return pp_totals_by_key(profile, NULL, keys, count + 1);
}

static GPtrArray *list_function(const struct pp_annotate_request *request, uint32_t function)
{
	GPtrArray *listings = pp_lister_find(request->lister, function);

	for (size_t i = 0; i < listings->len && (request->is_whole || i < MAX_BLOCKS); i++) {
		pp_listing_decode(request->lister, listings->pdata[i]);
		pp_listing_choose(request->lister, listings->pdata[i],
				  request->is_whole ? SIZE_MAX : MAX_WHOLE_INSTRUCTIONS);
	}
	return listings;
}

/* For the first `count` functions. */
static void add_blocks(const struct pp_annotate_request *request, GArray *functions, size_t count)
{
	g_autoptr(GPtrArray) all = g_ptr_array_new();

	for (size_t i = 0; i < count; i++) {
		struct pp_annotated_function *annotated = function_at(functions, i);

		annotated->listings = list_function(request, annotated->function);
		g_ptr_array_extend(all, annotated->listings, NULL, NULL);
	}
	g_autofree struct pp_cost *by_block = cost_code(request->view.profile, all, false);
	g_autofree struct pp_cost *by_instruction = cost_code(request->view.profile, all, true);

	for (size_t i = 0, owner = 0, first = 0; i < all->len; i++) {
		struct pp_annotated_block block = { all->pdata[i], by_block[i], NULL };
		size_t length = block.listing->instructions->len;

		while (function_at(functions, owner)->function != block.listing->function)
			owner++;
		block.costs = g_memdup2(by_instruction + first, length * sizeof(*block.costs));
		g_array_append_val(function_at(functions, owner)->blocks, block);
		first += length;
	}
}

static void clear_function(void *pointer)
{
	struct pp_annotated_function *annotated = pointer;

	for (size_t i = 0; i < annotated->files->len; i++)
		g_array_unref(g_array_index(annotated->files, struct pp_annotated_file, i).lines);
	for (size_t i = 0; i < annotated->blocks->len; i++)
		g_free(g_array_index(annotated->blocks, struct pp_annotated_block, i).costs);
	g_array_unref(annotated->files);
	g_array_unref(annotated->blocks);
	g_clear_pointer(&annotated->listings, g_ptr_array_unref);
}

GArray *pp_annotate_functions(const struct pp_annotate_request *request)
{
	const struct pp_profile *profile = request->view.profile;
	const struct pp_view_request order = { .by_total = true };
	g_autofree struct pp_cost *costs = pp_totals_by_function(profile, NULL);
	g_autoptr(GArray) ranks = pp_rank_costs(&order, costs, profile->functions->len);
	GArray *functions = g_array_new(false, true, sizeof(struct pp_annotated_function));

	g_array_set_clear_func(functions, clear_function);
	for (size_t i = 0; i < ranks->len; i++) {
		uint32_t function = g_array_index(ranks, struct pp_rank, i).index;

		if (!request->is_chosen[function])
			continue;
		struct pp_annotated_function annotated = {
			.function = function,
			.cost = costs[function],
			.files = g_array_new(false, false, sizeof(struct pp_annotated_file)),
			.blocks = g_array_new(false, false, sizeof(struct pp_annotated_block)),
		};

		g_array_append_val(functions, annotated);
	}
	if (request->sources)
		add_files(request, functions, MIN(functions->len, request->view.limit));
	if (request->lister)
		add_blocks(request, functions, MIN(functions->len, request->view.limit));
	return functions;
}
