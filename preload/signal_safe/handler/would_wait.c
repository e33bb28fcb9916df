#include "preload/signal_safe/handler/would_wait.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "preload/signal_safe/base/sys.h"

static bool is_unready(long fd, short events)
{
	struct pollfd asked = { .fd = (int)fd, .events = events };
	long flags = pp_sys(fcntl, fd, F_GETFL);

	return flags >= 0 && !(flags & O_NONBLOCK) &&
	       pp_sys(ppoll, &asked, 1, &(struct timespec){ 0 }, NULL, 8) == 0;
}

static bool is_futex_wait(int operation)
{
	int command = operation & FUTEX_CMD_MASK;

	return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET;
}

static bool opens_fifo(long folder, long path, long flags)
{
	struct stat status;

	return !(flags & (O_NONBLOCK | O_PATH | O_RDWR)) &&
	       pp_sys(newfstatat, folder, path, &status, 0) == 0 && S_ISFIFO(status.st_mode);
}

/* A wait for a child or for a lock counts without a look at whether it is over. */
bool pp_call_would_wait(const struct pp_context_call *call)
{
	const long *a = call->arguments;

	switch (call->number) {
	case SYS_read:
	case SYS_readv:
	case SYS_accept:
	case SYS_accept4:
		return is_unready(a[0], POLLIN);
	case SYS_recvmsg:
		return !(a[2] & MSG_DONTWAIT) && is_unready(a[0], POLLIN);
	case SYS_recvfrom:
	case SYS_recvmmsg:
		return !(a[3] & MSG_DONTWAIT) && is_unready(a[0], POLLIN);
	case SYS_write:
	case SYS_writev:
	case SYS_sendfile:
	case SYS_connect:
		return is_unready(a[0], POLLOUT);
	case SYS_sendmsg:
		return !(a[2] & MSG_DONTWAIT) && is_unready(a[0], POLLOUT);
	case SYS_sendto:
	case SYS_sendmmsg:
		return !(a[3] & MSG_DONTWAIT) && is_unready(a[0], POLLOUT);
	case SYS_splice:
		return !(a[5] & SPLICE_F_NONBLOCK) &&
		       (is_unready(a[0], POLLIN) || is_unready(a[2], POLLOUT));
	case SYS_openat:
		return opens_fifo(a[0], a[1], a[2]);
	case SYS_futex:
		return is_futex_wait((int)a[1]);
	case SYS_fcntl:
		return (int)a[1] == F_SETLKW || (int)a[1] == F_OFD_SETLKW;
	case SYS_flock:
		return !(a[1] & (LOCK_NB | LOCK_UN));
	case SYS_wait4:
		return !(a[2] & WNOHANG);
	case SYS_waitid:
		return !(a[3] & WNOHANG);
	default:
		return false;
	}
}
