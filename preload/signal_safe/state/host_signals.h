/* What the host believes of our signal. Shared by the signal_*.c files alone. */
#ifndef PP_PRELOAD_SIGNAL_SAFE_STATE_HOST_SIGNALS_H
#define PP_PRELOAD_SIGNAL_SAFE_STATE_HOST_SIGNALS_H

#include <signal.h>

#include "preload/signal_safe/arch/x86_64/context.h"

/* A change fills the other action and then swaps, so that a handler never reads half of one. */
struct pp_host_actions {
	struct sigaction both[2];
	_Atomic unsigned current;
};

extern struct pp_host_actions pp_host_actions;

static inline struct sigaction *pp_host_action(void)
{
	return &pp_host_actions.both[pp_host_actions.current];
}

static inline bool pp_is_function(const void *handler)
{
	return handler != SIG_DFL && handler != SIG_IGN;
}

/*
 * siglongjmp, setcontext and a handler's return change the mask unseen. So the belief that ours is
 * blocked holds only while the signals that were blocked with it still are.
 */
struct pp_host_mask {
	bool blocks_ours;
	uint64_t others;
};

extern __thread struct pp_host_mask pp_host_mask;

#endif
