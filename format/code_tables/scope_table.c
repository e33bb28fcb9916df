#include "format/code_tables/scope_table.h"

#include <string.h>

void pp_scope_table_flush(struct pp_scope_table *table)
{
	if (table->row_end == table->row_start)
		return;
	pp_code_table_put_number(&table->rows, table->row_end - table->row_start);
	pp_code_table_put_number(&table->rows, table->row_kept);
	pp_code_table_put_number(&table->rows, table->depth - table->row_kept);
	for (uint32_t i = table->row_kept; i < table->depth; i++) {
		pp_code_table_put_number(&table->rows, table->scopes[i].method);
		pp_code_table_put_number(&table->rows, table->scopes[i].line);
	}
	if (table->depth > 0 && table->scopes[0].line != table->last_outer_line) {
		table->last_outer_line = table->scopes[0].line;
		pp_code_table_put_line(&table->lines, table->row_start, table->last_outer_line,
				       table->file);
	}
	table->row_start = table->row_end;
}

/* Equal neighbours share a row. */
void pp_scope_table_add(struct pp_scope_table *table, const struct pp_scope *scopes, uint32_t depth,
			uint64_t end)
{
	uint32_t kept = 0;

	if (end <= table->row_end)
		return;
	while (kept < PP_MIN(depth, table->depth) &&
	       memcmp(&scopes[kept], &table->scopes[kept], sizeof(*scopes)) == 0)
		kept++;
	if (kept != depth || kept != table->depth) {
		pp_scope_table_flush(table);
		memcpy(table->scopes, scopes, depth * sizeof(*scopes));
		table->depth = depth;
		table->row_kept = kept;
	}
	table->row_end = end;
}
