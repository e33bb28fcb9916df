/* The hot source lines among their neighbours, for output/page/source.js. */
#ifndef PP_OUTPUT_HTML_PAGE_SOURCE_H
#define PP_OUTPUT_HTML_PAGE_SOURCE_H

#include "output/html/page.h"
#include "output/source/source_files.h"

typedef struct pp_page_sources pp_page_sources;

struct pp_page_sources *pp_page_sources_create(struct pp_page *page);
void pp_page_sources_destroy(struct pp_page_sources *sources);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_page_sources, pp_page_sources_destroy)

/*
 * Quote the profile's hot lines. Returns for each frame the number of its file on the page, from 1
 * on, or 0 if its function has no hot line there. Free with g_free.
 */
uint32_t *pp_page_sources_add(struct pp_page_sources *sources, const struct pp_profile *profile,
			      const struct pp_source_options *options);

/* Say in the page's health what it quotes. */
void pp_page_sources_finish(struct pp_page_sources *sources);

#endif
