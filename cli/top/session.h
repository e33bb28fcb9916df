/* A run of `preprof top`: its refreshes, keys and signals, from the start to the end. */
#ifndef PP_CLI_TOP_SESSION_H
#define PP_CLI_TOP_SESSION_H

#include "analyze/model/load_options.h"
#include "cli/top/subject.h"
#include "output/views/top_view.h"

struct pp_top_options {
	struct pp_subject_options subject; /* without `folder` and `has_screen` */
	const struct pp_load_options *load;
	uint64_t window_ns, interval_ns;
	uint64_t refreshes; /* after how many it quits; or 0 */
	enum pp_top_order order;
};

/* Returns the exit status, or dies of the signal that ended the program or top. */
int pp_top_run(const struct pp_top_options *options);

#endif
