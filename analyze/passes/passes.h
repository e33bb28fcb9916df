/* The passes that make a profile of a recording. analyze/input/load.c has their order. */
#ifndef PP_ANALYZE_PASSES_PASSES_H
#define PP_ANALYZE_PASSES_PASSES_H

#include "analyze/input/load.h"

/* Fill in the processes, the threads, the times and the mode. Each image's threads are adjacent. */
void pp_find_processes(struct pp_profile *profile);

/* Copy the samples of the selected threads, with stacks of named frames. */
void pp_name_samples(struct pp_profile *profile, const struct pp_load_options *options);

/* Mark the frames of an interpreter whose functions are named as hidden; say why others are not. */
void pp_treat_runtime_frames(struct pp_profile *profile);

/* Take annotations out of the stacks, and hidden functions too unless `show_hidden`. */
void pp_hide_frames(struct pp_profile *profile, bool show_hidden);

/* Put a frame for the process, for the thread or for both at the root of each stack. */
void pp_group_stacks(struct pp_profile *profile, bool by_process, bool by_thread);

#endif
