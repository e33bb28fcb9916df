#include "preload/sampler/live/listener.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "format/control/control.h"
#include "preload/host/libc/env.h"
#include "preload/host/start/run.h"
#include "preload/sampler/main/sampler.h"
#include "preload/signal_safe/pure/text.h"

enum { BACKLOG = 64, UNMAPPED_UID = 65534 };

static char folder_path[PATH_MAX];
static char name[64];
static int folder;

void pp_listener_start(void)
{
	const char *temporary = pp_env_get("TMPDIR");

	if (!temporary || *temporary != '/')
		temporary = PP_CONTROL_DEFAULT_FOLDER;
	pp_format(folder_path, sizeof(folder_path), "%s",
		  pp_process.settings.socket_dir ?: temporary);
}

const char *pp_listener_folder(void)
{
	return folder_path;
}

static long open_folder(void)
{
	if (pp_process.settings.socket_dir)
		pp_make_folders(folder_path);
	return pp_sys(SYS_openat, AT_FDCWD, folder_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* Clients find the path in /proc/net/unix, so even the stand-in for a long one works for them. */
static struct sockaddr_un address_of(const char *file)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	char self[32] = "";

	if (!pp_format(address.sun_path, sizeof(address.sun_path), "%s/%s", folder_path, file)) {
		pp_sys(SYS_readlinkat, AT_FDCWD, "/proc/thread-self", self, sizeof(self) - 1);
		pp_format(address.sun_path, sizeof(address.sun_path), "/proc/%s/fd/%u/%s", self,
			  folder, file);
	}
	return address;
}

/* The file takes the socket's mode, so it is private from the first moment. */
static long bind_name(int fd)
{
	struct sockaddr_un address = address_of(name);

	return pp_sys(SYS_fchmod, fd, 0600) ?: pp_sys(SYS_bind, fd, &address, sizeof(address));
}

/* The id may be of another namespace, so only a refused connection proves that nobody is there. */
static void remove_if_left(const char *file, void *context __attribute__((unused)))
{
	const char *rest = pp_after(file, PP_CONTROL_PREFIX);
	uint64_t pid = rest ? pp_take_number(&rest, 10) : 0;
	struct stat status;

	if (pid == 0 || pid > INT32_MAX || !pp_find_after(rest, PP_CONTROL_SUFFIX) ||
	    (pid != pp_process.pid && pp_sys(SYS_kill, pid, 0) != -ESRCH) ||
	    pp_sys(SYS_newfstatat, folder, file, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
	    !S_ISSOCK(status.st_mode))
		return;

	struct sockaddr_un address = address_of(file);
	long fd = pp_sys(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return;
	if (pp_sys(SYS_connect, fd, &address, sizeof(address)) == -ECONNREFUSED)
		pp_sys(SYS_unlinkat, folder, file, 0);
	pp_sys(SYS_close, fd);
}

/* A service that is killed and restarted leaves one socket in its own folder, not one each time. */
static void sweep_folder(void)
{
	long list = pp_sys(SYS_openat, folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (list < 0)
		return;
	pp_list_folder(list, remove_if_left, NULL);
	pp_sys(SYS_close, list);
}

long pp_listener_open(void)
{
	// The key tells apart the images of one process, and one id in several pid namespaces.
	pp_format(name, sizeof(name), PP_CONTROL_PREFIX "%u-%lu" PP_CONTROL_SUFFIX, pp_process.pid,
		  pp_process.start_ns);
	folder = open_folder();
	if (folder < 0)
		return folder;
	if (pp_process.began_run && !pp_process.is_fork && pp_process.settings.socket_dir)
		sweep_folder();

	long fd = pp_sys(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0) {
		pp_sys(SYS_close, folder);
		return fd;
	}
	long error = bind_name(fd);

	if (!error)
		error = PP_MIN(pp_listener_wake_on(fd), 0) ?: pp_sys(SYS_listen, fd, BACKLOG);
	if (error)
		pp_listener_close(fd);
	return error ?: fd;
}

void pp_listener_close(int fd)
{
	pp_sys(SYS_unlinkat, folder, name, 0);
	pp_sys(SYS_close, folder);
	pp_sys(SYS_close, fd);
}

void pp_listener_hand_over(uint32_t uid)
{
	struct stat status;
	long file = pp_sys(SYS_openat, folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

	if (file < 0)
		return;
	// The folder may be another user's, who could have put a link to any file in its place.
	if (pp_sys(SYS_fstat, file, &status) == 0 && S_ISSOCK(status.st_mode) &&
	    status.st_nlink == 1)
		pp_sys(SYS_fchownat, file, "", uid, -1, AT_EMPTY_PATH);
	pp_sys(SYS_close, file);
}

void pp_listener_renew(int fd)
{
	pp_sys(SYS_listen, fd, BACKLOG);
}

/* Root has no id in a user's own namespace. It is known by passing a file that is closed to it. */
static bool is_outer_root(uint32_t uid)
{
	struct stat status;

	return uid == UNMAPPED_UID &&
	       pp_sys(SYS_newfstatat, folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	       (status.st_mode & 077) == 0 && status.st_uid != uid;
}

bool pp_listener_admits(int connection)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);
	uint32_t real, effective, saved;

	if (pp_sys(SYS_getsockopt, connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
	    pp_sys(SYS_getresuid, &real, &effective, &saved) != 0)
		return false;
	// As for ptrace: a process that could become root again is not yet the user's.
	return peer.uid == 0 || (peer.uid == real && peer.uid == effective && peer.uid == saved) ||
	       is_outer_root(peer.uid);
}
