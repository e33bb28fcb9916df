/* A profile's samples, thread by thread, for the exports that keep time. */
#ifndef PP_OUTPUT_BY_THREAD_H
#define PP_OUTPUT_BY_THREAD_H

#include "analyze/profile.h"

/* For each of the profile's threads, a GPtrArray of its struct pp_sample in time order. */
GPtrArray *pp_samples_by_thread(const struct pp_profile *profile);

/* What was recorded, in a line: the command of the first selected process. */
const char *pp_profile_title(const struct pp_profile *profile);

#endif
