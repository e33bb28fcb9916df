#include "cli/environment/library.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "format/hash.h"
#include "format/settings/settings.h"

__attribute__((format(printf, 2, 3))) static bool fail(char *error_ret, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error_ret, PP_LIBRARY_ERROR_SIZE, format, arguments);
	va_end(arguments);
	return false;
}

static bool wants_heap(void)
{
	struct pp_settings settings = pp_settings_default();

	pp_settings_set(&settings, "PREPROF_HEAP", getenv("PREPROF_HEAP"));
	pp_settings_set(&settings, "PREPROF_HEAP_INTERVAL", getenv("PREPROF_HEAP_INTERVAL"));
	return pp_settings_want_heap(&settings);
}

/* Whether there is a file to read at `folder`/`way`/`name`. `way` may begin with some "../". */
static bool is_at(const char *folder, const char *way, const char *name, char path_ret[PATH_MAX])
{
	const char *end = strchr(folder, '\0');

	for (; strncmp(way, "../", 3) == 0; way += 3)
		end = memrchr(folder, '/', end - folder) ?: folder;
	errno = ENAMETOOLONG;
	return snprintf(path_ret, PATH_MAX, "%.*s/%s%s", (int)(end - folder), folder, way, name) <
		       PATH_MAX &&
	       access(path_ret, R_OK) == 0;
}

/* It is beside the command in the build tree, and in libdir once installed. */
static bool find(const char *name, char path_ret[PATH_MAX], char *error_ret)
{
	char folder[PATH_MAX];

	/* AT_EXECFN is the path by which we were started, for a jail with no /proc. */
	if (!realpath("/proc/self/exe", folder) &&
	    !realpath((const char *)getauxval(AT_EXECFN), folder))
		return fail(error_ret, "cannot find where preprof is installed: %m");
	*strrchr(folder, '/') = '\0';
	return is_at(folder, "", name, path_ret) ||
	       is_at(folder, PP_BIN_TO_LIB "/", name, path_ret) ||
	       fail(error_ret, "cannot read %s: %m; install preprof again", path_ret);
}

/* Make a folder that only this user can write to, or check the one that is there. */
static bool make_own_folder(const char *path)
{
	struct stat status;

	/* Whatever the umask, a child that has become another user must get through it. */
	if (mkdir(path, 0755) == 0 ? chmod(path, 0755) != 0 : errno != EEXIST)
		return false;
	/* glibc exports lstat only from 2.33 on. */
	return syscall(SYS_newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	       S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
	       !(status.st_mode & (S_IWGRP | S_IWOTH));
}

/*
 * The loader splits LD_PRELOAD at spaces and colons and expands dollars, and has no quoting. So
 * such a path goes by a link, which stays: children may need it long after the program has ended.
 */
static bool make_name_plain(char library[PATH_MAX], const char *name, char *error_ret)
{
	char folder[64], link[128];

	if (!strpbrk(library, " :$"))
		return true;
	snprintf(folder, sizeof(folder), "/tmp/preprof-links-%u", geteuid());
	snprintf(link, sizeof(link), "%s/%016" PRIx64 "-%s", folder, pp_hash_text(library), name);
	if (!make_own_folder(folder) || (symlink(library, link) != 0 && errno != EEXIST))
		return fail(error_ret,
			    "LD_PRELOAD cannot hold the path %s, and no link to it can be made in "
			    "%s; install preprof under a path without spaces, colons and dollars",
			    library, folder);
	memcpy(library, link, strlen(link) + 1);
	return true;
}

static bool ends_with(const char *entry, size_t size, const char *name)
{
	return size >= strlen(name) && memcmp(entry + size - strlen(name), name, strlen(name)) == 0;
}

/* Two copies, as when one profiled program records another, would sample each other. */
static void list_other_libraries(FILE *list)
{
	for (const char *entry = getenv("LD_PRELOAD") ?: ""; *entry;) {
		size_t size = strcspn(entry, " :");

		if (size && !ends_with(entry, size, PP_LIBRARY) &&
		    !ends_with(entry, size, PP_HEAP_LIBRARY))
			fprintf(list, ":%.*s", (int)size, entry);
		entry += size ?: 1;
	}
}

bool pp_library_preload(char error_ret[PP_LIBRARY_ERROR_SIZE])
{
	bool has_heap = wants_heap();
	const char *name = has_heap ? PP_HEAP_LIBRARY : PP_LIBRARY;
	char library[PATH_MAX], *text = NULL;
	size_t size;

	if (!find(name, library, error_ret) || !make_name_plain(library, name, error_ret))
		return false;
	FILE *list = open_memstream(&text, &size);

	if (!list)
		return fail(error_ret, "cannot set LD_PRELOAD: %m");
	/* Only from before another allocator can the heap be seen. */
	if (has_heap)
		fprintf(list, ":%s", library);
	list_other_libraries(list);
	if (!has_heap)
		fprintf(list, ":%s", library);
	bool is_set = (fclose(list) == 0 && setenv("LD_PRELOAD", text + 1, 1) == 0) ||
		      fail(error_ret, "cannot set LD_PRELOAD: %m");

	free(text);
	return is_set;
}
