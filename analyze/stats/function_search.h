/* Finding the functions that a user means by a name. */
#ifndef PP_ANALYZE_STATS_FUNCTION_SEARCH_H
#define PP_ANALYZE_STATS_FUNCTION_SEARCH_H

#include "analyze/model/profile.h"

/*
 * By function: whether it has samples, and its name is among the best matches for `wanted`. That
 * may be a part of a name, a symbol or a whole declaration, and may lack the template arguments.
 * Free with g_free. NULL and an error if nothing matches.
 */
bool *pp_functions_named(const struct pp_profile *profile, const char *wanted, GError **error);

/* A name without its scopes and template arguments. Free with g_free. */
char *pp_function_last_name(const char *name);

#endif
