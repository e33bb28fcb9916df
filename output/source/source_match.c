#include "output/source/source_match.h"

#include <string.h>

#include "analyze/base/common.h"

/* How many lines away a declaration is sought that is not in its place. */
enum { MAX_SHIFT = 500 };

/* The marks of one line that have a name but no column. */
struct declaring_line {
	const struct pp_source_mark *marks;
	size_t count;
};

bool pp_source_checksums_match(const struct pp_source_facts *facts, const uint8_t md5[PP_MD5_SIZE])
{
	uint8_t reversed[PP_MD5_SIZE]; /* GNU as writes it as a little-endian number */

	for (size_t i = 0; i < PP_MD5_SIZE; i++)
		reversed[i] = md5[PP_MD5_SIZE - 1 - i];
	for (size_t i = 0; i < facts->checksums->len; i++)
		if (memcmp(facts->checksums->pdata[i], md5, PP_MD5_SIZE) != 0 &&
		    memcmp(facts->checksums->pdata[i], reversed, PP_MD5_SIZE) != 0)
			return false;
	return true;
}

static bool is_word_character(char character)
{
	return g_ascii_isalnum(character) || character == '_';
}

bool pp_source_has_word(const char *text, struct pp_bytes word)
{
	const char *end = text + strlen(text);

	for (const char *at = text; word.size && (at = memmem(at, end - at, word.data, word.size));
	     at++)
		if ((at == text || !is_word_character(at[-1])) && !is_word_character(at[word.size]))
			return true;
	return false;
}

static const char *text_at(const GPtrArray *lines, int64_t line)
{
	return line >= 1 && line <= lines->len ? lines->pdata[line - 1] : "";
}

/*
 * What the source has of a name: `area` of `area<int>`. Nothing of one that is qualified, as Go's
 * functions are, since go:linkname may have given it.
 */
static struct pp_bytes written_name(const char *name)
{
	size_t size = 0;

	while (is_word_character(name[size]))
		size++;
	return (struct pp_bytes){ name, strchr("<#", name[size]) ? size : 0 };
}

/* Whether a token begins there. It need not be the mark's name: a macro may have made that. */
static bool is_in_place(const struct pp_source_mark *mark, const GPtrArray *lines)
{
	const char *text = text_at(lines, mark->line);

	if (mark->column == 0 || mark->column > PP_SOURCE_MAX_LINE_SIZE)
		return *text != '\0';
	if (mark->column > strlen(text))
		return false;
	const char *at = text + mark->column - 1;

	// clang points at the last letter of `= default`.
	return !g_ascii_isspace(*at) && (at == text || !is_word_character(at[-1]) ||
					 !is_word_character(at[0]) || !is_word_character(at[1]));
}

static bool has_names(struct declaring_line declaring, const GPtrArray *lines, int shift)
{
	const char *text = text_at(lines, (int64_t)declaring.marks->line + shift);

	for (size_t i = 0; i < declaring.count; i++)
		if (!pp_source_has_word(text, written_name(declaring.marks[i].name)))
			return false;
	return true;
}

/*
 * A name may be missing from its line because a macro made it. But when two lines in a row lack
 * theirs, and both are found at the same distance, they have moved.
 */
static bool have_moved(struct declaring_line one, struct declaring_line next,
		       const GPtrArray *lines)
{
	if (g_str_equal(one.marks->name, next.marks->name) || has_names(one, lines, 0) ||
	    has_names(next, lines, 0))
		return false;
	for (int shift = -MAX_SHIFT; shift <= MAX_SHIFT; shift++)
		if (has_names(one, lines, shift) && has_names(next, lines, shift))
			return true;
	return false;
}

static int compare_marks(const void *one_entry, const void *other_entry)
{
	const struct pp_source_mark *one = one_entry, *other = other_entry;

	return PP_COMPARE(one->line, other->line) ?: strcmp(one->name, other->name);
}

static uint32_t find_moved_line(GArray *named, const GPtrArray *lines)
{
	struct declaring_line before = { 0 };

	g_array_sort(named, compare_marks);
	for (size_t first = 0; first < named->len; first += before.count) {
		struct declaring_line now = { &g_array_index(named, struct pp_source_mark, first),
					      1 };

		while (first + now.count < named->len &&
		       now.marks[now.count].line == now.marks->line)
			now.count++;
		if (before.marks && have_moved(before, now, lines))
			return before.marks->line;
		before = now;
	}
	return 0;
}

uint32_t pp_source_find_misfit(const struct pp_source_facts *facts, const GPtrArray *lines)
{
	g_autoptr(GArray) named = g_array_new(false, false, sizeof(struct pp_source_mark));
	uint32_t first = 0;
	GHashTableIter marks;
	void *key;

	g_hash_table_iter_init(&marks, facts->marks);
	while (g_hash_table_iter_next(&marks, &key, NULL)) {
		const struct pp_source_mark *mark = key;

		if (!is_in_place(mark, lines) && (first == 0 || mark->line < first))
			first = mark->line;
		if (mark->name && mark->column == 0 && written_name(mark->name).size > 0)
			g_array_append_vals(named, mark, 1);
	}
	return first ?: find_moved_line(named, lines);
}
