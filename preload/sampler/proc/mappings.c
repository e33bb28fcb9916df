#include "preload/sampler/proc/mappings.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "preload/blocking/sys.h"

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
			*end = 0;

			struct pp_mapped mapped = pp_mapped_parse(line);

			goes_on = visit(&mapped, context);
		}
		held -= line - text;
		memmove(text, line, held);
	}
	pp_sys(close, fd);
}
