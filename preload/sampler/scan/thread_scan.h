/* The sampler's visits to the host's threads. Context: the sampler. */
#ifndef PP_PRELOAD_SAMPLER_SCAN_THREAD_SCAN_H
#define PP_PRELOAD_SAMPLER_SCAN_THREAD_SCAN_H

#include "preload/signal_safe/state/thread.h"

/* Write each thread's samples and update its engine. Returns whether any had taken a sample. */
bool pp_scan_threads(uint64_t now_ns);

/* Only write the samples. */
void pp_scan_samples(uint64_t now_ns);

/* In wall mode: observe the threads that are due. Returns when the next one is. */
uint64_t pp_scan_wall(uint64_t now_ns);

/* Write every sample and record that is waiting, and leave no sample open. */
void pp_scan_flush(void);

/* Write the rest of a tracked thread that has ended, and release it. */
void pp_scan_retire(struct pp_thread *thread, uint64_t now_ns);

/* Before the image ends: write the CPU time of threads whose signal has not been coming. */
void pp_scan_write_missed(void);

/* Stop every trigger, and close the descriptors that are open for threads. */
void pp_scan_stop_all(void);

#endif
