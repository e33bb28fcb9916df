#include "output/html/source_lines.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "output/html/source_access.h"

enum { MAX_FILE_SIZE = 16 << 20, MAX_LINE_SIZE = 200 };

struct pp_source_lines {
	uint64_t recorded_ns;
	struct pp_source_access *access;
	GHashTable *files; /* from a path to a GPtrArray of its lines */
	GStringChunk *texts;
};

struct pp_source_lines *pp_source_lines_create(const struct pp_profile *profile)
{
	struct pp_source_lines *sources = g_new(struct pp_source_lines, 1);

	sources->recorded_ns = profile->origin_ns;
	sources->access = pp_source_access_create(profile);
	sources->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
					       (GDestroyNotify)g_ptr_array_unref);
	sources->texts = g_string_chunk_new(1 << 16);
	return sources;
}

void pp_source_lines_destroy(struct pp_source_lines *sources)
{
	pp_source_access_destroy(sources->access);
	g_hash_table_unref(sources->files);
	g_string_chunk_free(sources->texts);
	g_free(sources);
}

static bool is_named_as_source(const char *path)
{
	// An absolute path with the extension of some language, or a header of the C++ library.
	static const char names[] = "^/.*(\\.("
				    "[ch](c|h|pp|xx|\\+\\+)?|tcc|inl|inc|ipp|cuh?|s|asm|"
				    "rs|go|zig|d|nim|swift|mm?|f(or|\\d\\d)?|ad[abs]|pas|ml|hs|"
				    "cs|fs|vb|java|kt|scala|pyx?|[cm]?js|ts|lua|y|l"
				    ")|/include/c\\+\\+/[^.]*(\\.\\d+)*/\\w+)$";

	return g_regex_match_simple(names, path, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* All is judged by the file that was found, since a link on the way can change at any time. */
static bool may_quote(const struct pp_source_lines *sources, const char *path, const char *found)
{
	g_autofree char *resolved = g_file_read_link(found, NULL);
	struct stat status, there;

	return resolved && is_named_as_source(resolved) && stat(found, &status) == 0 &&
	       S_ISREG(status.st_mode) && status.st_size <= MAX_FILE_SIZE &&
	       status.st_mtim.tv_sec * UINT64_C(1000000000) + status.st_mtim.tv_nsec <=
		       sources->recorded_ns &&
	       stat(resolved, &there) == 0 && there.st_dev == status.st_dev &&
	       there.st_ino == status.st_ino &&
	       pp_source_access_allows(sources->access, path, resolved);
}

/* NULL if it is not to be quoted. */
static char *read_source(const struct pp_source_lines *sources, const char *path)
{
	int fd = is_named_as_source(path) ? open(path, O_PATH | O_CLOEXEC) : -1;
	g_autofree char *found = g_strdup_printf("/proc/self/fd/%d", fd);
	char *contents = NULL;

	if (fd < 0)
		return NULL;
	if (may_quote(sources, path, found))
		g_file_get_contents(found, &contents, NULL, NULL);
	close(fd);
	return contents;
}

static GPtrArray *read_lines(struct pp_source_lines *sources, const char *path)
{
	GPtrArray *lines = g_ptr_array_new();
	g_autofree char *contents = read_source(sources, path);

	for (char *rest = contents; rest;) {
		const char *line = g_strstrip(strsep(&rest, "\n"));

		g_ptr_array_add(lines, g_string_chunk_insert_len(sources->texts, line,
								 strnlen(line, MAX_LINE_SIZE)));
	}
	return lines;
}

const char *pp_source_line(struct pp_source_lines *sources, const char *path, uint32_t line)
{
	GPtrArray *lines = g_hash_table_lookup(sources->files, path);

	if (!lines) {
		lines = read_lines(sources, path);
		g_hash_table_insert(sources->files, g_strdup(path), lines);
	}
	return line >= 1 && line <= lines->len ? lines->pdata[line - 1] : "";
}
