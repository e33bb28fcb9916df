/* The sampler's round of the host's threads: their samples, names, births and ends. */
#ifndef PP_PRELOAD_SAMPLER_SCAN_THREAD_SCAN_H
#define PP_PRELOAD_SAMPLER_SCAN_THREAD_SCAN_H

#include "preload/signal_safe/state/thread.h"

/* How many blocks are for adopted threads. */
extern _Atomic uint32_t pp_census_adopted;

/* Write each thread's samples and tend its sources. Returns whether any had taken a sample. */
bool pp_census_tend(uint64_t now_ns);

/* Take in the threads that nobody announced, and drop those that left without a word. */
void pp_census_reconcile(uint64_t now_ns);

/* Write all that is known up to now, and leave no sample open. */
void pp_census_settle(void);

/* Read a watched thread's name, unless that was done lately. PP_NEVER forces it. */
void pp_census_read_name(struct pp_thread *thread, uint64_t now_ns);

/* Write the rest of a watched thread that has ended, and release it. */
void pp_census_retire(struct pp_thread *thread, uint64_t now_ns);

/* Before the image ends: write the CPU time of threads whose signal has not been coming. */
void pp_census_write_missed(void);

/* Stop every source and close every descriptor. */
void pp_census_detach(void);

/* Whether only the sampler keeps the process alive, and then the status to end it with. */
bool pp_census_is_deserted(int *status_ret);

/* On a host thread that is about to make the exit call. */
void pp_census_note_direct_exit(int code);
bool pp_census_saw_direct_exit(void);

void pp_census_after_fork(void);

#endif
