#include "preload/blocking/run_folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/files/run_names.h"
#include "format/text.h"
#include "preload/blocking/files.h"
#include "preload/blocking/sys.h"

enum { FOLDER_FLAGS = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC };

static struct {
	const char *path;
	uint64_t device, inode; /* 0 until it has been reached */
	uint32_t owner;
} run;

void pp_run_folder_set(const char *path)
{
	run.path = path;
}

const char *pp_run_folder_path(void)
{
	return run.path;
}

/* faccessat goes by the real ids, and so leaves out the capabilities that exec will clear. */
bool pp_run_folder_is_writable(void)
{
	char name[PP_RUN_NAME_SIZE], path[PATH_MAX];

	if (pp_sys(faccessat, AT_FDCWD, run.path, W_OK | X_OK) == 0)
		return true;
	pp_user_folder_name(pp_sys(getuid), name);
	pp_format(path, sizeof(path), "%s/%s", run.path, name);
	return pp_sys(faccessat, AT_FDCWD, path, W_OK | X_OK) == 0;
}

long pp_run_folder_open(void)
{
	long folder = pp_path_open_folder(&pp_library_file_calls, run.path, 0);
	struct stat status;

	if (folder < 0 || pp_sys(fstat, folder, &status) != 0)
		return folder;
	if (run.inode && (run.inode != status.st_ino || run.device != status.st_dev)) {
		pp_sys(close, folder);
		return -ENOENT;
	}
	run.device = status.st_dev;
	run.inode = status.st_ino;
	run.owner = status.st_uid;
	return folder;
}

/* What a process records while it could still become root again is not for its user to read. */
static long open_users(long folder, char *name_ret)
{
	uint32_t real, effective, saved;

	if (run.owner != 0 || pp_sys(getresuid, &real, &effective, &saved) != 0 || real == 0 ||
	    real != effective || real != saved)
		return -ENOENT;
	pp_user_folder_name(real, name_ret);
	return pp_sys(openat, folder, name_ret, FOLDER_FLAGS);
}

long pp_run_folder_open_own(char *path_ret)
{
	char name[PP_RUN_NAME_SIZE];
	long folder = pp_run_folder_open(), users = folder < 0 ? folder : open_users(folder, name);

	if (path_ret)
		pp_format(path_ret, PATH_MAX, "%s%s%s", run.path, users < 0 ? "" : "/",
			  users < 0 ? "" : name);
	if (users < 0)
		return folder;
	pp_sys(close, folder);
	return users;
}

long pp_run_folder_open_chosen(const char *path)
{
	long folder = pp_run_folder_open();

	if (folder >= 0)
		pp_sys(close, folder);
	else if (folder != -EACCES)
		return folder;
	return pp_path_open_folder(&pp_library_file_calls, path,
				   pp_private_folder_mode(pp_sys(geteuid)));
}

void pp_run_folder_admit(uint32_t uid)
{
	long folder = uid != 0 && pp_sys(geteuid) == 0 ? pp_run_folder_open() : -EPERM;
	char name[PP_RUN_NAME_SIZE];

	if (folder < 0)
		return;
	pp_user_folder_name(uid, name);
	/* Only root can have put anything there. Another process may be just ahead of this one. */
	long error =
		run.owner == 0 ? pp_library_file_calls.make_folder(folder, name, 0700) : -EPERM;

	if ((error == 0 || error == -EEXIST) &&
	    pp_sys(fchownat, folder, name, uid, -1, AT_SYMLINK_NOFOLLOW) == 0)
		pp_sys(fchmodat, folder, ".", pp_private_folder_mode(0));
	pp_sys(close, folder);
}
