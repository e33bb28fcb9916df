/* The filters of the command line, parsed, and the passes that apply them. */
#ifndef PP_ANALYZE_PASSES_FILTER_H
#define PP_ANALYZE_PASSES_FILTER_H

#include "analyze/model/load_options.h"
#include "analyze/model/profile.h"

typedef struct pp_filter pp_filter;

/* `filters` must outlive the result. Errors are in the domain G_OPTION_ERROR. */
struct pp_filter *pp_filter_create(const struct pp_filters *filters, GError **error);
void pp_filter_destroy(struct pp_filter *filter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_filter, pp_filter_destroy)

/* Mark the chosen processes and threads, and set the profile's range of time. */
bool pp_filter_select(const struct pp_filter *filter, struct pp_profile *profile, GError **error);

/* Whether --focus and --ignore keep a function of this name, taken alone. */
bool pp_filter_keeps_name(const struct pp_filter *filter, const char *name);

/* For each sample, whether --state, --focus and --ignore keep it. Free with g_free. */
bool *pp_filter_test_samples(const struct pp_filter *filter, const struct pp_profile *profile);

/* Drop the samples that are not wanted, shorten waits to the range, and add --group-by's roots. */
void pp_filter_apply(const struct pp_filter *filter, struct pp_profile *profile);

#endif
