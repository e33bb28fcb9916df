/* The patterns that a user gives to one option, as a GPtrArray of GRegex. */
#ifndef PP_ANALYZE_PASSES_REGEXES_H
#define PP_ANALYZE_PASSES_REGEXES_H

#include "analyze/model/profile.h"

/*
 * `values` may be NULL. Those that make sense only as names, such as "operator[]" and "operator|",
 * are taken as they stand. A bad one gives NULL, and an error in the domain G_OPTION_ERROR.
 */
GPtrArray *pp_regexes_parse(const char *option, char *const *values, GError **error);

/*
 * A copy in which each pattern that is part of the name of one of the profile's functions stands
 * for that text alone, so "operator()" finds no other operator. output/page/patterns.js does the
 * same.
 */
GPtrArray *pp_regexes_for_functions(const GPtrArray *regexes, const struct pp_profile *profile);

/*
 * Whether any matches. A name that is pasted whole matches too, whatever its brackets and stars
 * mean in a pattern. `is_used`, unless NULL, is set for each that does.
 */
bool pp_regexes_test(const GPtrArray *regexes, const char *text, bool *is_used);

/* The same for a module: for its name, and if the pattern has a slash, for its path too. */
bool pp_regexes_test_module(const GPtrArray *regexes, const struct pp_profile_module *module,
			    bool *is_used);

#endif
