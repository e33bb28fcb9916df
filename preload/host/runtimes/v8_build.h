/* What the V8 in this process says of itself, in the constants that it exports for debuggers. */
#ifndef PP_PRELOAD_HOST_RUNTIMES_V8_BUILD_H
#define PP_PRELOAD_HOST_RUNTIMES_V8_BUILD_H

#include "preload/host/runtimes/v8_source.h"

/* Declares something of V8's, whose address is NULL in a program that does not export it. */
#define PP_V8(symbol) __asm__(symbol) __attribute__((weak))

const char *v8_version(void) PP_V8("_ZN2v82V810GetVersionEv");

/* With a constant missing, no object has the type that is wanted, and so nothing is read. */
struct pp_v8_heap_layout pp_v8_heap_layout(void);

/* Search for that table, which only some builds export. The count is 0 if it is not found. */
struct pp_v8_bytecode_sizes pp_v8_find_bytecode_sizes(const void *isolate);

#endif
