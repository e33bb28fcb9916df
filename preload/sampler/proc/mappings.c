#include "preload/sampler/proc/mappings.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "format/text.h"
#include "preload/blocking/sys.h"

/*
 * "START-END PERMISSIONS OFFSET DEVICE INODE PATH". The line, which ends at `end`, is written to.
 */
static struct pp_mapped parse(char *line, char *end)
{
	static const char deleted[] = " (deleted)";
	const long deleted_length = sizeof(deleted) - 1;
	struct pp_mapped mapped = { .path = memchr(line, '/', end - line) };
	const char *at = line;

	*end = 0;
	mapped.start_avma = pp_take_number(&at, 16);
	at += *at == '-';
	mapped.end_avma = pp_take_number(&at, 16);
	for (int spaces = 0; *at && spaces < 4; at++)
		spaces += *at == ' ';
	mapped.inode = pp_take_number(&at, 10);
	mapped.is_deleted =
		end - line > deleted_length && strcmp(end - deleted_length, deleted) == 0;
	if (mapped.is_deleted)
		end[-deleted_length] = 0;
	return mapped;
}

void pp_mappings_visit(bool (*visit)(const struct pp_mapped *mapped, void *context), void *context)
{
	static char text[4 * PATH_MAX];
	long fd = pp_sys(openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC), got;
	size_t held = 0;
	bool goes_on = true;

	if (fd < 0)
		return;
	while (goes_on && (got = pp_sys(read, fd, text + held, sizeof(text) - held)) > 0) {
		char *line = text, *end;

		held += got;
		for (; goes_on && (end = memchr(line, '\n', text + held - line)); line = end + 1) {
			struct pp_mapped mapped = parse(line, end);

			goes_on = visit(&mapped, context);
		}
		held -= line - text;
		memmove(text, line, held);
	}
	pp_sys(close, fd);
}
