/* The passes that change the shape of stacks: hiding frames, and adding roots. */
#ifndef PP_ANALYZE_PASSES_RESHAPE_H
#define PP_ANALYZE_PASSES_RESHAPE_H

#include "analyze/model/profile.h"

/* Take annotations out of the stacks, and hidden functions too unless `show_hidden`. */
void pp_hide_frames(struct pp_profile *profile, bool show_hidden);

/* Put a frame for the process, for the thread or for both at the root of each stack. */
void pp_group_stacks(struct pp_profile *profile, bool by_process, bool by_thread);

#endif
