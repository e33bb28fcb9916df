#include "output/html/page_tree.h"

#include "analyze/stats/totals.h"
#include "output/base/string_table.h"
#include "output/html/page_code.h"
#include "output/html/page_source.h"

/* Profiles number their functions differently, so these know them by their texts. */
struct merged_tree {
	struct pp_page *page;
	const struct pp_source_options *quoting; /* NULL for no source and no instructions */
	struct pp_page_sources *sources;
	struct pp_page_code code;
	struct pp_string_table function_keys, location_keys;
	struct pp_stacks stacks;
};

static enum pp_page_kind kind_of(const struct pp_profile *profile, const struct pp_frame *frame)
{
	enum pp_function_kind kind = pp_profile_function(profile, frame->function)->kind;

	if (frame->is_stitched)
		return PP_PAGE_STITCHED;
	if (frame->is_tail_caller || frame->is_folded)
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

static uint32_t add_function(struct merged_tree *tree, const struct pp_profile *profile,
			     const struct pp_function *function)
{
	static const struct pp_profile_module none = { .path = "", .name = "", .build_id = "" };
	const struct pp_profile_module *module =
		function->module == PP_NONE ? &none : pp_profile_module(profile, function->module);
	g_autofree char *key =
		g_strdup_printf("%u %u %s %s\n%s", function->kind, function->definition.line,
				module->build_id, module->path, function->name);
	size_t known = tree->function_keys.texts->len;
	uint32_t number = pp_string_table_add(&tree->function_keys, key);
	const struct pp_page_function shown = {
		.name = function->name,
		.module = module->name,
		.plain_name = function->plain_name,
		.module_path = module->path,
		.traits = (pp_function_is_label(function) ? PP_PAGE_IS_LABEL : 0) |
			  (function->is_managed ? PP_PAGE_IS_MANAGED : 0),
	};

	if (number == known)
		pp_page_add_function(tree->page, &shown);
	return number;
}

/* Frames that differ only in an address that the page does not list are one location. */
static uint32_t add_location(struct merged_tree *tree, const struct pp_page_location *location)
{
	g_autofree char *key = g_strdup_printf(
		"%u %d %u %u %u %u %s", location->function, location->is_inlined, location->kind,
		location->line, location->source, location->instruction, location->file);
	size_t known = tree->location_keys.texts->len;
	uint32_t number = pp_string_table_add(&tree->location_keys, key);

	if (number == known)
		pp_page_add_location(tree->page, location);
	return number;
}

/* Returns the page's location for each frame that a sample uses. */
static uint32_t *add_locations(struct merged_tree *tree, const struct pp_profile *profile,
			       const struct pp_amount *totals)
{
	uint32_t *locations = g_new0(uint32_t, profile->frames->len);
	g_autofree bool *is_used = g_new0(bool, profile->frames->len);
	g_autofree uint32_t *functions = g_new0(uint32_t, profile->functions->len);
	g_autofree uint32_t *sources =
		tree->quoting ? pp_page_sources_add(tree->sources, profile, tree->quoting) : NULL;
	g_autofree uint32_t *instructions =
		tree->quoting ? pp_page_code_add(&tree->code, profile) : NULL;

	for (uint32_t stack = 1; stack < profile->stacks.count; stack++)
		is_used[pp_stacks_frame(&profile->stacks, stack)] |= totals[stack].samples > 0;
	for (size_t i = 0; i < profile->frames->len; i++) {
		const struct pp_frame *frame = pp_profile_frame(profile, i);

		if (!is_used[i])
			continue;
		if (!functions[frame->function])
			functions[frame->function] = add_function(
				tree, profile, pp_profile_function(profile, frame->function));
		const struct pp_page_location location = {
			.function = functions[frame->function],
			.kind = kind_of(profile, frame),
			.file = frame->file,
			.line = frame->line,
			.is_inlined = frame->is_inlined,
			.source = sources ? sources[i] : 0,
			.instruction = instructions ? instructions[i] : 0,
		};

		locations[i] = add_location(tree, &location);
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

/* The label at which the page's switches end a stack that has no frame left. */
static void add_left_out(struct merged_tree *tree, const struct pp_profile *profile)
{
	const struct pp_function label = { .name = PP_LEFT_OUT_LABEL,
					   .module = PP_NONE,
					   .kind = PP_FUNCTION_SYNTHETIC };
	const struct pp_page_location location = { .function = add_function(tree, profile, &label),
						   .kind = PP_PAGE_MARKER,
						   .file = "" };

	pp_page_set(tree->page, "left_out_location", json_integer(add_location(tree, &location)));
}

GPtrArray *pp_page_add_stacks(struct pp_page *page, const struct pp_profile *profiles, size_t count,
			      const struct pp_source_options *quoting)
{
	g_autoptr(pp_page_sources) sources = pp_page_sources_create(page);
	struct merged_tree tree = {
		.page = page, .quoting = quoting, .sources = sources, .code.blocks = json_array()
	};
	GPtrArray *all = g_ptr_array_new_with_free_func(g_free);

	pp_string_table_init(&tree.function_keys);
	pp_string_table_init(&tree.location_keys);
	pp_stacks_init(&tree.stacks);
	for (size_t i = 0; i < count; i++)
		g_ptr_array_add(all, merge_stacks(&tree, &profiles[i]));
	add_left_out(&tree, profiles);
	pp_page_sources_finish(sources);
	pp_page_set(page, "code", tree.code.blocks);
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
