/* The heap and the resident memory on a page. output/page/heap.js is the other end. */
#ifndef PP_OUTPUT_HTML_PAGE_HEAP_H
#define PP_OUTPUT_HTML_PAGE_HEAP_H

#include "analyze/model/profile.h"
#include "output/html/page.h"

/*
 * `heap` is a profile of the heap that was built with `all_measures`. This gives a new array with a
 * sample for each of its sites, which weighs as much as the site does in all measures together.
 */
GArray *pp_page_heap_samples(const struct pp_profile *heap);

/* `nodes` has the page's number for each stack, and `threads` for each thread, or PP_NONE. */
void pp_page_add_heap(struct pp_page *page, const struct pp_profile *heap, const uint32_t *nodes,
		      const uint32_t *threads);

/* For a profile of any measure. */
void pp_page_add_resident(struct pp_page *page, const struct pp_profile *profile);

#endif
