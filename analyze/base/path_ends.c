#include "analyze/base/path_ends.h"

#include <string.h>

#include "analyze/base/common.h"

const char *pp_path_end(const char *path, size_t parts)
{
	for (const char *at = path + strlen(path); at > path; at--)
		if (at[-1] == '/' && --parts == 0)
			return at;
	return path;
}

/* The byte `back` places from the end. A path is taken to have a slash before it, then NULs. */
static unsigned char byte_from_end(const char *path, size_t length, size_t back)
{
	if (back < length)
		return path[length - 1 - back];
	return back == length ? '/' : '\0';
}

/* Returns the order at the first difference from the end, and counts the slashes before that. */
static int find_difference(const char *one, const char *other, size_t *parts_ret)
{
	size_t one_length = strlen(one), other_length = strlen(other);

	*parts_ret = 0;
	for (size_t back = 0;; back++) {
		unsigned char a = byte_from_end(one, one_length, back);
		unsigned char b = byte_from_end(other, other_length, back);

		if (a != b || a == '\0')
			return PP_COMPARE(a, b);
		*parts_ret += a == '/';
	}
}

size_t pp_path_common_parts(const char *one, const char *other)
{
	size_t parts;

	find_difference(one, other, &parts);
	return parts;
}

int pp_path_compare_ends(const char *one, const char *other)
{
	size_t parts;

	return one == other ? 0 : find_difference(one, other, &parts);
}
