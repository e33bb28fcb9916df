#include "analyze/base/tally.h"

static void free_row(void *data)
{
	struct pp_tally_row *row = data;

	g_free(row->name);
	g_free(row);
}

void pp_tally_init(struct pp_tally *tally)
{
	tally->rows = g_ptr_array_new_with_free_func(free_row);
	tally->by_name = g_hash_table_new(g_str_hash, g_str_equal);
}

void pp_tally_clear(struct pp_tally *tally)
{
	g_hash_table_unref(tally->by_name);
	g_ptr_array_unref(tally->rows);
}

void pp_tally_add(struct pp_tally *tally, const char *name, int64_t bytes, int64_t ns)
{
	struct pp_tally_row *row = g_hash_table_lookup(tally->by_name, name);

	if (!row) {
		row = g_new(struct pp_tally_row, 1);
		*row = (struct pp_tally_row){ g_strdup(name), 0, PP_UNKNOWN, PP_UNKNOWN };
		g_ptr_array_add(tally->rows, row);
		g_hash_table_insert(tally->by_name, row->name, row);
	}
	row->count++;
	pp_add_known(&row->bytes, bytes);
	pp_add_known(&row->ns, ns);
}

static int compare_rows(const void *a, const void *b)
{
	const struct pp_tally_row *first = *(void *const *)a, *second = *(void *const *)b;

	if (first->ns != second->ns)
		return first->ns < second->ns ? 1 : -1;
	if (first->bytes != second->bytes)
		return first->bytes < second->bytes ? 1 : -1;
	if (first->count != second->count)
		return first->count < second->count ? 1 : -1;
	return g_strcmp0(first->name, second->name);
}

void pp_tally_sort(struct pp_tally *tally)
{
	g_ptr_array_sort(tally->rows, compare_rows);
}
