#include "output/html/page_source.h"

#include "output/base/string_table.h"
#include "output/source/excerpt.h"
#include "output/views/rows.h"

/*
 * A line is hot with one part in HOT_SHARE of a profile's weight. They are quoted heaviest first:
 * with their context until that has taken half of MAX_BYTES, and then alone.
 */
enum { HOT_SHARE = 5000, MAX_BYTES = 1 << 20 };

struct pp_page_sources {
	struct pp_page *page;
	json_t *files; /* the page's */
	struct pp_string_table keys;
	size_t lines;
	size_t problems[PP_SOURCE_REFUSED + 1], unnamed_problems; /* files, by their state */
};

struct pp_page_sources *pp_page_sources_create(struct pp_page *page)
{
	struct pp_page_sources *sources = g_new0(struct pp_page_sources, 1);

	sources->page = page;
	sources->files = json_array();
	pp_page_set(page, "sources", sources->files);
	pp_string_table_init(&sources->keys);
	return sources;
}

void pp_page_sources_destroy(struct pp_page_sources *sources)
{
	pp_string_table_clear(&sources->keys);
	g_free(sources);
}

/* Health names a few files for each kind of problem, those with the hottest lines. */
static void note_problem(struct pp_page_sources *sources, const struct pp_source_file *file,
			 const char *problem)
{
	enum { MAX_NAMED = 3 };

	// A relative path is of a distribution's library or a runtime's, which nobody expects to
	// see.
	if (!problem || !g_path_is_absolute(file->path))
		return;
	size_t count = ++sources->problems[file->state];

	if (file->state == PP_SOURCE_UNVERIFIED)
		return;
	if (count <= MAX_NAMED)
		pp_page_add_note(sources->page, problem);
	else
		sources->unnamed_problems++;
}

static uint32_t add_file(struct pp_page_sources *sources, const struct pp_source_file *file)
{
	g_autofree char *key =
		g_strdup_printf("%u %u %s", file->state, file->misfit_line, file->path);
	g_autofree char *problem = pp_source_problem(file);
	uint32_t number = pp_string_table_add(&sources->keys, key);

	if (number <= json_array_size(sources->files))
		return number;
	note_problem(sources, file, problem);
	json_array_append_new(sources->files, json_pack("{so s{}}", "problem",
							pp_json_text(problem ?: ""), "lines"));
	return number;
}

/* Returns how many bytes are new. */
static size_t quote(struct pp_page_sources *sources, uint32_t number,
		    const struct pp_source_file *file, struct pp_line_range range)
{
	json_t *lines = json_object_get(json_array_get(sources->files, number - 1), "lines");
	size_t bytes = 0;

	for (uint32_t line = range.first; line <= range.last; line++) {
		g_autofree char *key = g_strdup_printf("%u", line);

		if (json_object_get(lines, key))
			continue;
		g_autofree char *text = pp_source_line_shown(file, line);

		pp_json_set_text(lines, key, text);
		bytes += strlen(key) + strlen(text);
		sources->lines++;
	}
	return bytes;
}

/* The struct pp_rank of one frame for each hot line. */
static GArray *rank_hot_lines(const struct pp_profile *profile)
{
	g_autofree uint32_t *keys = pp_line_keys(profile);
	g_autofree struct pp_cost *costs =
		pp_totals_by_key(profile, NULL, keys, profile->frames->len);
	GArray *ranks = g_array_new(false, false, sizeof(struct pp_rank));
	uint64_t all = 0;

	for (size_t i = 0; i < profile->frames->len; i++)
		all += costs[i].self.weight;
	for (size_t i = 0; i < profile->frames->len; i++) {
		struct pp_rank rank = { i, costs[i].total.weight, costs[i].self.weight };

		if (pp_profile_frame(profile, i)->line && rank.weight >= MAX(all / HOT_SHARE, 1))
			g_array_append_val(ranks, rank);
	}
	pp_ranks_sort(ranks);
	return ranks;
}

/* Frames of one function in one file are equal. */
static guint hash_place(const void *key)
{
	return ((const struct pp_frame *)key)->function;
}

static gboolean equal_places(const void *one_key, const void *other_key)
{
	const struct pp_frame *one = one_key, *other = other_key;

	return one->function == other->function && one->file == other->file;
}

uint32_t *pp_page_sources_add(struct pp_page_sources *sources, const struct pp_profile *profile,
			      const struct pp_source_options *options)
{
	g_autoptr(pp_source_files) files = pp_source_files_create(profile, options);
	g_autoptr(GArray) ranks = rank_hot_lines(profile);
	g_autoptr(GHashTable) numbers = g_hash_table_new(hash_place, equal_places);
	uint32_t *by_frame = g_new0(uint32_t, profile->frames->len);
	size_t bytes = 0;

	for (size_t i = 0; i < ranks->len && bytes < MAX_BYTES; i++) {
		const struct pp_frame *frame =
			pp_profile_frame(profile, g_array_index(ranks, struct pp_rank, i).index);
		const struct pp_source_file *file = pp_source_file_of(files, frame);
		struct pp_line_range line = { frame->line, frame->line };
		uint32_t number = add_file(sources, file);

		g_hash_table_insert(numbers, (void *)frame, GUINT_TO_POINTER(number));
		if (file->lines)
			bytes +=
				quote(sources, number, file,
				      bytes < MAX_BYTES / 2 ? pp_source_context(file, line) : line);
	}
	for (size_t i = 0; i < profile->frames->len; i++)
		by_frame[i] = GPOINTER_TO_UINT(
			g_hash_table_lookup(numbers, pp_profile_frame(profile, i)));
	return by_frame;
}

void pp_page_sources_finish(struct pp_page_sources *sources)
{
	g_autofree char *rest = g_strdup_printf(
		"Likewise %s.",
		pp_plural(sources->unnamed_problems, "more source file", "more source files").text);
	size_t unverified = sources->problems[PP_SOURCE_UNVERIFIED];
	g_autofree char *doubt = g_strdup_printf(
		"%s quoted but not verified: nothing shows a change, but the code has no checksum.",
		pp_plural(unverified, "source file is", "source files are").text);

	if (sources->unnamed_problems > 0)
		pp_page_add_note(sources->page, rest);
	if (unverified > 0)
		pp_page_add_note(sources->page, doubt);
	if (sources->lines > 0)
		pp_page_add_figure(sources->page, "source lines quoted here",
				   pp_format_count(sources->lines).text);
}
