#include "preload/sampler/disk/release.h"

#include <fcntl.h>
#include <sys/file.h>

#include "format/files/run_names.h"
#include "preload/blocking/files.h"
#include "preload/blocking/run_folder.h"
#include "preload/blocking/sys.h"

enum { OPEN_FLAGS = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC };

struct release_request {
	long run, folder, count;
	bool is_wanted;
};

static void visit_piece(const char *name, void *context)
{
	struct release_request *request = context;
	struct pp_piece_id id;
	struct stat status;
	long fd = pp_piece_parse_name(name, &id) ? pp_sys(openat, request->folder, name, OPEN_FLAGS)
						 : -1;

	if (fd < 0)
		return;
	if (pp_sys(flock, fd, LOCK_SH | LOCK_NB) == -EWOULDBLOCK &&
	    pp_sys(fstat, fd, &status) == 0 && status.st_nlink == 1)
		request->count +=
			pp_sys(fchmod, fd,
			       (status.st_mode & 0777) | (request->is_wanted ? S_ISVTX : 0)) == 0;
	pp_sys(close, fd);
}

static void visit_folder(struct release_request *request, const char *name)
{
	request->folder = pp_sys(openat, request->run, name, OPEN_FLAGS | O_DIRECTORY);
	if (request->folder < 0)
		return;
	pp_list_folder(request->folder, visit_piece, request);
	pp_sys(close, request->folder);
}

static void visit_user(const char *name, void *request)
{
	if (pp_user_folder_parse_name(name))
		visit_folder(request, name);
}

long pp_release_request(uint64_t device, bool is_wanted)
{
	long path = pp_run_folder_open();
	struct release_request request = { .is_wanted = is_wanted };
	struct stat status;

	if (path < 0)
		return 0;
	request.run = pp_sys(openat, path, ".", OPEN_FLAGS);
	pp_sys(close, path);
	if (request.run < 0)
		return 0;
	if (pp_sys(fstat, request.run, &status) == 0 && status.st_dev == device) {
		visit_folder(&request, ".");
		pp_list_folder(request.run, visit_user, &request);
	}
	pp_sys(close, request.run);
	return request.count;
}
