/*
 * A growing buffer for the tables of a CODE_LOAD record. It uses malloc, so it is for the tools and
 * a runtime's own callbacks. All zeros is empty. A table that ran out of memory reads as empty.
 */
#ifndef PP_FORMAT_CODE_TABLES_CODE_TABLE_H
#define PP_FORMAT_CODE_TABLES_CODE_TABLE_H

#include "format/common.h"
#include "format/cursor.h"

struct pp_code_table {
	uint8_t *bytes;
	size_t size, capacity;
	bool has_failed;
};

void pp_code_table_put(struct pp_code_table *table, struct pp_bytes bytes);
void pp_code_table_put_number(struct pp_code_table *table, uint64_t number);

/* With its NUL. NULL is empty. */
void pp_code_table_put_text(struct pp_code_table *table, const char *text);

/* A row of the blob code.lines. */
void pp_code_table_put_line(struct pp_code_table *table, uint64_t offset, uint32_t line,
			    const char *file);

struct pp_bytes pp_code_table_bytes(const struct pp_code_table *table);
void pp_code_table_free(struct pp_code_table *table);

#endif
