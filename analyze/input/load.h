/* From paths to a profile: read, then run the passes that name, classify, hide and filter. */
#ifndef PP_ANALYZE_INPUT_LOAD_H
#define PP_ANALYZE_INPUT_LOAD_H

#include "analyze/model/profile.h"

/* As the user typed them; NULL where not given. Any one value of a list is enough to match. */
struct pp_filters {
	char **pids, **commands, **threads, **states, **focus, **ignore;
	char *from, *to;
	char *group_by;
};

/* Told now and then how far a step of the work has come. */
typedef void pp_progress(const char *step, uint64_t done, uint64_t total);

/* All zeros is the default. */
struct pp_load_options {
	struct pp_filters filters;
	gboolean all_runs, show_hidden, physical;
	char **symbol_folders;
	char *sysroot;
	char **trap_functions;

	/* Frames get no address, file or line. Far fewer stacks then differ, which saves time. */
	bool functions_only;
	bool frees_raw;	       /* the recording loses its samples and stacks once they are named */
	bool events_only;      /* the profile gets processes and threads, but no samples */
	pp_progress *progress; /* or NULL */
};

/* Read and merge `inputs`, a NULL-terminated list; none means the default output folder. */
struct pp_recording *pp_recording_load(const char *const *inputs,
				       const struct pp_load_options *options, GError **error);

/*
 * Run the passes. It takes over `recording`, which is finished, even when it fails.
 * A filter that cannot be understood is an error in the domain G_OPTION_ERROR.
 */
struct pp_profile *pp_profile_build(struct pp_recording *recording,
				    const struct pp_load_options *options, GError **error);

#endif
