/*
 * HotSpot's methods: their names, and the line of a bytecode. A Method is its address in the
 * target. Context: async-signal-safe. The JVM must be ready; any address may be given.
 */
#ifndef PP_INTERPRETERS_HOTSPOT_METHODS_H
#define PP_INTERPRETERS_HOTSPOT_METHODS_H

#include "interpreters/hotspot/layout.h"

struct pp_java_method {
	uint64_t avma;
	struct pp_extent bytecode; /* empty if it is native */
	uint32_t id;		   /* in the function table; 0 if there was no room */
	bool has_lines;
	uint64_t latest_bcp, latest_frame; /* a cache, for recursion */
};

/* False if it is no Method. */
bool pp_java_method_read(const struct pp_hotspot_reading *reading, uint64_t avma,
			 struct pp_java_method *method_ret);

/* The annotation for a frame that is at `bcp`. If that is not in the method, it has no line. */
uint64_t pp_java_method_frame(const struct pp_hotspot_reading *reading,
			      struct pp_java_method *method, uint64_t bcp);

/* Whether a Method has this name, which is of at most 15 bytes. */
bool pp_java_method_is_named(const struct pp_hotspot_reading *reading, uint64_t avma,
			     const char *name);

/* The same for the Symbol at an index of a ConstantPool. */
bool pp_java_constant_is(const struct pp_hotspot_reading *reading, uint64_t pool, uint32_t index,
			 const char *text);

/* Take a number in HotSpot's UNSIGNED5 coding, and move `*avma` past it. */
uint32_t pp_java_take_number(const struct pp_hotspot_reading *reading, uint64_t *avma);

#endif
