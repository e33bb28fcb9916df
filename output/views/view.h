/* A view of `preprof report`. Each is in a file named view_*.c. */
#ifndef PP_OUTPUT_VIEWS_VIEW_H
#define PP_OUTPUT_VIEWS_VIEW_H

#include "analyze/stats/health.h"
#include "output/base/json.h"
#include "output/base/table.h"

struct pp_view_request {
	const struct pp_profile *profile;
	const struct pp_health *health;
	const char *function; /* of --callers */
	size_t limit;	      /* the most rows of a table; SIZE_MAX for all */
	double min_percent;   /* lighter branches of a tree are left out */
	bool by_total;	      /* order by total weight, not by self weight */
};

struct pp_report_view {
	bool needs_lines;
	bool is_list; /* its light rows matter too, so a file or a pipe gets them all */

	/* Optional: whether the request can be met. It is asked before anything is printed. */
	bool (*check)(const struct pp_view_request *request, GError **error);
	void (*print)(const struct pp_view_request *request, const struct pp_terminal *terminal);
	void (*add_json)(const struct pp_view_request *request, json_t *report);
};

#define PP_VIEW(name) extern const struct pp_report_view pp_view_##name;
#include "output/views/views.def"
#undef PP_VIEW

#endif
