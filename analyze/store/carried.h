/* The copies of binaries that a recording carries in its BINARY_PART records. */
#ifndef PP_ANALYZE_STORE_CARRIED_H
#define PP_ANALYZE_STORE_CARRIED_H

#include "analyze/model/recording.h"
#include "symbolize/symbolize.h"

/* Put them together and hand them to the symbolizer. One that lacks a part is left out. */
void pp_carried_offer(const struct pp_recording *recording, struct pp_symbolizer *symbolizer);

#endif
