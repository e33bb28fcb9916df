#include "outside/record/old_pieces.h"

#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <sys/file.h>
#include <unistd.h>

#include "analyze/base/file_calls.h"
#include "format/retention/retention.h"

static long open_file(long folder, const char *name, int flags)
{
	return openat((int)folder, name, flags);
}

static long list(int folder, void (*visit)(const char *name, void *context), void *context)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", folder);
	g_autoptr(GDir) names = g_dir_open(path, 0, NULL);

	for (const char *name; names && (name = g_dir_read_name(names));)
		visit(name, context);
	return names ? 0 : -1;
}

static long remove_file(long folder, const char *name, int flags)
{
	return unlinkat((int)folder, name, flags);
}

static long read_start(long fd, void *bytes_ret, size_t size)
{
	return pread((int)fd, bytes_ret, size, 0);
}

static bool is_locked(long fd)
{
	return flock((int)fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

static bool is_gone(uint32_t pid)
{
	return kill((pid_t)pid, 0) != 0 && errno == ESRCH;
}

static void unmap(void *bytes, G_GNUC_UNUSED size_t size)
{
	g_free(bytes);
}

void pp_old_pieces_remove(const char *run, const struct pp_settings *settings)
{
	const struct pp_file_calls *files = &pp_tool_file_calls;
	const struct pp_retention_calls calls = { open_file, files->status, files->close,
						  list,	     remove_file,   read_start,
						  is_locked, is_gone,	    g_try_malloc0,
						  unmap };
	g_autofree char *mark = g_build_filename(run, PP_RETENTION_MARK, NULL);
	g_autofree char *above = g_build_filename(run, "..", NULL);

	mknod(mark, S_IFREG | 0600, 0);

	int output = settings->keep ? open(above, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

	if (output < 0)
		return;
	pp_retention_apply(&(struct pp_retention){ output, -1, geteuid(), settings->keep,
						   settings->rotate_ns },
			   &calls);
	close(output);
}
