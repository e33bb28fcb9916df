#include "output/html/page_tree.h"

#include "analyze/stats/totals.h"
#include "format/hash.h"
#include "output/base/string_table.h"
#include "output/source/source_files.h"

/* A line's text is shown if its code has one part in this many of a profile's weight. */
enum { SOURCE_SHARE = 5000 };

/* Profiles number their functions differently, so these know them by their texts. */
struct merged_tree {
	struct pp_page *page;
	struct pp_source_files
		*sources; /* of the profile that is being added; NULL to quote none */
	struct pp_string_table function_keys, location_keys;
	GArray *locations; /* struct pp_page_location, from number 1 on */
	struct pp_stacks stacks;
};

static bool is_inferred(const struct pp_frame *frame)
{
	return frame->is_tail_caller || frame->is_folded;
}

static enum pp_page_kind kind_of(const struct pp_profile *profile, const struct pp_frame *frame)
{
	enum pp_function_kind kind = pp_profile_function(profile, frame->function)->kind;

	if (frame->is_stitched)
		return PP_PAGE_STITCHED;
	if (is_inferred(frame))
		return PP_PAGE_INFERRED;
	if (frame->is_inlined)
		return PP_PAGE_INLINED;
	if (kind == PP_FUNCTION_JIT)
		return PP_PAGE_JIT;
	return kind == PP_FUNCTION_NATIVE ? PP_PAGE_NATIVE : PP_PAGE_MARKER;
}

/* The samples under each stack. Those with none, which filters leave behind, stay off the page. */
static struct pp_amount *totals_under(const struct pp_profile *profile)
{
	struct pp_amount *totals = pp_totals_by_stack(profile);

	for (uint32_t stack = profile->stacks.count - 1; stack > 0; stack--)
		pp_amount_add(&totals[pp_stacks_parent(&profile->stacks, stack)], totals[stack]);
	return totals;
}

/* Frames that differ only in their address are one location. */
static guint hash_location(const void *key)
{
	const struct pp_frame *frame = key;

	return pp_hash_pair(frame->function, frame->line) >> 32;
}

/* The flags count as they do in kind_of. Files are interned, so their addresses are compared. */
static gboolean equal_locations(const void *one_key, const void *other_key)
{
	const struct pp_frame *one = one_key, *other = other_key;

	return one->function == other->function && one->line == other->line &&
	       one->file == other->file && one->is_stitched == other->is_stitched &&
	       is_inferred(one) == is_inferred(other) &&
	       (one->is_stitched || is_inferred(one) || one->is_inlined == other->is_inlined);
}

/* For each frame that a sample uses, the number of its location, from 1 on; 0 for the rest. */
static uint32_t *number_locations(const struct pp_profile *profile, const struct pp_amount *totals)
{
	uint32_t *locations = g_new0(uint32_t, profile->frames->len);
	g_autoptr(GHashTable) numbers = g_hash_table_new(hash_location, equal_locations);

	for (uint32_t stack = 1; stack < profile->stacks.count; stack++) {
		uint32_t index = pp_stacks_frame(&profile->stacks, stack);

		if (locations[index] || totals[stack].samples == 0)
			continue;
		struct pp_frame *frame = pp_profile_frame(profile, index);

		locations[index] = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, frame));
		if (!locations[index]) {
			locations[index] = g_hash_table_size(numbers) + 1;
			g_hash_table_insert(numbers, frame, GUINT_TO_POINTER(locations[index]));
		}
	}
	return locations;
}

static uint32_t add_function(struct merged_tree *tree, const struct pp_profile *profile,
			     uint32_t index)
{
	static const struct pp_profile_module none = { .path = "", .name = "", .build_id = "" };
	const struct pp_function *function = pp_profile_function(profile, index);
	const struct pp_profile_module *module =
		function->module == PP_NONE ? &none : pp_profile_module(profile, function->module);
	g_autofree char *key =
		g_strdup_printf("%u %u %s %s\n%s", function->kind, function->definition.line,
				module->build_id, module->path, function->name);
	size_t known = tree->function_keys.texts->len;
	uint32_t number = pp_string_table_add(&tree->function_keys, key);

	if (number == known)
		pp_page_add_function(tree->page, function->name, module->name);
	return number;
}

static uint32_t add_location(struct merged_tree *tree, struct pp_page_location location,
			     const struct pp_frame *frame, bool is_hot)
{
	g_autofree char *key = g_strdup_printf("%u %u %u %s", location.function, location.kind,
					       location.line, location.file);
	uint32_t number = pp_string_table_add(&tree->location_keys, key);

	if (number > tree->locations->len)
		g_array_append_val(tree->locations, location);
	if (is_hot && tree->sources && frame->line)
		g_array_index(tree->locations, struct pp_page_location, number - 1).source =
			pp_source_line(pp_source_file_of(tree->sources, frame), frame->line) ?: "";
	return number;
}

/* Returns the page's location for each frame that a sample uses. */
static uint32_t *add_locations(struct merged_tree *tree, const struct pp_profile *profile,
			       const struct pp_amount *totals)
{
	size_t frame_count = profile->frames->len;
	uint32_t *locations = number_locations(profile, totals);
	g_autofree struct pp_cost *costs =
		pp_totals_by_key(profile, NULL, locations, frame_count + 1);
	g_autofree uint32_t *added = g_new0(uint32_t, frame_count + 1);
	g_autofree uint32_t *functions = g_new0(uint32_t, profile->functions->len);

	for (size_t i = 0; i < frame_count; i++) {
		const struct pp_frame *frame = pp_profile_frame(profile, i);
		uint32_t key = locations[i];

		if (key && !added[key]) {
			if (!functions[frame->function])
				functions[frame->function] =
					add_function(tree, profile, frame->function);
			const struct pp_page_location location = {
				.function = functions[frame->function],
				.kind = kind_of(profile, frame),
				.file = frame->file,
				.line = frame->line,
				.source = "",
			};

			added[key] = add_location(tree, location, frame,
						  costs[key].total.weight >=
							  totals[0].weight / SOURCE_SHARE);
		}
		locations[i] = added[key];
	}
	return locations;
}

/* Returns the merged stack for each that a sample uses. */
static uint32_t *merge_stacks(struct merged_tree *tree, const struct pp_profile *profile)
{
	g_autofree struct pp_amount *totals = totals_under(profile);
	g_autofree uint32_t *locations = add_locations(tree, profile, totals);
	uint32_t *nodes = g_new0(uint32_t, profile->stacks.count);

	for (uint32_t stack = 1; stack < profile->stacks.count; stack++) {
		struct pp_stack_node node = pp_stacks_node(&profile->stacks, stack);

		if (totals[stack].samples > 0)
			nodes[stack] = pp_stacks_push(&tree->stacks, nodes[node.parent],
						      locations[node.frame]);
	}
	return nodes;
}

static void write_locations(const struct merged_tree *tree)
{
	size_t quoted = 0;

	for (size_t i = 0; i < tree->locations->len; i++) {
		const struct pp_page_location *location =
			&g_array_index(tree->locations, struct pp_page_location, i);

		pp_page_add_location(tree->page, location);
		quoted += *location->source != '\0';
	}
	if (quoted)
		pp_page_add_figure(tree->page, "source lines quoted here",
				   pp_format_count(quoted).text);
}

GPtrArray *pp_page_add_stacks(struct pp_page *page, const struct pp_profile *profiles, size_t count,
			      bool quotes_source)
{
	g_autoptr(GPtrArray) sources =
		g_ptr_array_new_with_free_func((GDestroyNotify)pp_source_files_destroy);
	g_autoptr(GArray) locations = g_array_new(false, false, sizeof(struct pp_page_location));
	struct merged_tree tree = { .page = page, .locations = locations };
	const struct pp_source_options options = { 0 };
	GPtrArray *all = g_ptr_array_new_with_free_func(g_free);

	pp_string_table_init(&tree.function_keys);
	pp_string_table_init(&tree.location_keys);
	pp_stacks_init(&tree.stacks);
	for (size_t i = 0; i < count; i++) {
		// Which files may be read depends on whose samples name them.
		if (quotes_source)
			g_ptr_array_add(sources, tree.sources = pp_source_files_create(&profiles[i],
										       &options));
		g_ptr_array_add(all, merge_stacks(&tree, &profiles[i]));
	}
	write_locations(&tree);
	g_autofree uint32_t *places = pp_page_add_tree(page, &tree.stacks, NULL);

	for (size_t i = 0; i < count; i++) {
		uint32_t *nodes = all->pdata[i];

		for (uint32_t stack = 1; stack < profiles[i].stacks.count; stack++)
			nodes[stack] = places[nodes[stack]];
	}
	pp_string_table_clear(&tree.function_keys);
	pp_string_table_clear(&tree.location_keys);
	pp_stacks_clear(&tree.stacks);
	return all;
}
