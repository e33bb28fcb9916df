/*
 * Surviving a fault. No check can show that the host's memory will still be readable a moment
 * later, so what reads it in place runs under a guard, and a SIGSEGV or SIGBUS there ends only
 * that. The guarded code must hold no lock, and leave no shared state half changed, while it reads.
 * Async-signal-safe.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_BASE_FAULT_GUARD_H
#define PP_PRELOAD_SIGNAL_SAFE_BASE_FAULT_GUARD_H

#include <signal.h>

#include "format/common.h"

#define PP_FAULT_SIGNALS (UINT64_C(1) << (SIGSEGV - 1) | UINT64_C(1) << (SIGBUS - 1))

/* One for each thread. All zeros is a new one. */
struct pp_fault_guard {
	void **volatile landing; /* while guarded code runs */
};

extern struct pp_fault_guard pp_sampler_fault_guard;

/*
 * Run `body`, with every other signal blocked. False if it faulted. A blocked fault kills the
 * process, so `are_faults_blocked` must say whether one of PP_FAULT_SIGNALS is.
 */
bool pp_guard_run(struct pp_fault_guard *guard, bool are_faults_blocked,
		  void (*body)(void *argument), void *argument);

/* In the handler of a fault, while `landing` is set: make pp_guard_run return false. */
_Noreturn void pp_guard_abort(struct pp_fault_guard *guard);

#endif
