/* A page's one call tree, which holds the stacks of the profiles of all its measures. */
#ifndef PP_OUTPUT_HTML_PAGE_TREE_H
#define PP_OUTPUT_HTML_PAGE_TREE_H

#include "analyze/model/profile.h"
#include "output/html/page.h"

/*
 * Add the functions, locations and tree of `count` profiles of one recording. With `quotes_source`,
 * lines that are hot in any of them have their text. Returns, for each profile, an array of
 * uint32_t with the page's node for each stack that a sample uses.
 */
GPtrArray *pp_page_add_stacks(struct pp_page *page, const struct pp_profile *profiles, size_t count,
			      bool quotes_source);

#endif
