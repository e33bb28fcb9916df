/*
 * From the futex call in which a thread is blocked to the lock around that word. It goes by the
 * call's arguments and by whether the memory makes sense as each kind of lock.
 *
 * Context: async-signal-safe. The arguments and the memory may be garbage.
 */
#ifndef PP_LOCKS_RECOGNIZE_H
#define PP_LOCKS_RECOGNIZE_H

#include "format/stream/lock_frames.h"
#include "format/wall/blocked_call.h"
#include "unwind/memory/target.h"

/*
 * False for any other call, and for a wait that can only be an idle one. Of the holder it sets
 * `is_shared` and `is_timed`, and leaves the state unknown.
 */
bool pp_lock_recognize(struct pp_memory *memory, const struct pp_blocked_call *call,
		       struct pp_lock_place *lock_ret, struct pp_lock_holder *holder_ret);

#endif
