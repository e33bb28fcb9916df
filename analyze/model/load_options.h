/*
 * What a command asks of the loader (analyze/input/load.h) and of the passes
 * (analyze/passes/pipeline.h).
 */
#ifndef PP_ANALYZE_MODEL_LOAD_OPTIONS_H
#define PP_ANALYZE_MODEL_LOAD_OPTIONS_H

#include <stdbool.h>

#include "analyze/base/common.h"
#include "analyze/model/measure.h"

/* As the user typed them; NULL where not given. Any one value of a list is enough to match. */
struct pp_filters {
	char **pids, **commands, **threads, **states, **focus, **ignore;
	char *from, *to;
	char *group_by;

	/* These leave frames out, and no sample. */
	char **only_modules, **hide;
	gboolean only_managed, no_inline;
};

static inline bool pp_filters_leave_frames_out(const struct pp_filters *filters)
{
	return filters->only_modules || filters->hide || filters->only_managed ||
	       filters->no_inline;
}

/* All zeros is the default. */
struct pp_load_options {
	const struct pp_measure *measure; /* NULL for the loaded samples as they are */
	struct pp_filters filters;
	gboolean all_runs, show_hidden, physical;
	char **symbol_folders;
	char *sysroot;
	struct pp_symbol_cache *symbol_cache; /* borrowed; or NULL to read all symbols anew */
	char **trap_functions;

	/* Frames get no address, file or line. Far fewer stacks then differ, which saves time. */
	bool functions_only;
	bool frees_raw;	     /* the recording loses its samples and stacks once they are named */
	bool events_only;    /* the profile gets processes and threads, but no samples */
	bool all_measures;   /* keep what other measures need; with `frees_raw`, only the heap's */
	bool ends_at_askers; /* a stack of the heap ends where the program asked for the block */
	bool wants_locks; /* find what holders were doing, for the waits that the filters choose */
	pp_progress *progress; /* or NULL */
};

static inline bool pp_options_weigh_heap(const struct pp_load_options *options)
{
	return options->measure && options->measure->is_of_heap;
}

#endif
