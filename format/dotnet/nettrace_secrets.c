#include "format/dotnet/nettrace_secrets.h"

#include <string.h>

#include "format/dotnet/nettrace_events.h"
#include "format/secrets/command_line.h"

/* The rest of a longer line is overwritten unread. */
enum { MAX_LENGTH = 8192 };

/* The texts of ProcessInfo are the line, the system and the CPU. Its metadata is not needed. */
static struct pp_bytes find_command_line(struct pp_bytes payload)
{
	static const char system[] = { 'L', 0, 'i', 0, 'n', 0, 'u', 0, 'x', 0 };
	struct pp_cursor cursor = pp_cursor_over(payload.data, payload.size);
	struct pp_bytes line = pp_nettrace_take_text(&cursor),
			second = pp_nettrace_take_text(&cursor);

	pp_nettrace_take_text(&cursor);
	return !cursor.failed && second.size == sizeof(system) &&
			       memcmp(second.data, system, sizeof(system)) == 0
		       ? line
		       : (struct pp_bytes){ 0 };
}

static char narrow(const uint8_t *units, size_t index)
{
	return (char)(units[2 * index + 1] ? 'x' : units[2 * index]);
}

/* How many of the UTF-16 units come before the first secret. */
static size_t count_harmless(const uint8_t *units, size_t length)
{
	char line[MAX_LENGTH];
	size_t count = 0;

	if (length > MAX_LENGTH)
		for (length = MAX_LENGTH; length > 0 && narrow(units, length) != ' ';)
			length--;
	for (size_t i = 0; i < length; i++)
		line[i] = narrow(units, i);
	length = pp_mask_secrets(line, length);
	while (count < length && line[count] == narrow(units, count))
		count++;
	return count;
}

void pp_nettrace_mask_secrets(const struct pp_nettrace_block *block)
{
	if (block->kind != PP_NETTRACE_EVENTS && block->kind != PP_NETTRACE_EVENTS_6)
		return;
	struct pp_cursor body = pp_cursor_over(block->body.data, block->body.size);
	struct pp_nettrace_events events =
		pp_nettrace_events_begin(&body, block->kind == PP_NETTRACE_EVENTS_6);

	for (struct pp_bytes payload; pp_nettrace_next_payload(&events, &payload);) {
		struct pp_bytes line = find_command_line(payload);
		uint8_t *units = (uint8_t *)line.data;
		size_t first = count_harmless(units, line.size / 2);

		for (size_t i = first; i < line.size / 2; i++) {
			units[2 * i] = i < first + 3 ? '*' : ' ';
			units[2 * i + 1] = 0;
		}
	}
}
