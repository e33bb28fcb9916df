/*
 * The `read` of HotSpot's reader. The walk already has a native frame for each Java frame on the
 * stack, and compiled ones are named by their addresses. This adds the method and line of each
 * interpreted one, and the Java frames that the walk could not reach.
 */
#ifndef PP_INTERPRETERS_HOTSPOT_FRAMES_H
#define PP_INTERPRETERS_HOTSPOT_FRAMES_H

#include "interpreters/base/reader.h"

void pp_hotspot_read(struct pp_interpreter *interpreter, struct pp_annotation *annotation);

#endif
