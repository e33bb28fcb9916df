/*
 * CPython tells of its collections only through gc.callbacks, which the program would see. So each
 * sample of a running thread looks at the collector's own counters and at its flag `collecting`,
 * and records what has changed. The counts are exact, and the times are sampled.
 *
 * Context: an annotator's.
 */
#ifndef PP_INTERPRETERS_CPYTHON_COLLECTOR_H
#define PP_INTERPRETERS_CPYTHON_COLLECTOR_H

#include "interpreters/cpython/layout.h"

/* Each subinterpreter has a collector of its own, from 3.9 on. */
void pp_cpython_observe_collectors(struct pp_interpreter *found, struct pp_annotation *annotation);

#endif
