/* CPython's formats are described in its Objects/lnotab_notes.txt and Objects/locations.md. */
#include "analyze/runtimes/line_tables.h"

/* Pairs of steps, in bytes and in lines, each of which leads to the start of a line's code. */
static uint64_t find_in_lnotab(struct pp_cursor table, uint64_t line, uint64_t offset)
{
	for (uint64_t start = 0; table.left >= 2;) {
		start += pp_cursor_u8(&table);
		if (start > offset)
			break;
		line += (int8_t)pp_cursor_u8(&table);
	}
	return line;
}

/* Pairs too, but each has the length of some code, and the step to its line. */
static uint64_t find_in_ranges(struct pp_cursor table, uint64_t line, uint64_t offset)
{
	enum { NO_LINE = -128 };

	for (uint64_t end = 0; table.left >= 2;) {
		end += pp_cursor_u8(&table);
		int8_t step = (int8_t)pp_cursor_u8(&table);

		line += step == NO_LINE ? 0 : step;
		if (end > offset)
			return step == NO_LINE ? 0 : line;
	}
	return 0;
}

/* Six bits in each byte, lowest first, and 0x40 if more follow. The lowest bit is the sign. */
static uint64_t take_signed_varint(struct pp_cursor *table)
{
	uint64_t value = 0;
	uint8_t byte = 0x40;

	for (unsigned shift = 0; (byte & 0x40) && shift < 36; shift += 6) {
		byte = pp_cursor_u8(table);
		value |= (uint64_t)(byte & 0x3f) << shift;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/*
 * An entry's first byte alone has the top bit set. Below that are four bits of its kind, and three
 * of the count of units that it covers, less one. Columns fill the rest of it, and are passed over.
 */
static uint64_t find_in_locations(struct pp_cursor table, uint64_t line, uint64_t position)
{
	enum { SAME_LINE = 10, NO_COLUMNS = 13, LONG_FORM = 14, NO_LINE = 15 };

	for (uint64_t end = 0; table.left > 0;) {
		uint8_t first = pp_cursor_u8(&table), kind = first >> 3 & 15;

		if (!(first & 0x80))
			continue;
		if (kind == NO_COLUMNS || kind == LONG_FORM)
			line += take_signed_varint(&table);
		else if (kind > SAME_LINE && kind < NO_COLUMNS)
			line += kind - SAME_LINE;
		end += (first & 7) + 1;
		if (end > position)
			return kind == NO_LINE || table.failed ? 0 : line;
	}
	return 0;
}

uint32_t pp_line_table_find(const struct pp_function_record *function, uint32_t position)
{
	struct pp_cursor table = pp_cursor_over(function->lines.data, function->lines.size);
	uint64_t line = 0, offset = 2 * (uint64_t)position;

	if (position == PP_POSITION_UNKNOWN)
		return 0;
	if (position == PP_POSITION_NOT_BEGUN)
		line = function->first_line;
	else if (function->line_format == PP_LINES_IN_FRAMES)
		line = position;
	else if (function->line_format == PP_LINES_CPYTHON_3_8)
		line = find_in_lnotab(table, function->first_line, offset);
	else if (function->line_format == PP_LINES_CPYTHON_3_10)
		line = find_in_ranges(table, function->first_line, offset);
	else if (function->line_format == PP_LINES_CPYTHON_3_11)
		line = find_in_locations(table, function->first_line, position);
	return line <= INT32_MAX ? line : 0;
}
