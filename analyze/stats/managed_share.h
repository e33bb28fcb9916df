/* A profile as its managed code sees it: native code counts for the managed function that called
 * it. */
#ifndef PP_ANALYZE_STATS_MANAGED_SHARE_H
#define PP_ANALYZE_STATS_MANAGED_SHARE_H

#include "analyze/stats/totals.h"

/*
 * Whether views should lead with the managed functions, though the user has not asked them to: most
 * of the program's time is under managed code, and native functions would get in the way. The
 * runtime's own threads, such as its compilers, do not count against that. False for any measure
 * but time, and if the user has left frames out.
 */
bool pp_profile_is_mostly_managed(const struct pp_profile *profile);

/*
 * For each function, the samples of which it is the innermost managed one. An entry at the end has
 * those with none. Free with g_free.
 */
struct pp_amount *pp_totals_by_managed_caller(const struct pp_profile *profile);

#endif
