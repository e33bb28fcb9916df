/*
 * --only-module, --only-managed, --hide and --no-inline, which leave frames out of stacks. No
 * sample is dropped: it ends at the nearest caller that stays. Labels such as [truncated] always
 * stay, and a stack that has lost all of its code ends in PP_LEFT_OUT_LABEL.
 *
 * output/page/choice.js does the same on the page.
 */
#ifndef PP_ANALYZE_PASSES_FRAME_CHOICE_H
#define PP_ANALYZE_PASSES_FRAME_CHOICE_H

#include "analyze/model/profile.h"

/*
 * Mark the functions and frames that are left out. Functions must have their final names, and
 * pp_filter_create must have accepted the patterns.
 */
void pp_frames_choose(struct pp_profile *profile);

/*
 * Take those frames out of the samples' stacks, and fill in the profile's `left_out`. It comes
 * after the filters, so --focus and --ignore see whole stacks.
 */
void pp_frames_leave_out(struct pp_profile *profile);

#endif
