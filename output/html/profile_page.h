/* The interactive page of one profile. output/page/model.js describes what it is given. */
#ifndef PP_OUTPUT_HTML_PROFILE_PAGE_H
#define PP_OUTPUT_HTML_PROFILE_PAGE_H

#include <stdio.h>

#include "analyze/model/profile.h"
#include "output/source/source_files.h"

/*
 * It opens on the profile's measure, and has all the others of its recording if the profile was
 * built with `all_measures`, as one of the heap must be. It has hot source lines and
 * instructions unless `quoting` is NULL. The caller checks `out` for errors.
 */
void pp_profile_write_page(const struct pp_profile *profile,
			   const struct pp_source_options *quoting, FILE *out);

#endif
