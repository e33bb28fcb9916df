/* Strings numbered in the order that they are first seen. Number 0 is the empty string. */
#ifndef PP_OUTPUT_BASE_STRING_TABLE_H
#define PP_OUTPUT_BASE_STRING_TABLE_H

#include <glib.h>
#include <stdint.h>

struct pp_string_table {
	GPtrArray *texts;    /* by number */
	GHashTable *numbers; /* private */
};

void pp_string_table_init(struct pp_string_table *table);
void pp_string_table_clear(struct pp_string_table *table);

/* The number of `text`, which is copied if it is new. */
uint32_t pp_string_table_add(struct pp_string_table *table, const char *text);

#endif
