/* What every command of `preprof` shares: its description, option parsing and error messages. */
#ifndef PP_CLI_BASE_COMMAND_H
#define PP_CLI_BASE_COMMAND_H

#include <glib.h>
#include <stdbool.h>

enum { PP_EXIT_OK, PP_EXIT_FAILED, PP_EXIT_USAGE };

struct pp_command {
	const char *name;
	const char *arguments; /* "[INPUT...]" */
	const char *summary;   /* one line, with no full stop */
	const char *examples;  /* indented lines, for the end of --help */

	/* argv[0] is the command's name. Returns the exit status. */
	int (*run)(int argc, char **argv);
};

/* A parser with the command's help and its own options, which may be NULL. */
GOptionContext *pp_command_options(const struct pp_command *command, const GOptionEntry *entries);

/*
 * Take the options, and a "--", out of the arguments; argv[0] stays and the list ends with NULL.
 * Exits after --help. On a bad option, says so and returns false.
 */
bool pp_command_parse(GOptionContext *context, int *argc, char ***argv);

/* A percentage as people write it: "5", "2.5%", "2,5 %". Not negative. `text` is written to. */
bool pp_parse_percent(char *text, double *percent);

/* One line on stderr, after "preprof: ". Control characters in it are made harmless. */
void pp_say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Say what is wrong with the command line, and point to --help. Returns PP_EXIT_USAGE. */
int pp_fail_usage(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Say `error`. Returns PP_EXIT_USAGE if its domain is G_OPTION_ERROR, else PP_EXIT_FAILED. */
int pp_fail(const GError *error);

#endif
