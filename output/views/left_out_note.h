/* Saying which frames --only-module, --only-managed, --hide and --no-inline have left out. */
#ifndef PP_OUTPUT_VIEWS_LEFT_OUT_NOTE_H
#define PP_OUTPUT_VIEWS_LEFT_OUT_NOTE_H

#include "analyze/model/profile.h"

/*
 * A sentence, or NULL if none of those options was given. `with_shares` adds how much of the weight
 * has moved. Free it with g_free.
 */
char *pp_describe_left_out(const struct pp_profile *profile, bool with_shares);

#endif
