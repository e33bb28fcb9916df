/* The pass that says why a runtime's or a script's functions are missing from the stacks. */
#ifndef PP_ANALYZE_PASSES_RUNTIME_ADVICE_H
#define PP_ANALYZE_PASSES_RUNTIME_ADVICE_H

#include "analyze/model/profile.h"

/* Add advice for each runtime or interpreter that was sampled but named none of its code. */
void pp_advise_on_runtimes(struct pp_profile *profile);

#endif
