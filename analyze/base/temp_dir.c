#include "analyze/base/temp_dir.h"
#include "analyze/base/file_calls.h"

#include <sys/wait.h>
#include <unistd.h>

/* In a session of its own, the cleaner does not get the terminal's SIGINT. */
static void leave_session(G_GNUC_UNUSED void *unused)
{
	setsid();
}

struct pp_temp_dir *pp_temp_dir_create(GError **error)
{
	int failure = pp_folder_reach(g_get_tmp_dir(), 0);

	if (failure) {
		g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED,
			    "cannot make a folder in %s: %s; TMPDIR chooses the place",
			    g_get_tmp_dir(), pp_file_error_text(failure));
		return NULL;
	}
	g_autofree char *path = g_dir_make_tmp("preprof-XXXXXX", error);
	const char *words[] = { "/bin/sh", "-c", "read -r _; command -p rm -rf -- \"$0\"", path,
				NULL };
	struct pp_temp_dir dir;

	if (!path)
		return NULL;
	if (!g_spawn_async_with_pipes(NULL, (char **)words, NULL,
				      G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL |
					      G_SPAWN_STDERR_TO_DEV_NULL | G_SPAWN_CLOEXEC_PIPES,
				      leave_session, NULL, &dir.cleaner, &dir.cleaner_stdin, NULL,
				      NULL, error)) {
		rmdir(path);
		return NULL;
	}
	dir.path = g_steal_pointer(&path);
	return g_memdup2(&dir, sizeof(dir));
}

void pp_temp_dir_destroy(struct pp_temp_dir *dir)
{
	close(dir->cleaner_stdin);
	waitpid(dir->cleaner, NULL, 0);
	g_free(dir->path);
	g_free(dir);
}
