#include "preload/sampler/record/obstacle.h"

#include <fcntl.h>
#include <unistd.h>

#include "format/files/program.h"
#include "format/text.h"
#include "preload/blocking/run_folder.h"
#include "preload/blocking/sys.h"
#include "preload/sampler/proc/threads.h"
#include "preload/signal_safe/state/process.h"

/* The file that the kernel will load: the program's, or a script's interpreter's. */
struct loaded_file {
	char path[PATH_MAX];
	struct stat status; /* all zeros if it was not found */
	char start[4096];   /* linkers put the name of the loader well within this */
	size_t size;
};

/* To open a device or a FIFO could have effects, so only a regular file is opened. */
static void read_start(struct loaded_file *file)
{
	file->size = 0;
	if (file->path[0] != '/' ||
	    pp_sys(newfstatat, AT_FDCWD, file->path, &file->status, 0) != 0 ||
	    !S_ISREG(file->status.st_mode)) {
		file->status = (struct stat){ 0 };
		return;
	}
	long fd = pp_sys(openat, AT_FDCWD, file->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return;
	long size = pp_sys(read, fd, file->start, sizeof(file->start));

	file->size = PP_MAX(size, 0);
	pp_sys(close, fd);
}

/* False if it is no script. */
static bool turn_to_interpreter(struct loaded_file *file)
{
	const char *line = file->start;
	size_t size = PP_MIN(file->size, (size_t)PP_SCRIPT_LINE_SIZE), start = 2, end;

	if (size < 2 || line[0] != '#' || line[1] != '!')
		return false;
	while (start < size && (line[start] == ' ' || line[start] == '\t'))
		start++;
	for (end = start; end < size && (unsigned char)line[end] > ' ';)
		end++;
	return pp_format(file->path, sizeof(file->path), "%.*s", (int)(end - start), line + start);
}

static enum pp_obstacle privilege_obstacle(const struct loaded_file *file)
{
	uint32_t uid = pp_sys(getuid), gid, effective, saved;

	if (!file->status.st_mode || pp_sys(getresgid, &gid, &effective, &saved) != 0)
		return PP_OBSTACLE_NONE;
	enum pp_obstacle obstacle = pp_program_mode_obstacle(&file->status, uid, gid);

	if (!obstacle && uid != 0 &&
	    pp_sys(getxattr, file->path, "security.capability", NULL, 0) > 0)
		obstacle = PP_OBSTACLE_CAPABILITIES;
	return obstacle && !pp_proc_thread_has_no_new_privs(pp_process.pid) ? obstacle
									    : PP_OBSTACLE_NONE;
}

static enum pp_obstacle library_obstacle(void)
{
	const char *path = pp_process.library_path;
	long error = path ? pp_sys(faccessat, AT_FDCWD, path, R_OK) : 0;

	return error == -EACCES || error == -ENOENT ? PP_OBSTACLE_LIBRARY : PP_OBSTACLE_NONE;
}

/* Of several, the one is named that would remain if the others were removed. */
static enum pp_obstacle exec_obstacle(const struct pp_child_record *exec)
{
	struct loaded_file file;

	pp_format(file.path, sizeof(file.path), "%.*s", (int)exec->path.size,
		  exec->path.size ? (const char *)exec->path.data : "");
	read_start(&file);
	for (int scripts = 0; scripts < PP_MAX_SCRIPTS && turn_to_interpreter(&file); scripts++)
		read_start(&file);
	enum pp_obstacle obstacle =
		pp_program_linking_obstacle((struct pp_bytes){ file.start, file.size }, file.path);

	obstacle = obstacle ?: (enum pp_obstacle)exec->obstacle;
	obstacle = obstacle ?: privilege_obstacle(&file);
	return obstacle ?: library_obstacle();
}

enum pp_obstacle pp_obstacle_find(const struct pp_record *record)
{
	enum pp_obstacle obstacle = record->type == PP_RECORD_EXEC
					    ? exec_obstacle(&record->child)
					    : (enum pp_obstacle)record->child.obstacle;

	if (obstacle)
		return obstacle;
	if (!pp_run_folder_is_writable())
		return PP_OBSTACLE_FOLDER;
	return pp_proc_is_held() ? PP_OBSTACLE_SANDBOX : PP_OBSTACLE_NONE;
}
