/*
 * Finds the interpreters among the objects that stacks pass through, and is the annotator that runs
 * their readers. Async-signal-safe.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_ANNOTATORS_INTERPRETERS_H
#define PP_PRELOAD_SIGNAL_SAFE_ANNOTATORS_INTERPRETERS_H

#include "interpreters/interpreters.h"

extern struct pp_interpreters pp_own_interpreters;

#endif
