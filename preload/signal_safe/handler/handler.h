/* The signal handler. It runs on the library's alternate stack, with every signal blocked. */
#ifndef PP_PRELOAD_SIGNAL_SAFE_HANDLER_HANDLER_H
#define PP_PRELOAD_SIGNAL_SAFE_HANDLER_HANDLER_H

#include "preload/sampler/engines/engine.h"

void pp_handler(int number, siginfo_t *info, void *context);

static inline bool pp_is_timer_signal(const siginfo_t *info)
{
	return info->si_code == SI_TIMER &&
	       ((uintptr_t)info->si_value.sival_ptr & PP_TIMER_TAG_MASK) == PP_TIMER_TAG;
}

/* Whether an instance of our signal came from one of our sources. */
static inline bool pp_is_sampling_signal(const siginfo_t *info)
{
	return info->si_code == POLL_IN || pp_is_timer_signal(info);
}

#endif
