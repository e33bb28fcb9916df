/*
 * The functions of an ELF object that a JIT has made for gdb. It is an object file whose sections
 * have been given their addresses in the process, or one that is linked already.
 *
 * No state and no system call. The bytes may be garbage; time is in proportion to their size.
 */
#ifndef PP_PRELOAD_SAMPLER_RUNTIMES_JIT_OBJECT_H
#define PP_PRELOAD_SAMPLER_RUNTIMES_JIT_OBJECT_H

#include "format/cursor.h"

/* Its bytes last for one visit. */
struct pp_jit_function {
	uint64_t avma, size; /* not empty, and the end does not wrap */
	struct pp_bytes name;
	struct pp_bytes unwinding; /* as pp_jit_ranges_add takes it; or empty */
};

typedef void pp_jit_function_fn(const struct pp_jit_function *function, void *context);

/* How many bytes of scratch space an object of this size needs. Only a part is touched. */
size_t pp_jit_object_room(size_t object_size);

/* `room` is aligned to 8. False if it is no 64-bit ELF object with a symbol table. */
bool pp_jit_object_visit(struct pp_bytes object, void *room, pp_jit_function_fn *visit,
			 void *context);

#endif
