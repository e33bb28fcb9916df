#include "preload/sampler/live/listener.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "format/control/control.h"
#include "preload/blocking/files.h"
#include "preload/blocking/sys.h"
#include "preload/signal_safe/pure/text.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/wake.h"

enum { BACKLOG = 64, UNMAPPED_UID = 65534 };

static char name[64];
static int folder;

long pp_listener_wake_on(int fd)
{
	const struct f_owner_ex owner = { F_OWNER_TID, (int)pp_sampler_tid };
	long error = pp_sys(fcntl, fd, F_SETOWN_EX, &owner);

	if (!error)
		error = pp_sys(fcntl, fd, F_SETSIG, PP_WAKE_SIGNAL);
	return error ?: pp_sys(fcntl, fd, F_SETFL, O_NONBLOCK | O_ASYNC);
}

static long open_folder(void)
{
	if (pp_process.settings.socket_dir)
		pp_make_folders(pp_process.socket_folder);
	return pp_sys(openat, AT_FDCWD, pp_process.socket_folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/*
 * A path that is too long for sun_path goes through our descriptor of the folder in /proc. Clients
 * find the path in /proc/net/unix, and can use that one too.
 */
static struct sockaddr_un address_of(const char *file)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	char self[32] = "";

	if (!pp_format(address.sun_path, sizeof(address.sun_path), "%s/%s",
		       pp_process.socket_folder, file)) {
		pp_sys(readlinkat, AT_FDCWD, "/proc/thread-self", self, sizeof(self) - 1);
		pp_format(address.sun_path, sizeof(address.sun_path), "/proc/%s/fd/%u/%s", self,
			  folder, file);
	}
	return address;
}

/* bind gives the file the socket's own mode, so it is private from the first moment. */
static long bind_name(int fd)
{
	struct sockaddr_un address = address_of(name);

	return pp_sys(fchmod, fd, 0600) ?: pp_sys(bind, fd, &address, sizeof(address));
}

/* The pid in the name may be of another namespace, so only a refused connection proves it stale. */
static void remove_if_stale(const char *file, void *context __attribute__((unused)))
{
	const char *rest = pp_after(file, PP_CONTROL_PREFIX);
	uint64_t pid = rest ? pp_take_number(&rest, 10) : 0;
	struct stat status;

	if (pid == 0 || pid > INT32_MAX || !pp_find_after(rest, PP_CONTROL_SUFFIX) ||
	    (pid != pp_process.pid && pp_sys(kill, pid, 0) != -ESRCH) ||
	    pp_sys(newfstatat, folder, file, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
	    !S_ISSOCK(status.st_mode))
		return;

	struct sockaddr_un address = address_of(file);
	long fd = pp_sys(socket, AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return;
	if (pp_sys(connect, fd, &address, sizeof(address)) == -ECONNREFUSED)
		pp_sys(unlinkat, folder, file, 0);
	pp_sys(close, fd);
}

/* A service that is killed and restarted leaves one socket in its own folder, not one each time. */
static void sweep_folder(void)
{
	long list = pp_sys(openat, folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (list < 0)
		return;
	pp_list_folder(list, remove_if_stale, NULL);
	pp_sys(close, list);
}

long pp_listener_open(void)
{
	// The key tells apart the images of one process, and one id in several pid namespaces.
	pp_format(name, sizeof(name), PP_CONTROL_PREFIX "%u-%lu" PP_CONTROL_SUFFIX, pp_process.pid,
		  pp_process.start_ns);
	folder = open_folder();
	if (folder < 0)
		return folder;
	if (pp_process.began_run && pp_process.fork_depth == 0 && pp_process.settings.socket_dir)
		sweep_folder();

	long fd = pp_sys(socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0) {
		pp_sys(close, folder);
		return fd;
	}
	long error = bind_name(fd);

	if (!error)
		error = PP_MIN(pp_listener_wake_on(fd), 0) ?: pp_sys(listen, fd, BACKLOG);
	if (error)
		pp_listener_close(fd);
	return error ?: fd;
}

void pp_listener_close(int fd)
{
	pp_sys(unlinkat, folder, name, 0);
	pp_sys(close, folder);
	pp_sys(close, fd);
}

void pp_listener_hand_over(uint32_t uid)
{
	struct stat status;
	long file = pp_sys(openat, folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

	if (file < 0)
		return;
	// The folder may be another user's, who could have put a link to any file in its place.
	if (pp_sys(fstat, file, &status) == 0 && S_ISSOCK(status.st_mode) && status.st_nlink == 1)
		pp_sys(fchownat, file, "", uid, -1, AT_EMPTY_PATH);
	pp_sys(close, file);
}

void pp_listener_renew(int fd)
{
	pp_sys(listen, fd, BACKLOG);
}

/*
 * Inside a user namespace, a peer whose uid is not mapped shows as the overflow uid, and so does
 * the real root. To connect, a peer needs write access to the socket's file. If only the file's
 * owner has that, and the peer is not the owner, it must have CAP_DAC_OVERRIDE outside: it is root.
 */
static bool is_outer_root(uint32_t uid)
{
	struct stat status;

	return uid == UNMAPPED_UID &&
	       pp_sys(newfstatat, folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	       (status.st_mode & 077) == 0 && status.st_uid != uid;
}

bool pp_listener_admits(int connection)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);
	uint32_t real, effective, saved;

	if (pp_sys(getsockopt, connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
	    pp_sys(getresuid, &real, &effective, &saved) != 0)
		return false;
	// As for ptrace: a process that could become root again is not yet the user's.
	return peer.uid == 0 || (peer.uid == real && peer.uid == effective && peer.uid == saved) ||
	       is_outer_root(peer.uid);
}
