/* The sampler's work, apart from the thread that does it. Context: the sampler. */
#ifndef PP_PRELOAD_SAMPLER_MAIN_ROUND_H
#define PP_PRELOAD_SAMPLER_MAIN_ROUND_H

#include "preload/signal_safe/state/component.h"

/* On a new sampler. 0, or why the file cannot be written. */
long pp_round_attach(void);

/*
 * Do what is due; or everything, if the sampler was woken for more than an early write, or has
 * served a job. Returns when more will be due, or PP_NEVER.
 */
uint64_t pp_round_run(bool is_woken, bool is_called);

/* Write all that a kill would lose, and go on. */
void pp_round_write_all(void);

/* Whether the latest round found that the sampler has to leave the host, and has noted why. */
bool pp_round_must_stop(void);

/* Whether the latest round found the host's threads all gone, and then their status. */
bool pp_round_found_host_gone(int *status_ret);

/* Write everything out. After an exit or a stop, the recording is finished. */
void pp_round_detach(enum pp_detach_reason reason, int wait_status);

/* In place of all the above, when no sampler thread can be made: write a file that says why. */
void pp_round_give_up(const char *why, int error);

#endif
