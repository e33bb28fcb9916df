/*
 * libc's own plumbing under a system call. From glibc 2.41 on, every call that can be cancelled is
 * made by the same few functions, which would be the leaf of nearly every wait.
 */
#ifndef PP_ANALYZE_PASSES_LIBC_FRAMES_H
#define PP_ANALYZE_PASSES_LIBC_FRAMES_H

#include "analyze/model/profile.h"

/*
 * Mark those as hidden. Where libc has no symbols for them, they are the unnamed functions between
 * a wait in a system call and the function of libc that the program called.
 */
void pp_mark_libc_frames(struct pp_profile *profile);

#endif
