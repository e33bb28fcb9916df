/* The sampler's round of the host's threads: their samples, names, births and ends. */
#ifndef PP_PRELOAD_SAMPLER_SCAN_THREAD_SCAN_H
#define PP_PRELOAD_SAMPLER_SCAN_THREAD_SCAN_H

#include "preload/signal_safe/state/thread.h"

/* How many blocks are for adopted threads. */
extern _Atomic uint32_t pp_scan_adopted;

/* Write each thread's samples and tend its sources. Returns whether any had taken a sample. */
bool pp_scan_threads(uint64_t now_ns);

/* Take in the threads that nobody announced, and drop those that left without a word. */
void pp_adopt_threads(uint64_t now_ns);

/* Write all that is known up to now, and leave no sample open. */
void pp_scan_flush_threads(void);

/* Read a watched thread's name, unless that was done lately. PP_NEVER forces it. */
void pp_thread_refresh_name(struct pp_thread *thread, uint64_t now_ns);

/* Write the rest of a watched thread that has ended, and release it. */
void pp_scan_retire(struct pp_thread *thread, uint64_t now_ns);

/* Before the image ends: write the CPU time of threads whose signal has not been coming. */
void pp_scan_write_missed(void);

/* Stop every source and close every descriptor. */
void pp_scan_detach(void);

/* Whether only the sampler keeps the process alive, and then the status to end it with. */
bool pp_scan_host_is_gone(int *status_ret);

/* On a host thread that is about to make the exit call. */
void pp_scan_note_direct_exit(int code);
bool pp_scan_saw_direct_exit(void);

void pp_scan_after_fork(void);

#endif
