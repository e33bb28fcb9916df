/* Watching a thread's CPU clock over one tick, as choice.h asks. Context: the sampler. */
#ifndef PP_PRELOAD_SAMPLER_ENGINES_SURVEY_H
#define PP_PRELOAD_SAMPLER_ENGINES_SURVEY_H

#include "preload/sampler/engines/choice.h"

/*
 * This takes the sampler a tick, so it is done ten times a second at first and later once, whatever
 * the number of threads. False if none is due, or the sampler did not get a CPU in time.
 */
bool pp_survey(uint32_t tid, uint32_t busy_percent_ret[PP_TICK_PARTS]);

#endif
