/*
 * The program's anonymous mappings, in whole pages. Those that are not sampled are listed too,
 * since mremap does not say what it moves. Each change to a sampled one goes to changes.h.
 *
 * Context: the program's threads, also before the constructor. A caller that adds or removes has
 *          all signals blocked, since that takes a lock.
 */
#ifndef PP_PRELOAD_BLOCKING_HEAP_ANONYMOUS_H
#define PP_PRELOAD_BLOCKING_HEAP_ANONYMOUS_H

#include "preload/blocking/heap/changes.h"

/* With no lock. It is wrongly true only while another thread changes the list. */
bool pp_anonymous_may_overlap(uint64_t start_avma, uint64_t end_avma);

bool pp_anonymous_has(uint64_t avma);

/* No mapping has a higher number yet. */
uint64_t pp_anonymous_last_number(void);

/* Whatever is listed there has gone. `sample` may be NULL. False if it could not be listed. */
bool pp_anonymous_add(uint64_t start_avma, uint64_t end_avma, struct pp_heap_sample *sample);

/* These pages have gone from the mappings whose number is at most `last_number`. */
void pp_anonymous_remove(uint64_t start_avma, uint64_t end_avma, uint64_t last_number);

void pp_anonymous_after_fork(void);

#endif
