#include "cli/base/run_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "analyze/base/file_calls.h"

char *pp_run_begin(const char *output, GError **error)
{
	char path[PATH_MAX], name[PP_RUN_NAME_SIZE];
	int failure = (int)-pp_run_make(&pp_tool_file_calls, output,
					g_get_real_time() / G_USEC_PER_SEC, getpid(), name);

	if (!failure && realpath(output, path))
		return g_strconcat(path, "/", name, NULL);
	g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "cannot write to %s: %s", output,
		    pp_file_error_text(failure ?: errno));
	return NULL;
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
			G_GNUC_UNUSED int kind, G_GNUC_UNUSED struct FTW *place)
{
	remove(path);
	return 0;
}

void pp_run_discard(const char *run)
{
	nftw(run, remove_entry, 4, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

const char *pp_path_shortened(const char *path)
{
	char here[PATH_MAX];

	if (getcwd(here, sizeof(here)) && g_str_has_prefix(path, here) && path[strlen(here)] == '/')
		return path + strlen(here) + 1;
	return path;
}

static int open_folder(const char *run_path, uid_t uid)
{
	int run = (int)pp_path_open_folder(&pp_tool_file_calls, run_path, 0), folder = -1;
	char name[PP_RUN_NAME_SIZE];
	struct stat status;

	if (run < 0 || uid == 0 || uid == geteuid())
		return run;
	pp_user_folder_name(uid, name);
	if (fstat(run, &status) == 0 && status.st_uid == 0) {
		pp_tool_file_calls.make_folder(run, name, 0700);
		folder = openat(run, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	}
	close(run);
	return folder;
}

int pp_run_create_piece(const char *run, uid_t uid, struct pp_piece_id piece)
{
	char name[PP_RUN_NAME_SIZE];

	/* Each of these bounds keeps the name within its size. */
	if (piece.pid > UINT32_MAX || piece.number > UINT32_MAX)
		return -1;
	int folder = open_folder(run, uid);

	if (folder < 0)
		return -1;
	pp_piece_name(piece, name);
	int file = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (file >= 0)
		fchmod(file, 0600);
	close(folder);
	return file;
}
