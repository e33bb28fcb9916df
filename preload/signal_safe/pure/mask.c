#include "preload/signal_safe/pure/mask.h"

#define NEVER_BLOCKED (PP_UNBLOCKABLE_SIGNALS | PP_LIBC_SIGNALS)

bool pp_mask_blocks_ours(struct pp_host_mask host, uint64_t real)
{
	return host.blocks_ours && (host.others & ~real) == 0;
}

bool pp_mask_call_sets_ours(struct pp_mask_call call)
{
	return call.how == SIG_SETMASK ||
	       ((call.how == SIG_BLOCK || call.how == SIG_UNBLOCK) && (call.set & call.ours));
}

bool pp_mask_call_blocks_ours(struct pp_mask_call call)
{
	return (call.how == SIG_BLOCK || call.how == SIG_SETMASK) && (call.set & call.ours);
}

uint64_t pp_mask_call_real_set(struct pp_mask_call call)
{
	return pp_mask_call_blocks_ours(call) ? call.set & ~call.ours : call.set;
}

/* The handler's return is noticed by the signals that it unblocks, so there have to be some. */
struct pp_host_mask pp_mask_in_handler(struct pp_host_mask before, uint64_t real_before,
				       uint64_t others)
{
	uint64_t added = others & ~real_before & ~NEVER_BLOCKED;

	return pp_mask_blocks_ours(before, real_before) || added == 0
		       ? before
		       : (struct pp_host_mask){ true, added };
}

struct pp_host_mask pp_mask_after_call(struct pp_host_mask before, struct pp_mask_call call,
				       uint64_t real_before)
{
	bool was_blocked = pp_mask_blocks_ours(before, real_before);
	uint64_t blocked = call.how == SIG_BLOCK     ? real_before | call.set
			   : call.how == SIG_UNBLOCK ? real_before & ~call.set
						     : call.set;

	if (!(pp_mask_call_sets_ours(call) ? pp_mask_call_blocks_ours(call) : was_blocked))
		return (struct pp_host_mask){ false, 0 };
	/* Signals that were blocked later than ours may be restored away while ours stays. */
	if (was_blocked)
		blocked &= before.others;
	return (struct pp_host_mask){ true, blocked & ~call.ours & ~NEVER_BLOCKED };
}
