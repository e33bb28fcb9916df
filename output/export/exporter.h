/* A format of `preprof export`. Each is in a file of its own name. */
#ifndef PP_OUTPUT_EXPORT_EXPORTER_H
#define PP_OUTPUT_EXPORT_EXPORTER_H

#include <stdio.h>

#include "analyze/model/profile.h"

struct pp_exporter {
	const char *name;
	const char *extensions[4]; /* such as ".pb.gz": the longest that ends -o picks the format */
	const char *default_path;  /* without -o; NULL for stdout */
	bool is_binary;		   /* never written to a terminal */
	bool functions_only;	   /* it needs no address, file or line, and no raw sample */
	enum { PP_ONE_MEASURE, PP_ALL_OF_HEAP, PP_ALL_MEASURES } holds; /* with the chosen one */
	const GOptionEntry *options; /* of its own, for `preprof export`; or NULL */

	/*
	 * One of these is set. What they write gets its real name only if they succeed, and the
	 * caller checks `out` for errors. `folder` is empty, and its files will be moved to
	 * `final_folder`, an absolute path. Unnamed samples are in profile->recording.
	 */
	bool (*write)(const struct pp_profile *profile, FILE *out, GError **error);
	bool (*write_folder)(const struct pp_profile *profile, const char *folder,
			     const char *final_folder, GError **error);
};

#define PP_EXPORTER(name) extern const struct pp_exporter pp_exporter_##name;
#include "output/export/exporters.def"
#undef PP_EXPORTER

#endif
