/*
 * The source files that frames name, for quoting. A file is quoted only if nothing speaks against
 * its being the one that the code was made from, and with a note unless that is verified. Since a
 * recording can name any file, only those are read that are named like source, and that
 * source_access.h allows.
 */
#ifndef PP_OUTPUT_SOURCE_SOURCE_FILES_H
#define PP_OUTPUT_SOURCE_SOURCE_FILES_H

#include "analyze/model/profile.h"

/* As the user gave them. All zeros is the default. */
struct pp_source_options {
	char **folders;	     /* each is DIR or OLD=DIR; or NULL */
	gboolean is_trusted; /* a file is quoted even if it seems to have changed */
};

/* The two GOptionEntry that fill a struct pp_source_options. */
// clang-format off
#define PP_SOURCE_OPTION_ENTRIES(options)                                                          \
	{ "source", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(options)->folders,                        \
	  "Look for source files here; OLD=DIR if they were in OLD", "DIR" },                      \
	{ "trust-source", 0, 0, G_OPTION_ARG_NONE, &(options)->is_trusted,                         \
	  "Quote source files even if they seem to have changed", NULL }
// clang-format on

/* An error in the domain G_OPTION_ERROR if one of the folders is none. */
bool pp_source_options_check(const struct pp_source_options *options, GError **error);

enum pp_source_state {
	PP_SOURCE_VERIFIED,   /* by a checksum; or it is a script, untouched since before it ran */
	PP_SOURCE_UNVERIFIED, /* nothing speaks against it */

	/* These are quoted only with `is_trusted`. */
	PP_SOURCE_NEWER,	  /* than its binary, or else than the program's start */
	PP_SOURCE_MISFIT,	  /* its code is not where the binary or the runtime has it */
	PP_SOURCE_OTHER_CHECKSUM, /* than the binary has for it */

	/* These never are. */
	PP_SOURCE_TOO_SHORT, /* it lacks a line that the code names */
	PP_SOURCE_MISSING,
	PP_SOURCE_REFUSED, /* by its name, its size or somebody's rights */
};

struct pp_source_file {
	const char *path; /* where it was found, or else as it is named */
	enum pp_source_state state;
	uint32_t misfit_line;
	const GPtrArray *lines; /* without their ends, and cut at 1,000 bytes; NULL unless quoted */
	unsigned tab_width;
};

typedef struct pp_source_files pp_source_files;

/* Both arguments must outlive it. */
struct pp_source_files *pp_source_files_create(const struct pp_profile *profile,
					       const struct pp_source_options *options);
void pp_source_files_destroy(struct pp_source_files *sources);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_source_files, pp_source_files_destroy)

/*
 * The file of one of the profile's frames, which must have a line. Frames of one module with one
 * file give the same pointer, which lives as long as `sources`.
 */
const struct pp_source_file *pp_source_file_of(struct pp_source_files *sources,
					       const struct pp_frame *frame);

/* A line, counted from 1; NULL if the file is not quoted or has no such line. */
const char *pp_source_line(const struct pp_source_file *file, uint32_t line);

/* The same with spaces for its tabs, and safe to show; or "". Free with g_free. */
char *pp_source_line_shown(const struct pp_source_file *file, uint32_t line);

/* A sentence on why it is not quoted or is in doubt, and what to do; or NULL. Free with g_free. */
char *pp_source_problem(const struct pp_source_file *file);

#endif
