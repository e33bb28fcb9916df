/*
 * The tables in which HotSpot describes its own structures to debuggers. They can be read as soon
 * as libjvm.so is loaded. Context: the program's threads.
 */
#ifndef PP_PRELOAD_HOST_RUNTIMES_VM_STRUCTS_H
#define PP_PRELOAD_HOST_RUNTIMES_VM_STRUCTS_H

#include "preload/signal_safe/pure/common.h"
#include "unwind/elf/loaded_elf.h"

/* The JVM's version, or NULL if the object is not HotSpot. */
const char *pp_vm_release(const struct pp_elf *jvm);

/* Where the value of the -XX flag of this name lies, or NULL. */
void *pp_vm_flag(const struct pp_elf *jvm, const char *name);

/* Where the interpreter's code lies; empty until the JVM has generated it. */
struct pp_extent pp_vm_interpreter(const struct pp_elf *jvm);

/* Where the count of the collections that have begun lies; NULL until there is a heap. */
const uint32_t *pp_vm_collection_count(const struct pp_elf *jvm);

#endif
