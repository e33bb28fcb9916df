/*
 * Naming the code that a JVM has generated, with no help from the JVM. Each piece is described when
 * a sample first meets it, and again when other code has come to its place.
 */
#ifndef PP_OUTSIDE_HOTSPOT_GENERATED_H
#define PP_OUTSIDE_HOTSPOT_GENERATED_H

#include "outside/hotspot/nmethod.h"

/* What one file has been told of one JVM. `layout` may be NULL, and `routines_avma` 0. */
struct pp_generated_code *pp_generated_code_new(const struct pp_nmethod_layout *layout,
						uint64_t routines_avma);

/* From a JVM that is ready, whose version and limits go to the reading's owner. May be NULL. */
struct pp_generated_code *pp_generated_code_open(const struct pp_hotspot_reading *reading);

void pp_generated_code_free(struct pp_generated_code *code);

/* A new file begins, which has been told nothing. */
void pp_generated_code_forget(struct pp_generated_code *code);

/*
 * If a frame at `avma` runs generated code that has not been described, give the reading's owner a
 * CODE_LOAD record that holds from `time_ns`. The JVM must be ready. `is_unchanged` says that the
 * frame has been on its stack since an earlier call, so that its code cannot have been replaced.
 */
void pp_generated_code_meet(struct pp_generated_code *code,
			    const struct pp_hotspot_reading *reading, uint64_t avma,
			    uint64_t time_ns, bool is_unchanged);

#endif
