/* A table of aligned columns, fitted to the terminal. Its cells may hold any bytes. */
#ifndef PP_OUTPUT_BASE_TABLE_H
#define PP_OUTPUT_BASE_TABLE_H

#include "output/base/text.h"

enum pp_column {
	PP_COLUMN_NUMBER,   /* to the right */
	PP_COLUMN_WORD,	    /* to the left */
	PP_COLUMN_TEXT,	    /* to the left, and shortened if the table is too wide */
	PP_COLUMN_OPTIONAL, /* likewise, but left out rather than shortened beyond recognition */
};

typedef struct pp_table pp_table;

struct pp_table *pp_table_create(void);
void pp_table_destroy(struct pp_table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_table, pp_table_destroy)

/* Add all the columns first. If no title has any text, there is no row of titles. */
void pp_table_column(struct pp_table *table, const char *title, enum pp_column kind);

/*
 * Name the columns that may be dropped, in this order, if the terminal has no room for the last
 * column's text. Commas separate the titles; one that the table lacks is ignored. Call it once at
 * most.
 */
void pp_table_set_droppable(struct pp_table *table, const char *titles);

/* Add the next cell. They fill the rows from left to right. */
void pp_table_cell(struct pp_table *table, const char *text);
void pp_table_cellf(struct pp_table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Make the row of the last cell stand out in a terminal. */
void pp_table_stress_row(struct pp_table *table);

void pp_table_print(const struct pp_table *table, const struct pp_terminal *terminal);

#endif
