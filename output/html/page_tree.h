/* A page's one call tree, which holds the stacks of the profiles of all its measures. */
#ifndef PP_OUTPUT_HTML_PAGE_TREE_H
#define PP_OUTPUT_HTML_PAGE_TREE_H

#include "analyze/model/profile.h"
#include "output/html/page.h"
#include "output/source/source_files.h"

/*
 * Add the functions, locations and tree of `count` profiles of one recording; and unless `quoting`
 * is NULL, the source and the instructions that are hot in any of them. Returns, for each profile,
 * an array of uint32_t with the page's node for each stack that a sample uses.
 */
GPtrArray *pp_page_add_stacks(struct pp_page *page, const struct pp_profile *profiles, size_t count,
			      const struct pp_source_options *quoting);

#endif
