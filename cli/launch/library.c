#include "cli/launch/library.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/settings/settings.h"

static bool wants_heap(void)
{
	struct pp_settings settings = pp_settings_default();

	pp_settings_set(&settings, "PREPROF_HEAP", g_getenv("PREPROF_HEAP"));
	pp_settings_set(&settings, "PREPROF_HEAP_INTERVAL", g_getenv("PREPROF_HEAP_INTERVAL"));
	return pp_settings_want_heap(&settings);
}

static char *find(const char *name, GError **error)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", error);

	if (!self)
		return NULL;
	g_autofree char *folder = g_path_get_dirname(self);
	g_autofree char *built = g_build_filename(folder, name, NULL);
	g_autofree char *from_here = g_build_filename(PP_BIN_TO_LIB, name, NULL);
	g_autofree char *installed = g_canonicalize_filename(from_here, folder);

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
	g_autofree char *link =
		g_strdup_printf("%s/%.16s-%s", folder, hash, strrchr(library, '/') + 1);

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
	bool has_heap = wants_heap();
	g_autofree char *library = find(has_heap ? PP_HEAP_LIBRARY : PP_LIBRARY, error);
	g_autofree char *name = library ? plain_name_for(library, error) : NULL;
	const char *before = g_getenv("LD_PRELOAD") ?: "";
	g_auto(GStrv) entries = g_strsplit_set(before, " :", -1);
	g_autoptr(GPtrArray) after = g_ptr_array_new();

	if (!name)
		return false;
	/* Two copies, as when one profiled program records another, would sample each other. */
	for (char **entry = entries; *entry; entry++)
		if (**entry && !g_str_has_suffix(*entry, PP_LIBRARY) &&
		    !g_str_has_suffix(*entry, PP_HEAP_LIBRARY))
			g_ptr_array_add(after, *entry);
	/* Only from before another allocator can the heap be seen. */
	g_ptr_array_insert(after, has_heap ? 0 : -1, name);
	g_ptr_array_add(after, NULL);

	g_autofree char *list = g_strjoinv(":", (char **)after->pdata);

	g_setenv("LD_PRELOAD", list, TRUE);
	return true;
}
