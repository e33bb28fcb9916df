/*
 * The tables of one thread of a Firefox profile: its stacks, frames, functions, symbols, resources
 * and strings. They hold only what that thread uses.
 */
#ifndef PP_OUTPUT_EXPORT_FIREFOX_TABLES_H
#define PP_OUTPUT_EXPORT_FIREFOX_TABLES_H

#include "analyze/model/profile.h"
#include "output/base/json.h"

enum pp_firefox_category {
	PP_FIREFOX_OTHER,
	PP_FIREFOX_NATIVE,
	PP_FIREFOX_JIT,
	PP_FIREFOX_INTERPRETED,
	PP_FIREFOX_GC,
	PP_FIREFOX_KERNEL,
	PP_FIREFOX_TRAPPED,
	PP_FIREFOX_RUNNABLE,
	PP_FIREFOX_BLOCKED,
};

/* A new array for `meta.categories`. */
json_t *pp_firefox_categories(void);

/* A new array for `libs`, which has an entry for each module. */
json_t *pp_firefox_libraries(const struct pp_profile *profile);

typedef struct pp_firefox_tables pp_firefox_tables;

struct pp_firefox_tables *pp_firefox_tables_create(const struct pp_profile *profile);
void pp_firefox_tables_destroy(struct pp_firefox_tables *tables);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_firefox_tables, pp_firefox_tables_destroy)

/*
 * The row for a stack of the profile. A sample's category is that of its innermost frame, which
 * gets `category` unless that is PP_FIREFOX_OTHER.
 */
uint32_t pp_firefox_add_stack(struct pp_firefox_tables *tables, uint32_t stack,
			      enum pp_firefox_category category);
uint32_t pp_firefox_add_string(struct pp_firefox_tables *tables, const char *text);

/* Write them as members of an object, each after a comma, and begin anew for the next thread. */
void pp_firefox_tables_flush(struct pp_firefox_tables *tables, FILE *out);

#endif
