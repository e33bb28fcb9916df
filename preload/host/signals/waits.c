#include "preload/host/signals/waits.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

#include "preload/host/libc/interpose.h"
#include "preload/signal_safe/state/host_signals.h"

int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
		const sigset_t *mask, size_t size);

#if !__GLIBC_PREREQ(2, 35)
int epoll_pwait2(int fd, struct epoll_event *events, int count, const struct timespec *timeout,
		 const sigset_t *mask);
#endif

struct pp_wait pp_wait_begin(const sigset_t *mask)
{
	struct pp_thread *thread = pp_self;

	if (!thread)
		return (struct pp_wait){ 0 };
	const struct pp_wait wait = { .thread = thread,
				      .mask_before = thread->host.mask,
				      .interrupted_place_before = thread->host.interrupted_place,
				      .error_before = errno,
				      .sets_mask = mask != NULL,
				      .is_nested = thread->host.is_in_interposed_wait };

	thread->host.is_in_interposed_wait = true;
	thread->host.was_wait_cut = false;
	thread->host.interrupted_place = 0;
	if (mask) {
		thread->host.wait_mask = PP_SIGNAL_BITS(mask);
		thread->host.is_waiting = true;
		thread->host.mask.blocks_ours &=
			(PP_SIGNAL_BITS(mask) & pp_signal_bit(pp_signal)) != 0;
	}
	return wait;
}

bool pp_wait_goes_on(const struct pp_wait *wait, long result)
{
	struct pp_thread *thread = wait->thread;

	if (!thread)
		return false;
	if (result < 0 && errno == EINTR && thread->host.was_wait_cut) {
		thread->host.was_wait_cut = false;
		errno = wait->error_before;
		return true;
	}
	thread->host.interrupted_place = wait->interrupted_place_before;
	thread->host.is_in_interposed_wait = wait->is_nested;
	if (wait->sets_mask) {
		thread->host.is_waiting = false;
		thread->host.mask = wait->mask_before;
	}
	return false;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own
#define DEFINE_WAIT(name, parameters, arguments)                                                   \
	PP_INTERPOSE(name);                                                                        \
	PP_EXPORT int name parameters                                                              \
	{                                                                                          \
		if (!mask)                                                                         \
			return PP_REAL(name) arguments;                                            \
		const struct pp_wait wait = pp_wait_begin(mask);                                   \
		int result;                                                                        \
                                                                                                   \
		do                                                                                 \
			result = PP_REAL(name) arguments;                                          \
		while (pp_wait_goes_on(&wait, result));                                            \
		return result;                                                                     \
	}
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_WAIT(ppoll,
	    (struct pollfd * fds, nfds_t count, const struct timespec *timeout,
	     const sigset_t *mask),
	    (fds, count, timeout, mask))
DEFINE_WAIT(__ppoll_chk,
	    (struct pollfd * fds, nfds_t count, const struct timespec *timeout,
	     const sigset_t *mask, size_t size),
	    (fds, count, timeout, mask, size))
DEFINE_WAIT(pselect,
	    (int count, fd_set *reads, fd_set *writes, fd_set *errors,
	     const struct timespec *timeout, const sigset_t *mask),
	    (count, reads, writes, errors, timeout, mask))
DEFINE_WAIT(epoll_pwait,
	    (int fd, struct epoll_event *events, int count, int timeout_ms, const sigset_t *mask),
	    (fd, events, count, timeout_ms, mask))
DEFINE_WAIT(epoll_pwait2,
	    (int fd, struct epoll_event *events, int count, const struct timespec *timeout,
	     const sigset_t *mask),
	    (fd, events, count, timeout, mask))

PP_INTERPOSE(sigsuspend);

PP_EXPORT int sigsuspend(const sigset_t *mask)
{
	const struct pp_wait wait = pp_wait_begin(mask);

	while (pp_wait_goes_on(&wait, PP_REAL(sigsuspend)(mask)))
		continue;
	return -1;
}
