/* The input is the name of a function, and on the next lines its source file. */
#include <stdlib.h>
#include <string.h>

#include "output/source/excerpt.h"
#include "output/source/source_match.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
	g_auto(GStrv) parts = g_strsplit(text, "\n", -1);
	g_autoptr(GPtrArray) lines = g_ptr_array_new();
	g_autoptr(GHashTable) marks = g_hash_table_new(NULL, NULL);

	for (size_t i = 1; i < g_strv_length(parts); i++)
		g_ptr_array_add(lines, parts[i]);
	if (lines->len == 0)
		return 0;
	struct pp_line_range known = { 1 + size % lines->len, lines->len };
	struct pp_source_mark some[] = { { known.first, data[0] % 8, parts[0] },
					 { known.last, data[size - 1] % 8, parts[1] } };
	struct pp_line_range extent =
		pp_source_extent(&(struct pp_source_file){ .lines = lines, .tab_width = 8 },
				 &(struct pp_function){ .plain_name = parts[0] }, known);

	if (extent.first < 1 || extent.first > known.first || extent.last != known.last)
		abort();
	for (size_t i = 0; i < G_N_ELEMENTS(some); i++)
		g_hash_table_add(marks, &some[i]);
	pp_source_find_misfit(&(struct pp_source_facts){ .marks = marks }, lines);
	return 0;
}
