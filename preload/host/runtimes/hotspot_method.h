/*
 * Describing a method that HotSpot has compiled: its name, its lines and what it inlined.
 * Context: the JVM's threads.
 */
#ifndef PP_PRELOAD_HOST_RUNTIMES_HOTSPOT_METHOD_H
#define PP_PRELOAD_HOST_RUNTIMES_HOTSPOT_METHOD_H

#include "preload/host/runtimes/jvmti.h"

/* The callback for PP_JVMTI_METHOD_LOAD. */
void pp_hotspot_method_load(pp_jvmti *env, void *method, int32_t size, const char *code,
			    int32_t map_length, const void *map,
			    const struct pp_jvmti_record *records);

#endif
