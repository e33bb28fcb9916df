/* The options of `preprof record` and preprof-run that stand for the library's variables. */
#ifndef PP_CLI_ENVIRONMENT_OPTIONS_H
#define PP_CLI_ENVIRONMENT_OPTIONS_H

/* The same exit statuses as env(1) and timeout(1) have. */
enum { PP_EXIT_CANNOT_START = 125, PP_EXIT_CANNOT_RUN, PP_EXIT_NOT_FOUND };

/* One row of options.def. */
struct pp_recording_option {
	const char *variable, *name;
	char letter;
	const char *value; /* its name in the help; NULL for a switch */
	const char *help;
};

/*
 * What the option's variable is to be, for free(): `value`, or for a folder its whole path, since
 * the program may change its directory before it starts a child. If the value is bad, returns NULL,
 * and `*expected_ret` completes "it must be ...".
 */
char *pp_recording_option_value(const struct pp_recording_option *option, const char *value,
				const char **expected_ret);

#endif
