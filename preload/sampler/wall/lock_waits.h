/* The locks that a blocked thread waits for and holds. Context: the sampler. */
#ifndef PP_PRELOAD_SAMPLER_WALL_LOCK_WAITS_H
#define PP_PRELOAD_SAMPLER_WALL_LOCK_WAITS_H

#include "locks/wait.h"

/* This process, for locks/wait.h. */
extern const struct pp_lock_process pp_own_lock_process;

/*
 * Have samples marked if their threads hold the lock of this wait, for a while from now. Returns
 * the id of a thread whose open sample may lack that mark, or 0. Only a wait that `is_news` takes
 * another lock's place, so that many lasting waits do not keep driving each other out.
 */
uint32_t pp_lock_waits_watch(const struct pp_lock_wait *wait, bool is_news, uint64_t now_ns);

/* Add the frames of both kinds to the thread's sample. Its stack is valid until the next call. */
void pp_lock_waits_annotate(uint32_t tid, const struct pp_lock_wait *wait, uint64_t now_ns,
			    struct pp_stream_sample *sample);

#endif
