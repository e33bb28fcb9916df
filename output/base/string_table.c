#include "output/base/string_table.h"

void pp_string_table_init(struct pp_string_table *table)
{
	table->texts = g_ptr_array_new_with_free_func(g_free);
	table->numbers = g_hash_table_new(g_str_hash, g_str_equal);
	pp_string_table_add(table, "");
}

void pp_string_table_clear(struct pp_string_table *table)
{
	g_hash_table_unref(table->numbers);
	g_ptr_array_unref(table->texts);
}

uint32_t pp_string_table_add(struct pp_string_table *table, const char *text)
{
	void *number;

	if (!g_hash_table_lookup_extended(table->numbers, text, NULL, &number)) {
		char *copy = g_strdup(text);

		number = GUINT_TO_POINTER(table->texts->len);
		g_ptr_array_add(table->texts, copy);
		g_hash_table_insert(table->numbers, copy, number);
	}
	return GPOINTER_TO_UINT(number);
}
