#include "output/source/excerpt.h"

#include "analyze/stats/function_search.h"
#include "output/source/source_match.h"

struct pp_line_range pp_source_context(const struct pp_source_file *file,
				       struct pp_line_range range)
{
	uint32_t count = file->lines->len;

	// What follows the last newline is no line.
	count -= !*pp_source_line(file, count);
	return (struct pp_line_range){
		MAX(range.first, PP_SOURCE_CONTEXT + 1) - PP_SOURCE_CONTEXT,
		MAX(range.last, MIN(range.last + PP_SOURCE_CONTEXT, count)),
	};
}

/* SIZE_MAX for what says nothing of nesting: an empty line, a directive or a label. */
static size_t indentation(const struct pp_source_file *file, uint32_t line)
{
	g_autofree char *text = pp_source_line_shown(file, line);
	size_t spaces = strspn(text, " ");
	bool is_label = spaces == 0 && g_str_has_suffix(text, ":") && !strpbrk(text, " (");

	return !text[spaces] || text[spaces] == '#' || is_label ? SIZE_MAX : spaces;
}

/* The nearest line with the function's name, of those under which `inside` is nested; or 0. */
static uint32_t find_heading(const struct pp_source_file *file, const struct pp_function *function,
			     uint32_t inside)
{
	g_autofree char *name = pp_function_last_name(function->plain_name);
	size_t least = SIZE_MAX;

	for (uint32_t line = inside; line > 0; line--) {
		const char *text = pp_source_line(file, line);
		size_t depth = indentation(file, line);
		bool is_call = line == inside && depth > 0 && !g_str_has_suffix(text, "{");

		if (line == function->definition.line ||
		    (depth < least && !is_call && pp_source_has_word(text, pp_text_bytes(name))))
			return line;
		// A brace or a parenthesis that begins a line belongs to a heading above it.
		if (depth < least && !strchr("{)", text[strspn(text, " \t")]))
			least = depth;
		if (least == 0)
			break;
	}
	return 0;
}

static uint32_t find_end(const struct pp_source_file *file, uint32_t heading, uint32_t inside)
{
	size_t depth = indentation(file, heading);
	uint32_t last = inside;

	if (inside > heading && indentation(file, inside) <= depth &&
	    strchr(pp_source_line(file, inside), '}'))
		return inside;
	for (uint32_t line = inside + 1; line <= file->lines->len; line++) {
		const char *text = pp_source_line(file, line);
		size_t own = indentation(file, line);

		text += strspn(text, " \t");
		if (own <= depth && *text != '{')
			return *text == '}' || g_str_equal(text, "end") ? line : last;
		if (own != SIZE_MAX)
			last = line;
	}
	return last;
}

struct pp_line_range pp_source_extent(const struct pp_source_file *file,
				      const struct pp_function *function,
				      struct pp_line_range known)
{
	uint32_t heading = find_heading(file, function, known.first);

	return heading ? (struct pp_line_range){ heading, find_end(file, heading, known.last) }
		       : pp_source_context(file, known);
}
