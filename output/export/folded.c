/*
 * Folded stacks: `root;...;leaf WEIGHT`, a line for each distinct stack, in order of names. The
 * weight is in whole microseconds, in bytes, or a count.
 */
#include <inttypes.h>
#include <string.h>

#include "analyze/stats/totals.h"
#include "output/base/text.h"
#include "output/export/exporter.h"

struct folded_writer {
	FILE *out;
	enum pp_unit unit;
	struct pp_stacks stacks; /* whose frames index `names` */
	GPtrArray *names;
	uint64_t *weights;
	GString *line;
};

/*
 * The format cannot quote its separator. And flamegraph.pl takes a stack that ends in a space and
 * a number to have two weights, those of a comparison, so that space becomes an underscore.
 */
static char *spell(const char *function)
{
	char *name = g_strchomp(g_strdelimit(pp_text_clean(function), ";", ':'));
	char *space = strrchr(name, ' ');

	if (space && g_ascii_isdigit(space[1]) && !space[1 + strspn(space + 1, "0123456789.")])
		*space = '_';
	return name;
}

/* For each frame, the index of its name. Functions that are spelled alike share one. */
static uint32_t *name_frames(const struct pp_profile *profile, GPtrArray *names)
{
	g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
	g_autofree uint32_t *by_function = g_new(uint32_t, profile->functions->len);
	uint32_t *keys = pp_function_keys(profile);

	for (size_t i = 0; i < profile->functions->len; i++) {
		char *name = spell(pp_profile_function(profile, i)->name);

		g_ptr_array_add(names, name);
		if (!g_hash_table_contains(known, name))
			g_hash_table_insert(known, name, GSIZE_TO_POINTER(i));
		by_function[i] = GPOINTER_TO_SIZE(g_hash_table_lookup(known, name));
	}
	for (size_t i = 0; i < profile->frames->len; i++)
		keys[i] = by_function[keys[i]];
	return keys;
}

static const char *name_of(const struct folded_writer *writer, uint32_t stack)
{
	return writer->names->pdata[pp_stacks_frame(&writer->stacks, stack)];
}

static int compare_names(uint32_t one, uint32_t other, void *context)
{
	return strcmp(name_of(context, one), name_of(context, other));
}

static bool enter_stack(uint32_t stack, G_GNUC_UNUSED uint32_t depth, void *context)
{
	struct folded_writer *writer = context;
	uint64_t weight = pp_exported_value(writer->unit, writer->weights[stack]);

	g_string_append(writer->line, name_of(writer, stack));
	if (weight > 0) {
		fwrite(writer->line->str, 1, writer->line->len, writer->out);
		fprintf(writer->out, " %" PRIu64 "\n", weight);
	}
	g_string_append_c(writer->line, ';');
	return !ferror(writer->out);
}

static void leave_stack(uint32_t stack, void *context)
{
	struct folded_writer *writer = context;

	g_string_truncate(writer->line, writer->line->len - strlen(name_of(writer, stack)) - 1);
}

static bool write_folded(const struct pp_profile *profile, FILE *out, G_GNUC_UNUSED GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GString) line = g_string_new(NULL);
	g_autofree uint32_t *keys = name_frames(profile, names);
	struct folded_writer writer = {
		.out = out, .unit = profile->kind.unit, .names = names, .line = line
	};

	pp_stacks_init(&writer.stacks);
	uint32_t *merged = pp_stacks_by_key(profile, keys, &writer.stacks);

	pp_stacks_trim(&writer.stacks);
	writer.weights = g_new0(uint64_t, writer.stacks.count);
	for (size_t i = 0; i < profile->samples->len; i++) {
		const struct pp_sample *sample = pp_profile_sample(profile, i);

		writer.weights[merged[sample->stack]] += sample->weight;
	}
	g_free(merged);
	pp_stacks_walk(&writer.stacks, &(struct pp_stack_visitor){ compare_names, enter_stack,
								   leave_stack, &writer });
	pp_stacks_clear(&writer.stacks);
	g_free(writer.weights);
	return true;
}

const struct pp_exporter pp_exporter_folded = {
	.name = "folded",
	.extensions = { ".folded", ".collapsed" },
	.functions_only = true,
	.write = write_folded,
};
