/* The JIT code of a sampled image, for its unwinder and its files. */
#ifndef PP_OUTSIDE_SAMPLING_JIT_CODE_H
#define PP_OUTSIDE_SAMPLING_JIT_CODE_H

#include "outside/sampling/model.h"

/* Take what is new, unless that was done lately. A runtime is awaited for up to `timeout_ms`. */
void pp_image_jit_poll(struct pp_sampled_image *image, uint64_t now_ns, int timeout_ms);

/* A new piece has begun, which needs all the code that there is. */
void pp_image_jit_repeat(struct pp_sampled_image *image);

/* Take the rest, before `last` ends the file. No stack may be walked afterwards. */
void pp_image_jit_end(struct pp_sampled_image *image, const struct pp_record *last);

#endif
