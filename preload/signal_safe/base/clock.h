/* The kernel's clocks. libc's clock_gettime may be interposed, or faked. Async-signal-safe. */
#ifndef PP_PRELOAD_SIGNAL_SAFE_BASE_CLOCK_H
#define PP_PRELOAD_SIGNAL_SAFE_BASE_CLOCK_H

#include "format/common.h"

/* Find the vDSO's clock_gettime, with no system call. Until then pp_now_ns takes one. */
void pp_clock_use_vdso(uint64_t vdso_avma);

/* Go back to the system call, since the vDSO has faulted. */
void pp_clock_avoid_vdso(void);

/* CLOCK_MONOTONIC. */
uint64_t pp_now_ns(void);

/* Any clock, or 0 if it cannot be read. */
uint64_t pp_clock_ns(int clock);

/* The kernel's make_thread_cpuclock(tid, CPUCLOCK_SCHED): CPU time. Thread 0 is the caller. */
static inline int pp_thread_clock(uint32_t tid)
{
	return (int)(~tid << 3 | 4 /* CPUCLOCK_PERTHREAD_MASK */ | 2);
}

/* The same with CPUCLOCK_VIRT: user time, which advances only at ticks that land in user code. */
static inline int pp_thread_user_clock(uint32_t tid)
{
	return (int)(~tid << 3 | 4 | 1);
}

/* The same with CPUCLOCK_PROF: user and system time, which advances only at ticks. */
static inline int pp_thread_ticked_clock(uint32_t tid)
{
	return (int)(~tid << 3 | 4);
}

#endif
