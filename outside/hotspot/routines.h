/*
 * The routines that HotSpot generates as it starts, such as call_stub and those that copy arrays.
 * Many share one blob, and a list of StubCodeDescs names them. Any memory may be given.
 */
#ifndef PP_OUTSIDE_HOTSPOT_ROUTINES_H
#define PP_OUTSIDE_HOTSPOT_ROUTINES_H

#include "interpreters/hotspot/code.h"

/*
 * The address of StubCodeDesc::_list, or 0. Neither the JVM's tables nor its exports have it, so
 * its variables are searched, which reads a few hundred pages.
 */
uint64_t pp_routines_find_list(const struct pp_hotspot_reading *reading, const struct pp_elf *jvm);

struct pp_routine {
	struct pp_extent extent;
	uint64_t name_avma; /* of a C string; 0 for a stretch between routines */
};

/* The part of `code` that holds `avma`. */
struct pp_routine pp_routine_at(const struct pp_hotspot_reading *reading, uint64_t list_avma,
				struct pp_extent code, uint64_t avma);

#endif
