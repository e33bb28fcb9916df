/* Acting on perf's records: samples, new code, and threads and processes that come and go. */
#ifndef PP_OUTSIDE_ROUNDS_PERF_NEWS_H
#define PP_OUTSIDE_ROUNDS_PERF_NEWS_H

#include "outside/rounds/roster.h"

/* Take all that is in the rings. It does nothing when the owner calls back from `is_wanted`. */
void pp_perf_news_drain(struct pp_outside *outside);

#endif
