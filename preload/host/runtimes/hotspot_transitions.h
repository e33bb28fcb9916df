/*
 * From JDK 21 on, the mere existence of a JVMTI environment makes each mount and unmount of a
 * virtual thread call into the JVM, in case somebody wants events of threads. We want none, so we
 * clear the variable that taking our environment set. The JVM's own tests do the same, and it sets
 * the variable again for the next environment that anybody takes.
 *
 * Context: the thread that has just created the JVM, before any virtual thread runs.
 */
#ifndef PP_PRELOAD_HOST_RUNTIMES_HOTSPOT_TRANSITIONS_H
#define PP_PRELOAD_HOST_RUNTIMES_HOTSPOT_TRANSITIONS_H

#include "unwind/elf/loaded_elf.h"

/* The variables that may be that one, and are still false. */
struct pp_transition_suspects {
	unsigned count;
	volatile uint8_t *variables[32];
};

/* Before the environment is taken. */
struct pp_transition_suspects pp_transitions_suspect(const struct pp_elf *jvm);

/* Afterwards. It does nothing unless exactly one of them has become true. */
void pp_transitions_silence(const struct pp_transition_suspects *suspects);

#endif
