/*
 * The steps through V8's code that need more than its frame pointers and a rule: out of code that
 * has no frame just now, and out of the frames that deoptimization makes.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_ANNOTATORS_V8_STEP_H
#define PP_PRELOAD_SIGNAL_SAFE_ANNOTATORS_V8_STEP_H

#include "preload/signal_safe/annotators/v8.h"

/*
 * The deoptimizer makes frames that return to the first instruction of a built-in function, a
 * continuation. This many bytes around each such address must be registered as JIT code, from the
 * byte before it on: only then is it taken for a return address.
 */
enum { PP_V8_CONTINUATION_SIZE = 2 };

/* Call it once. */
void pp_v8_step_enable(const struct pp_v8_layout *layout);

#endif
