/*
 * The parts of a struct pp_object's image that may be read in place, by its program headers: those
 * in the image, or else in its file tables. Async-signal-safe. The image may be garbage.
 */
#ifndef PP_UNWIND_ELF_OBJECT_IMAGE_H
#define PP_UNWIND_ELF_OBJECT_IMAGE_H

#include "unwind/memory/target.h"

/* The readable segment that holds `avma` and has all of the PF_ `flags`, or an empty view. */
struct pp_view pp_object_segment(struct pp_memory *memory, const struct pp_object *object,
				 uint64_t avma, uint32_t flags);

/* The entry point that the ELF header names, or 0. */
uint64_t pp_object_entry(struct pp_memory *memory, const struct pp_object *object);

/* The program headers, in place, and the load bias. False if they cannot be read. */
bool pp_object_headers(struct pp_memory *memory, const struct pp_object *object,
		       struct pp_bytes *headers_ret, uint64_t *bias_ret);

#endif
