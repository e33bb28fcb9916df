#include "preload/sampler/live/listener.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "format/control/control.h"
#include "format/files/path_walk.h"
#include "format/text.h"
#include "preload/blocking/files.h"
#include "preload/blocking/run_folder.h"
#include "preload/blocking/sys.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"
#include "preload/signal_safe/state/wake.h"

enum { BACKLOG = 64, UNMAPPED_UID = 65534 };

static struct {
	char name[64];
	char folder_path[PATH_MAX];
	long file;    /* an O_PATH descriptor of the socket's file; negative if it is abstract */
	uint32_t uid; /* at the latest listen */
	bool knows_all_users;
} listener;

long pp_listener_wake_on(int fd)
{
	const struct f_owner_ex owner = { F_OWNER_TID, (int)pp_sampler_tid };
	long error = pp_sys(fcntl, fd, F_SETOWN_EX, &owner);

	if (!error)
		error = pp_sys(fcntl, fd, F_SETSIG, PP_WAKE_SIGNAL);
	return error ?: pp_sys(fcntl, fd, F_SETFL, O_NONBLOCK | O_ASYNC);
}

/* The key tells apart the images of one process, and one id in several pid namespaces. */
static void choose_name(uint64_t key)
{
	pp_format(listener.name, sizeof(listener.name),
		  PP_CONTROL_PREFIX "%u-%lu" PP_CONTROL_SUFFIX, pp_process.pid, key);
}

/* A path that is too long for sun_path goes through our descriptor of the folder in /proc. */
static struct sockaddr_un address_of(long folder, const char *name)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	char self[32] = "";

	if (!pp_format(address.sun_path, sizeof(address.sun_path), "%s/%s", listener.folder_path,
		       name)) {
		pp_sys(readlinkat, AT_FDCWD, "/proc/thread-self", self, sizeof(self) - 1);
		pp_format(address.sun_path, sizeof(address.sun_path), "/proc/%s/fd/%lu/%s", self,
			  folder, name);
	}
	return address;
}

/* The pid in the name may be of another namespace, so only a refused connection proves it stale. */
static void remove_if_stale(const char *name, void *context)
{
	const long folder = *(const long *)context;
	const char *rest = pp_after(name, PP_CONTROL_PREFIX);
	uint64_t pid = rest ? pp_take_number(&rest, 10) : 0;
	struct stat status;

	if (pid == 0 || pid > INT32_MAX || !pp_find_after(rest, PP_CONTROL_SUFFIX) ||
	    (pid != pp_process.pid && pp_sys(kill, pid, 0) != -ESRCH) ||
	    pp_sys(newfstatat, folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
	    !S_ISSOCK(status.st_mode))
		return;

	struct sockaddr_un address = address_of(folder, name);
	long fd = pp_sys(socket, AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return;
	if (pp_sys(connect, fd, &address, sizeof(address)) == -ECONNREFUSED)
		pp_sys(unlinkat, folder, name, 0);
	pp_sys(close, fd);
}

/* A service that is killed and restarted leaves one socket in its own folder, not one each time. */
static void sweep_folder(long folder)
{
	long list = pp_sys(openat, folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (list < 0)
		return;
	pp_list_folder(list, remove_if_stale, &folder);
	pp_sys(close, list);
}

/* The folder may be another user's, who could have put a link to any file in the socket's place. */
static long open_socket_file(long folder)
{
	long file = pp_sys(openat, folder, listener.name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	if (file < 0 ||
	    (pp_sys(fstat, file, &status) == 0 && S_ISSOCK(status.st_mode) && status.st_nlink == 1))
		return file;
	pp_sys(close, file);
	return -ENOTSOCK;
}

/*
 * Takes `folder`, which may be an error. bind gives the file the socket's own mode, less the umask,
 * so it is private from the first moment.
 */
static long bind_in(int fd, long folder)
{
	if (folder < 0)
		return folder;
	struct sockaddr_un address = address_of(folder, listener.name);
	long file = pp_sys(fchmod, fd, 0600) ?: pp_sys(bind, fd, &address, sizeof(address));

	file = file ?: open_socket_file(folder);
	pp_sys(close, folder);
	if (file < 0)
		return file;
	pp_set_mode(file, 0600);
	/*
	 * The file takes the folder's number, so that an address in /proc still leads a client to
	 * it.
	 */
	listener.file = pp_sys(fcntl, file, F_DUPFD_CLOEXEC, folder);
	pp_sys(close, file);
	return 0;
}

static long bind_in_chosen_folder(int fd)
{
	const char *path = pp_process.settings.socket_dir;
	long folder = pp_run_folder_open_chosen(path);
	char note[PATH_MAX + 64];

	pp_format(listener.folder_path, PATH_MAX, "%s", path);
	if (folder >= 0 && pp_process.began_run && pp_process.fork_depth == 0)
		sweep_folder(folder);
	long error = bind_in(fd, folder);

	if (error) {
		pp_format(note, sizeof(note), "the control socket could not be made in %s", path);
		pp_note(note, pp_path_errno(error));
	}
	return error;
}

static long bind_abstract(int fd)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	char *text = address.sun_path + 1;

	pp_format(text, sizeof(address.sun_path) - 1, "%.*s/%s", PP_CONTROL_ABSTRACT_FOLDER_SIZE,
		  pp_process.socket_folder, listener.name);
	return pp_sys(bind, fd, &address, text + strlen(text) - (char *)&address);
}

/* In a user namespace, all whose ids are not mapped look like one user, and root is among them. */
static bool knows_all_users(void)
{
	char map[64];

	pp_read_file(AT_FDCWD, "/proc/thread-self/uid_map", map, sizeof(map));
	return pp_find_after(map, " 4294967295\n");
}

/* Anyone can connect to an abstract socket. Where callers cannot be told apart, it takes a file. */
static long bind_somewhere(int fd)
{
	listener.file = -1;
	listener.knows_all_users = knows_all_users();
	choose_name(pp_process.start_ns);
	if (pp_process.settings.socket_dir && bind_in_chosen_folder(fd) == 0)
		return 0;
	if (!listener.knows_all_users &&
	    bind_in(fd, pp_run_folder_open_own(listener.folder_path)) == 0)
		return 0;
	long error = bind_abstract(fd);

	if (error != -EADDRINUSE)
		return error;
	/* Somebody has taken the name while an exec failed. */
	choose_name(pp_now_ns());
	return bind_abstract(fd);
}

static long listen_as_user(int fd)
{
	listener.uid = pp_sys(geteuid);
	return pp_sys(listen, fd, BACKLOG);
}

long pp_listener_open(void)
{
	long fd = pp_sys(socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return fd;
	long error = bind_somewhere(fd) ?: PP_MIN(pp_listener_wake_on(fd), 0) ?: listen_as_user(fd);

	if (error)
		pp_listener_close(fd);
	return error ?: fd;
}

/* After a chroot the folder's path may lead elsewhere. */
static void remove_file(void)
{
	long folder = pp_path_open_folder(&pp_library_file_calls, listener.folder_path, 0);
	struct stat own, there;

	if (folder < 0)
		return;
	if (pp_sys(fstat, listener.file, &own) == 0 &&
	    pp_sys(newfstatat, folder, listener.name, &there, AT_SYMLINK_NOFOLLOW) == 0 &&
	    own.st_ino == there.st_ino && own.st_dev == there.st_dev)
		pp_sys(unlinkat, folder, listener.name, 0);
	pp_sys(close, folder);
}

void pp_listener_close(int fd)
{
	if (listener.file >= 0) {
		remove_file();
		pp_sys(close, listener.file);
	}
	pp_sys(close, fd);
}

/* The child of clone may be in a new user namespace. */
void pp_listener_after_fork(void)
{
	listener.file = -1;
	listener.knows_all_users = false;
}

void pp_listener_hand_over(uint32_t uid)
{
	if (listener.file >= 0)
		pp_sys(fchownat, listener.file, "", uid, -1, AT_EMPTY_PATH);
}

void pp_listener_follow_user(int fd)
{
	if (listener.uid != pp_sys(geteuid))
		listen_as_user(fd);
}

/*
 * A peer with this id may be anybody outside our user namespace. But to connect, it needed write
 * access to the socket's file. If only the file's owner has that, it is that owner, or has
 * CAP_DAC_OVERRIDE outside: it is root.
 */
static bool admits_unmapped(void)
{
	struct stat status;

	return listener.file >= 0 && pp_sys(fstat, listener.file, &status) == 0 &&
	       (status.st_mode & 077) == 0;
}

bool pp_listener_admits(int connection)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);
	uint32_t real, effective, saved;

	if (pp_sys(getsockopt, connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
	    pp_sys(getresuid, &real, &effective, &saved) != 0)
		return false;
	if (peer.uid == UNMAPPED_UID && !listener.knows_all_users && !knows_all_users())
		return admits_unmapped();
	// As for ptrace: a process that could become root again is not yet the user's.
	return peer.uid == 0 || (peer.uid == real && peer.uid == effective && peer.uid == saved);
}
