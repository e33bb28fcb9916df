/* The frames that an address in JIT code stands for. */
#ifndef PP_ANALYZE_RUNTIMES_JIT_FRAMES_H
#define PP_ANALYZE_RUNTIMES_JIT_FRAMES_H

#include "analyze/model/profile.h"

typedef struct pp_jit_namer pp_jit_namer;

/* It adds modules, functions and frames to `profile`, with addresses and lines if `has_lines`. */
struct pp_jit_namer *pp_jit_namer_create(struct pp_profile *profile, bool has_lines);
void pp_jit_namer_destroy(struct pp_jit_namer *namer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_jit_namer, pp_jit_namer_destroy)

/* Append one or more frames to `frames`, an array of uint32_t: the method, then what it inlined. */
void pp_jit_namer_name(struct pp_jit_namer *namer, const struct pp_code *code, uint64_t avma,
		       GArray *frames);

/* Append the spellings of the methods that `code` has inlined at `avma`, outermost first. */
void pp_jit_inlined_methods(const struct pp_code *code, uint64_t avma, GPtrArray *spellings);

#endif
