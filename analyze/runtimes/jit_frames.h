/* The frames that an address in JIT code, or a frame of an interpreter, stands for. */
#ifndef PP_ANALYZE_RUNTIMES_JIT_FRAMES_H
#define PP_ANALYZE_RUNTIMES_JIT_FRAMES_H

#include "analyze/model/profile.h"
#include "analyze/runtimes/jit_names.h"

typedef struct pp_jit_namer pp_jit_namer;

/* It adds modules, functions and frames to `profile`, with addresses and lines if `has_lines`. */
struct pp_jit_namer *pp_jit_namer_create(struct pp_profile *profile, bool has_lines);
void pp_jit_namer_destroy(struct pp_jit_namer *namer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_jit_namer, pp_jit_namer_destroy)

/* Append one or more frames to `frames`, an array of uint32_t: the method, then what it inlined. */
void pp_jit_namer_name(struct pp_jit_namer *namer, const struct pp_code *code, uint64_t avma,
		       GArray *frames);

/* Append the one frame of an annotation of the kind INTERPRETED, UNREAD or AWAITER. */
void pp_jit_namer_name_interpreted(struct pp_jit_namer *namer, const struct pp_image *image,
				   uint64_t annotation, GArray *frames);

/* The name of that frame. */
struct pp_jit_name pp_interpreted_frame_name(const struct pp_image *image, uint64_t annotation);

static inline bool pp_is_interpreted_frame(uint64_t frame)
{
	return pp_annotation_kind(frame) == PP_ANNOTATION_INTERPRETED ||
	       pp_annotation_kind(frame) == PP_ANNOTATION_UNREAD;
}

/* Append the spellings of the methods that `code` has inlined at `avma`, outermost first. */
void pp_jit_inlined_methods(const struct pp_code *code, uint64_t avma, GPtrArray *spellings);

#endif
