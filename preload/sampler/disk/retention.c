#include "preload/sampler/disk/retention.h"

#include <fcntl.h>
#include <sys/file.h>

#include "preload/blocking/files.h"
#include "preload/blocking/run_folder.h"
#include "preload/blocking/sys.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/state/process.h"

bool pp_retention_mark_run(void)
{
	long run = pp_run_folder_open();

	if (run < 0)
		return false;
	long error = pp_sys(mknodat, run, PP_RETENTION_MARK, S_IFREG | 0600, 0);

	pp_sys(close, run);
	return error == 0;
}

static long open_file(long folder, const char *name, int flags)
{
	return pp_sys(openat, folder, name, flags);
}

static long remove_file(long folder, const char *name, int flags)
{
	return pp_sys(unlinkat, folder, name, flags);
}

static long read_start(long fd, void *bytes_ret, size_t size)
{
	return pp_sys(pread64, fd, bytes_ret, size, 0);
}

static bool is_locked(long fd)
{
	return pp_sys(flock, fd, LOCK_SH | LOCK_NB) == -EWOULDBLOCK;
}

static bool is_gone(uint32_t pid)
{
	return pp_sys(kill, pid, 0) == -ESRCH;
}

/* Before Linux 5.8 the question can be asked only for the real user. */
static bool may_write_to(long folder)
{
	long result = pp_sys(faccessat2, folder, ".", W_OK, AT_EACCESS);

	return (result == -ENOSYS ? pp_sys(faccessat, folder, ".", W_OK) : result) != -EACCES;
}

void pp_retention_remove_old(void)
{
	const struct pp_file_calls *files = &pp_library_file_calls;
	const struct pp_retention_calls calls = { open_file,	  files->status, files->close,
						  pp_list_folder, remove_file,	 read_start,
						  is_locked,	  is_gone,	 pp_map,
						  pp_unmap };
	long run = pp_process.settings.keep ? pp_run_folder_open() : -1;
	struct stat status = { 0 };

	if (run < 0)
		return;
	/* Who may not write to the run has dropped root, and has only a folder in there. */
	bool is_ours = pp_sys(fstat, run, &status) == 0 && may_write_to(run);
	long output = is_ours ? open_file(run, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -EACCES;
	long own = output < 0 ? pp_run_folder_open_own(NULL) : -1;

	pp_sys(close, run);
	if (output < 0 && own < 0)
		return;
	pp_retention_apply(&(struct pp_retention){ output, own, status.st_uid,
						   pp_process.settings.keep,
						   pp_process.settings.rotate_ns },
			   &calls);
	pp_sys(close, output < 0 ? own : output);
}
