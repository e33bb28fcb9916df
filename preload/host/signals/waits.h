/*
 * The interposed waits that our signal alone could end with EINTR: those that set a signal mask,
 * and io_uring_enter. The handler repeats such a call where it can tell which it was. From glibc
 * 2.41 on it cannot, nor through syscall(), nor mostly on arm64, so it is repeated here.
 * Context: the program's threads, in their handlers too.
 */
#ifndef PP_PRELOAD_HOST_SIGNALS_WAITS_H
#define PP_PRELOAD_HOST_SIGNALS_WAITS_H

#include <signal.h>
#include <stdbool.h>

#include "preload/signal_safe/pure/mask.h"
#include "preload/signal_safe/state/thread.h"

struct pp_wait {
	struct pp_thread *thread; /* NULL if there is nothing to do */
	struct pp_host_mask mask_before;
	uint64_t interrupted_place_before;
	int error_before;
	bool sets_mask, is_nested;
};

/* `mask` is the one that the call sets, or NULL. */
struct pp_wait pp_wait_begin(const sigset_t *mask);

/* With the call's result and errno. True if it is to be made again; else the wait is over. */
bool pp_wait_goes_on(const struct pp_wait *wait, long result);

#endif
