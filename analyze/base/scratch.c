#include "analyze/base/scratch.h"

#include <sys/wait.h>
#include <unistd.h>

/* In a session of its own, the janitor outlives a Ctrl-C. */
static void leave_session(G_GNUC_UNUSED void *unused)
{
	setsid();
}

struct pp_scratch *pp_scratch_create(GError **error)
{
	g_autofree char *path = g_dir_make_tmp("preprof-XXXXXX", error);
	const char *words[] = { "/bin/sh", "-c", "read -r _; command -p rm -rf -- \"$0\"", path,
				NULL };
	struct pp_scratch scratch;

	if (!path)
		return NULL;
	if (!g_spawn_async_with_pipes(NULL, (char **)words, NULL,
				      G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL |
					      G_SPAWN_STDERR_TO_DEV_NULL | G_SPAWN_CLOEXEC_PIPES,
				      leave_session, NULL, &scratch.janitor, &scratch.lifeline,
				      NULL, NULL, error)) {
		rmdir(path);
		return NULL;
	}
	scratch.path = g_steal_pointer(&path);
	return g_memdup2(&scratch, sizeof(scratch));
}

void pp_scratch_destroy(struct pp_scratch *scratch)
{
	close(scratch->lifeline);
	waitpid(scratch->janitor, NULL, 0);
	g_free(scratch->path);
	g_free(scratch);
}
