/*
 * HotSpot's code cache: which piece of generated code, or blob, holds an address, and what that
 * says of its frames. Context: async-signal-safe. The JVM must be ready; any address may be given.
 */
#ifndef PP_INTERPRETERS_HOTSPOT_CODE_H
#define PP_INTERPRETERS_HOTSPOT_CODE_H

#include "interpreters/hotspot/layout.h"

enum pp_blob_kind {
	PP_BLOB_NONE,
	PP_BLOB_INTERPRETER,
	PP_BLOB_METHOD,	      /* an nmethod: a compiled method, or the wrapper of a native one */
	PP_BLOB_ADAPTER,      /* leads to the interpreter, or from it, with no frame */
	PP_BLOB_CONTINUATION, /* thaws the frames of a virtual thread */
	PP_BLOB_DEOPTIMIZER,  /* turns a compiled frame into interpreted ones */
	PP_BLOB_ROUTINES,     /* intrinsics, such as those that copy arrays */
	PP_BLOB_STUB,	      /* any other */
};

struct pp_blob {
	enum pp_blob_kind kind;
	uint32_t frame_size; /* in bytes, with the return address; 0 if it is not fixed */
	struct pp_extent extent;
};

static inline bool pp_extent_holds(struct pp_extent extent, uint64_t avma)
{
	return avma - extent.avma < extent.size;
}

/* These two read nothing. The second holds only for addresses that a walk has stepped from. */
bool pp_hotspot_is_code(const struct pp_hotspot *jvm, uint64_t avma);

static inline bool pp_hotspot_is_interpreter(const struct pp_hotspot *jvm, uint64_t avma)
{
	uint64_t size = jvm->interpreter_size;

	return avma - jvm->interpreter_avma < size;
}

struct pp_blob pp_blob_at(const struct pp_hotspot_reading *reading, uint64_t avma);

/* Where its instructions begin. */
uint64_t pp_blob_code(const struct pp_hotspot_reading *reading, const struct pp_blob *blob);

/* The rest are for a PP_BLOB_METHOD. */

/* From there to the first instruction that has the whole frame. */
struct pp_extent pp_blob_prologue(const struct pp_hotspot_reading *reading,
				  const struct pp_blob *blob);

/* Where the stubs and handlers begin that follow the method's own instructions. */
uint64_t pp_blob_stubs(const struct pp_hotspot_reading *reading, const struct pp_blob *blob);

/*
 * Where the frame at `sp` made the call that will return to `pc`. That differs from `pc` once the
 * frame is marked for deoptimization, which makes it return to a handler.
 */
uint64_t pp_blob_original_pc(const struct pp_hotspot_reading *reading, const struct pp_blob *blob,
			     uint64_t pc, uint64_t sp);

#endif
