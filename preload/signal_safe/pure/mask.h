/*
 * The emulation of a thread's signal mask. Our signal has to stay unblocked, so when the host asks
 * to block it, we only remember that. Pure functions; a mask has bit N - 1 for signal N.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_PURE_MASK_H
#define PP_PRELOAD_SIGNAL_SAFE_PURE_MASK_H

#include <signal.h>

#include "format/common.h"

/* The two real-time signals that glibc keeps for itself: for pthread_cancel, and for setuid. */
enum { PP_SIGCANCEL = 32, PP_SIGSETXID = 33 };

static inline uint64_t pp_signal_bit(int number)
{
	return UINT64_C(1) << (number - 1);
}

/* What the kernel takes out of every mask, and what glibc takes out of those that it sets. */
#define PP_UNBLOCKABLE_SIGNALS (pp_signal_bit(SIGKILL) | pp_signal_bit(SIGSTOP))
#define PP_LIBC_SIGNALS (pp_signal_bit(PP_SIGCANCEL) | pp_signal_bit(PP_SIGSETXID))

/* The part of a sigset_t that the kernel uses. */
#define PP_SIGNAL_BITS(set) ((set)->__val[0])

/*
 * What the host believes. siglongjmp, setcontext and a handler's return restore a mask with no call
 * that we see. To notice that, we keep the other signals that were blocked when ours was: once any
 * of them is really unblocked, ours counts as unblocked too.
 */
struct pp_host_mask {
	bool blocks_ours;
	uint64_t others;
};

/* A call of pthread_sigmask. One that only reads the mask is a SIG_BLOCK of no signal. */
struct pp_mask_call {
	int how;
	uint64_t set;
	uint64_t ours; /* the bit of our signal */
};

/* Whether the host believes our signal to be blocked, given the thread's real mask. */
bool pp_mask_blocks_ours(struct pp_host_mask host, uint64_t real);

/* Whether the call says if our signal is to be blocked; and whether it says that it is. */
bool pp_mask_call_sets_ours(struct pp_mask_call call);
bool pp_mask_call_blocks_ours(struct pp_mask_call call);

/* The set that goes to the kernel in place of the host's. */
uint64_t pp_mask_call_real_set(struct pp_mask_call call);

/* What the host believes in a handler whose sa_mask has our signal, and `others` beside it. */
struct pp_host_mask pp_mask_in_handler(struct pp_host_mask before, uint64_t real_before,
				       uint64_t others);

/* What the host believes after the call, given the real mask before it. */
struct pp_host_mask pp_mask_after_call(struct pp_host_mask before, struct pp_mask_call call,
				       uint64_t real_before);

#endif
