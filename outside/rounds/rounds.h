/* The sampler's loop: a round of the images that are due, and between rounds the stops. */
#ifndef PP_OUTSIDE_ROUNDS_ROUNDS_H
#define PP_OUTSIDE_ROUNDS_ROUNDS_H

#include <signal.h>

#include "outside/rounds/roster.h"

/* Before the first image. A child that is started after this would inherit what it changes. */
void pp_rounds_prepare(struct pp_outside *outside);

/* As pp_outside_wait. */
bool pp_rounds_run(struct pp_outside *outside, const sigset_t *signals, uint64_t deadline_ns,
		   siginfo_t *signal_ret);

#endif
