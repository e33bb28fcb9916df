/* In wall mode: what a thread can tell of its own waits for a CPU. Async-signal-safe. */
#ifndef PP_PRELOAD_SIGNAL_SAFE_STATE_OWN_WAITS_H
#define PP_PRELOAD_SIGNAL_SAFE_STATE_OWN_WAITS_H

#include "preload/signal_safe/state/thread.h"

/*
 * On the thread itself, at each signal and as it ends: bring its `switches` up to date. Returns how
 * long it has just waited for a CPU at the place where it is, as pure/preemption.h explains.
 */
uint64_t pp_own_waits_look(struct pp_thread *thread, bool is_from_tick);

#endif
