/* A profile's samples, thread by thread, for the exports that keep time. */
#ifndef PP_OUTPUT_BY_THREAD_H
#define PP_OUTPUT_BY_THREAD_H

#include "analyze/profile.h"

/* What was recorded, in a line: the command of the first selected process. */
const char *pp_profile_title(const struct pp_profile *profile);

#endif
