/* What runtimes did, for the page: the Collection and Compilation of output/page/model.js. */
#ifndef PP_OUTPUT_HTML_PAGE_EVENTS_H
#define PP_OUTPUT_HTML_PAGE_EVENTS_H

#include "analyze/model/profile.h"
#include "output/html/page.h"

void pp_page_add_events(struct pp_page *page, const struct pp_profile *profile);

/* A time of day on the page's clock, which starts with the recording. */
static inline json_int_t pp_page_time(const struct pp_profile *profile, uint64_t time_ns)
{
	return time_ns > profile->origin_ns ? time_ns - profile->origin_ns : 0;
}

#endif
