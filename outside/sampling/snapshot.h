/* The method that gives each thread one sample, which weighs a period whatever its clock says. */
#ifndef PP_OUTSIDE_SAMPLING_SNAPSHOT_H
#define PP_OUTSIDE_SAMPLING_SNAPSHOT_H

#include "outside/sampling/model.h"

extern const struct pp_sampling_method pp_snapshot_sampling;

/* Whether each thread that lives has its sample. */
bool pp_snapshot_is_whole(const struct pp_sampled_image *image);

/* Give the others one with no stack. */
void pp_snapshot_give_up(struct pp_sampled_image *image, uint64_t now_ns);

#endif
