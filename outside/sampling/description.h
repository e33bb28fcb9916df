/* Who a sampled process is: its arguments, folder, user and title, with secrets masked. */
#ifndef PP_OUTSIDE_SAMPLING_DESCRIPTION_H
#define PP_OUTSIDE_SAMPLING_DESCRIPTION_H

#include "outside/sampling/model.h"

/* Read them from /proc, unless that is done, or cannot be just now. */
void pp_description_read(struct pp_sampled_image *image);

/* A forked child has its parent's. */
void pp_description_inherit(struct pp_sampled_image *image, struct pp_sampled_image *parent);

/* The arguments, or if the process went before they were read, the program's path or name. */
struct pp_bytes pp_description_arguments(struct pp_sampled_image *image);

/* Whether it has written another title over its arguments. An empty one means none. */
bool pp_description_retitle(struct pp_sampled_image *image);

#endif
