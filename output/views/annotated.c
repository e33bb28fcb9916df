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

static void add_files(const struct pp_annotate_request *request,
		      struct pp_annotated_function *annotated)
{
	const struct pp_profile *profile = request->view.profile;
	size_t count = profile->frames->len;
	g_autofree uint32_t *keys = pp_line_keys(profile);

	for (size_t i = 0; i < count; i++)
		if (pp_profile_frame(profile, i)->line == 0)
			keys[i] = pp_profile_frame(profile, i)->function == annotated->function
					  ? count
					  : PP_NONE;
	g_autofree struct pp_cost *costs = pp_totals_by_key(profile, NULL, keys, count + 1);

	annotated->no_line = costs[count];
	for (size_t i = 0; i < count; i++) {
		const struct pp_frame *frame = pp_profile_frame(profile, i);
		struct pp_annotated_line line = { frame->line, costs[i] };

		if (frame->function != annotated->function || costs[i].total.samples == 0)
			continue;
		struct pp_annotated_file *file = file_of(request, annotated->files, frame);

		g_array_append_val(file->lines, line);
		file->weight += line.cost.total.weight;
	}
	g_array_sort(annotated->files, compare_files);
	for (size_t i = 0; i < annotated->files->len; i++) {
		struct pp_annotated_file *file =
			&g_array_index(annotated->files, struct pp_annotated_file, i);

		g_array_sort(file->lines, compare_lines);
		if (file->source->lines)
			add_context(request, annotated->function, file);
	}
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

static void add_blocks(const struct pp_annotate_request *request,
		       struct pp_annotated_function *annotated)
{
	GPtrArray *listings = pp_lister_find(request->lister, annotated->function);
	size_t shown = request->is_whole ? listings->len : MIN(listings->len, MAX_BLOCKS);

	annotated->listings = listings;
	for (size_t i = 0; i < shown; i++) {
		pp_listing_decode(request->lister, listings->pdata[i]);
		pp_listing_choose(request->lister, listings->pdata[i],
				  request->is_whole ? SIZE_MAX : MAX_WHOLE_INSTRUCTIONS);
	}
	g_autofree struct pp_cost *by_block = cost_code(request->view.profile, listings, false);
	g_autofree struct pp_cost *by_instruction =
		cost_code(request->view.profile, listings, true);

	for (size_t i = 0, first = 0; i < listings->len; i++) {
		struct pp_annotated_block block = { listings->pdata[i], by_block[i], NULL };
		size_t count = block.listing->instructions->len;

		block.costs = g_memdup2(by_instruction + first, count * sizeof(*block.costs));
		g_array_append_val(annotated->blocks, block);
		first += count;
	}
}

static void clear_file(void *file)
{
	g_array_unref(((struct pp_annotated_file *)file)->lines);
}

static void clear_block(void *block)
{
	g_free(((struct pp_annotated_block *)block)->costs);
}

struct pp_annotated_function pp_annotate_function(const struct pp_annotate_request *request,
						  uint32_t function)
{
	struct pp_annotated_function annotated = {
		.function = function,
		.files = g_array_new(false, false, sizeof(struct pp_annotated_file)),
		.blocks = g_array_new(false, false, sizeof(struct pp_annotated_block)),
	};

	g_array_set_clear_func(annotated.files, clear_file);
	g_array_set_clear_func(annotated.blocks, clear_block);
	if (request->sources)
		add_files(request, &annotated);
	if (request->lister)
		add_blocks(request, &annotated);
	return annotated;
}

void pp_annotated_function_clear(struct pp_annotated_function *annotated)
{
	g_array_unref(annotated->files);
	g_array_unref(annotated->blocks);
	g_clear_pointer(&annotated->listings, g_ptr_array_unref);
}

GArray *pp_annotate_ranks(const struct pp_annotate_request *request, const struct pp_cost *costs)
{
	GArray *ranks = g_array_new(false, false, sizeof(struct pp_rank));

	for (size_t i = 0; i < request->view.profile->functions->len; i++) {
		struct pp_rank rank = { i, costs[i].total.weight, costs[i].self.weight };

		if (request->is_chosen[i])
			g_array_append_val(ranks, rank);
	}
	pp_ranks_sort(ranks);
	return ranks;
}
