/*
 * Builds the lines of a CODE_LOAD record, and the rows of its `inlines`, from the methods that are
 * at work in each stretch of the code. It uses malloc, as code_table.h does.
 */
#ifndef PP_FORMAT_CODE_TABLES_SCOPE_TABLE_H
#define PP_FORMAT_CODE_TABLES_SCOPE_TABLE_H

#include "format/code_tables/code_table.h"

enum { PP_MAX_SCOPES = 256 };

struct pp_scope {
	uint32_t method, line;
};

/* All zeros is empty. The owner frees both tables. */
struct pp_scope_table {
	struct pp_code_table rows;  /* of code.inlines, without the list of methods */
	struct pp_code_table lines; /* code.lines: those of the outermost method */
	const char *file;	    /* of that method; the owner sets it */
	uint64_t row_start, row_end;
	uint32_t row_kept, last_outer_line;
	uint32_t depth;
	struct pp_scope scopes[PP_MAX_SCOPES]; /* of the row in hand */
};

/* The code from `row_end` up to the offset `end` belongs to these scopes, outermost first. */
void pp_scope_table_add(struct pp_scope_table *table, const struct pp_scope *scopes, uint32_t depth,
			uint64_t end);

/* Write the row in hand. Call it before the tables are read. */
void pp_scope_table_flush(struct pp_scope_table *table);

#endif
