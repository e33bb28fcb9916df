#include "cli/launch/library.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LIBRARY "libpreprof.so"

static char *find(GError **error)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", error);

	if (!self)
		return NULL;
	g_autofree char *folder = g_path_get_dirname(self);
	g_autofree char *built = g_build_filename(folder, LIBRARY, NULL);
	g_autofree char *installed = g_canonicalize_filename(PP_BIN_TO_LIB "/" LIBRARY, folder);

	if (access(built, R_OK) == 0)
		return g_steal_pointer(&built);
	if (access(installed, R_OK) == 0)
		return g_steal_pointer(&installed);
	g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(errno),
		    "cannot read %s: %s; install preprof again", installed, g_strerror(errno));
	return NULL;
}

/* Make a folder that only this user can write to, or check the one that is there. */
static bool make_own_folder(const char *path)
{
	struct stat status;

	if (mkdir(path, 0755) != 0 && errno != EEXIST)
		return false;
	return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
	       !(status.st_mode & (S_IWGRP | S_IWOTH));
}

/*
 * The loader splits LD_PRELOAD at spaces and colons and expands dollars, and has no quoting. So
 * such a path goes by a link, which stays: children may need it long after the program has ended.
 */
static char *plain_name_for(const char *library, GError **error)
{
	if (!strpbrk(library, " :$"))
		return g_strdup(library);
	g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, library, -1);
	g_autofree char *folder = g_strdup_printf("/tmp/preprof-links-%u", geteuid());
	g_autofree char *link = g_strdup_printf("%s/%.16s-" LIBRARY, folder, hash);

	if (make_own_folder(folder) && (symlink(library, link) == 0 || errno == EEXIST))
		return g_steal_pointer(&link);
	g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED,
		    "LD_PRELOAD cannot hold the path %s, and no link to it can be made in %s; "
		    "install preprof under a path without spaces, colons and dollars",
		    library, folder);
	return NULL;
}

bool pp_library_preload(GError **error)
{
	g_autofree char *library = find(error);
	g_autofree char *name = library ? plain_name_for(library, error) : NULL;
	const char *before = g_getenv("LD_PRELOAD") ?: "";
	g_auto(GStrv) entries = g_strsplit_set(before, " :", -1);
	g_autoptr(GString) after = g_string_new(NULL);

	if (!name)
		return false;
	/* Two copies, as when one profiled program records another, would sample each other. */
	for (char **entry = entries; *entry; entry++)
		if (**entry && !g_str_has_suffix(*entry, LIBRARY))
			g_string_append_printf(after, "%s:", *entry);
	g_setenv("LD_PRELOAD", g_string_append(after, name)->str, TRUE);
	return true;
}
