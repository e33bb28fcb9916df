#include "format/code_tables/code_table.h"

#include <stdlib.h>
#include <string.h>

#include "format/stream/encode.h"

void pp_code_table_put(struct pp_code_table *table, struct pp_bytes bytes)
{
	if (table->has_failed || bytes.size == 0)
		return;
	if (bytes.size > table->capacity - table->size) {
		size_t capacity = 2 * table->capacity + bytes.size + 256;
		uint8_t *larger = realloc(table->bytes, capacity);

		table->has_failed = !larger;
		if (!larger)
			return;
		table->bytes = larger;
		table->capacity = capacity;
	}
	memcpy(table->bytes + table->size, bytes.data, bytes.size);
	table->size += bytes.size;
}

void pp_code_table_put_number(struct pp_code_table *table, uint64_t number)
{
	uint8_t bytes[10];

	pp_code_table_put(table, (struct pp_bytes){ bytes, pp_put_uleb(bytes, number) - bytes });
}

void pp_code_table_put_text(struct pp_code_table *table, const char *text)
{
	text = text ?: "";
	pp_code_table_put(table, (struct pp_bytes){ text, strlen(text) + 1 });
}

void pp_code_table_put_line(struct pp_code_table *table, uint64_t offset, uint32_t line,
			    const char *file)
{
	pp_code_table_put_number(table, offset);
	pp_code_table_put_number(table, line);
	pp_code_table_put_text(table, file);
}

struct pp_bytes pp_code_table_bytes(const struct pp_code_table *table)
{
	return (struct pp_bytes){ table->bytes, table->has_failed ? 0 : table->size };
}

void pp_code_table_free(struct pp_code_table *table)
{
	free(table->bytes);
}
