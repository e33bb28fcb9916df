/*
 * The runtimes' own steps (see pp_runtime_step_fn), of which one process may need several: node
 * can load Python or a JVM. Each is asked in turn, until one does not decline. Async-signal-safe.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_CAPTURE_RUNTIME_STEPS_H
#define PP_PRELOAD_SIGNAL_SAFE_CAPTURE_RUNTIME_STEPS_H

#include "unwind/step/walker.h"

/* The order of asking. V8 comes last, since it takes any registered JIT code for its own. */
enum pp_stepper { PP_STEPPER_INTERPRETERS, PP_STEPPER_V8, PP_STEPPERS };

/* For good, from any thread. Until the first call a walk asks nobody. */
void pp_runtime_step_enable(enum pp_stepper which, pp_runtime_step_fn *step);

#endif
