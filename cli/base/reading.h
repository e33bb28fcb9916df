/*
 * What the commands that read recordings share: INPUT, the filters, progress and warnings.
 *
 *	g_auto(pp_load_options) options = { 0 };
 *
 *	if (!pp_reading_parse(&pp_command_NAME, entries, &options, &argc, &argv))
 *		return PP_EXIT_USAGE;
 *	g_autoptr(pp_profile) profile = pp_reading_load(argv + 1, &options, &error);
 *
 *	if (!profile)
 *		return pp_fail(error);
 */
#ifndef PP_CLI_BASE_READING_H
#define PP_CLI_BASE_READING_H

#include "analyze/model/load_options.h"
#include "analyze/model/profile.h"
#include "cli/base/command.h"

/* Say what is wrong with them, before a long recording is read. The parsers below call it. */
bool pp_reading_check_options(const struct pp_load_options *options);

/* pp_command_parse, for the command's own `entries` and the shared options. */
bool pp_reading_parse(const struct pp_command *command, const GOptionEntry *entries,
		      struct pp_load_options *options, int *argc, char ***argv);

/* The same with --measure, for a command that can show any. */
bool pp_reading_parse_measured(const struct pp_command *command, const GOptionEntry *entries,
			       struct pp_load_options *options, int *argc, char ***argv);

/* The same without the filters, for a command that takes a recording whole. */
bool pp_reading_parse_unfiltered(const struct pp_command *command, const GOptionEntry *entries,
				 struct pp_load_options *options, int *argc, char ***argv);

/* Add the options that choose a stack's frames, for a command that reads no INPUT. */
void pp_reading_add_frame_options(GOptionContext *context, struct pp_load_options *options);

/* Begin a line of progress on stderr, and wipe it. NULL if that is no terminal. */
pp_progress *pp_reading_progress(void);
void pp_reading_end_progress(void);

/* Free the strings that parsing put there. */
void pp_reading_clear(struct pp_load_options *options);
typedef struct pp_load_options pp_load_options;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(pp_load_options, pp_reading_clear)

/* Load `inputs`, with progress on a terminal and the recording's warnings on stderr. */
struct pp_profile *pp_reading_load(char *const *inputs, const struct pp_load_options *options,
				   GError **error);

/* Likewise, pp_profile_derive. */
struct pp_profile *pp_reading_derive(const struct pp_profile *first,
				     const struct pp_load_options *options, GError **error);

/* Likewise, add to `profiles` one for each of an archive's `newest` runs, oldest first. */
bool pp_reading_load_archive(const char *path, size_t newest, const struct pp_load_options *options,
			     GPtrArray *profiles, GError **error);

/* False, after saying so, if writing `path` would destroy one of `inputs` or a file of theirs. */
bool pp_reading_check_output(const struct pp_profile *profile, char *const *inputs,
			     const char *path);

/* Say that the profile has no `events`, such as "collections", and the likely cause. */
void pp_reading_say_no_events(const struct pp_profile *profile, const char *events);

#endif
