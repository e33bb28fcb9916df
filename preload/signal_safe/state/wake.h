/* Waking the sampler thread, at no cost while it will soon wake anyway. Async-signal-safe. */
#ifndef PP_PRELOAD_SIGNAL_SAFE_STATE_WAKE_H
#define PP_PRELOAD_SIGNAL_SAFE_STATE_WAKE_H

#include "preload/signal_safe/pure/mask.h"

/* While anything is sampled, the sampler writes out what it has at least this often. */
#define PP_FLUSH_INTERVAL_NS (50 * PP_MS_NS)

/*
 * The sampler sleeps in rt_sigtimedwait for this signal. libc only ever aims it at one thread, so
 * the sampler cannot take one that was meant for the host.
 */
enum { PP_WAKE_SIGNAL = PP_SIGCANCEL };

/* 0 while there is no sampler. The kernel sets it at clone, and clears it at the thread's exit. */
extern _Atomic uint32_t pp_sampler_tid;

/* Have the sampler write out now. */
void pp_wake_now(void);

/* Have it write out within the flush interval. A system call only if it sleeps for longer. */
void pp_wake_for_flush(void);

/*
 * For each sample that was stored. A process that is killed loses what has not been written, and in
 * a short life a flush interval is most of it. So a young process has its samples written whenever
 * those that wait are a set fraction of all so far. One that takes no samples wakes nobody.
 */
void pp_wake_for_sample(uint64_t time_ns);

/* For the sampler: whether that has asked for a write since the last call. */
bool pp_wake_take_early_write(void);

/* Have it observe the threads that are due within 2 ms. */
void pp_wake_for_wall(void);

/* Send the signal, whether the sampler sleeps or not. 0 or a negative errno. */
long pp_wake_signal(void);

/* For the sampler: it is about to sleep for `wanted_ns`. Returns for how long it may. */
uint64_t pp_wake_begin_sleep(uint64_t wanted_ns);

/* For the sampler: it is awake. Returns whether anyone has asked it to write out. */
bool pp_wake_end_sleep(void);

/* For the sampler: it is about to do the round that was asked for. */
void pp_wake_clear(void);

#endif
