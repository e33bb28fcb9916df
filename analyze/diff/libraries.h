/* The same library in different builds, and those whose functions cannot be compared. */
#ifndef PP_ANALYZE_DIFF_LIBRARIES_H
#define PP_ANALYZE_DIFF_LIBRARIES_H

#include "analyze/model/profile.h"

struct pp_libraries {
	GHashTable *partly_named; /* those that only some runs have symbols for: taken whole */

	/* Private. */
	GHashTable *by_module;
	GHashTable *builds; /* by library: its different struct pp_binary, the last run's last */
	GStringChunk *texts;
};

/* Over all the profiles that will be compared. They must outlive it. */
struct pp_libraries *pp_libraries_create(const GPtrArray *profiles);
void pp_libraries_destroy(struct pp_libraries *libraries);

/*
 * The name of a function's module without its version, or NULL if it has none. The programs that
 * were started all get the last one's name. Equal names are equal pointers.
 */
const char *pp_library_of(const struct pp_libraries *libraries, const struct pp_profile *profile,
			  const struct pp_function *function);

/*
 * For a function that has no name, what the last build of its library calls it: "app+0x1170". NULL
 * unless analyze/diff/twins.h finds it in every build. Free with g_free.
 */
char *pp_library_twin_name(const struct pp_libraries *libraries, const struct pp_profile *profile,
			   const struct pp_function *function);

#endif
