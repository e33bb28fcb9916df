/*
 * A process can pass between the library and the outside sampler. The recorder learns of the
 * library's start only afterwards, so for a moment both may have sampled it.
 */
#ifndef PP_ANALYZE_INPUT_HANDOVER_H
#define PP_ANALYZE_INPUT_HANDOVER_H

#include "analyze/model/recording.h"

/*
 * Take from each image that was sampled from outside the time for which the library has that
 * process, in the same run. The recording must be finished.
 */
void pp_settle_handovers(struct pp_recording *recording);

#endif
