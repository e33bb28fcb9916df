/*
 * The options of `preprof record`: those that it shares with preprof-run, and those that say what
 * is to be recorded.
 */
#ifndef PP_CLI_LAUNCH_RECORD_OPTIONS_H
#define PP_CLI_LAUNCH_RECORD_OPTIONS_H

#include "cli/base/command.h"
#include "format/settings/settings.h"

typedef struct pp_record_request {
	char **program;	      /* with its arguments: the rest of argv; NULL with -p */
	char **pid_lists;     /* what each -p was given; or NULL */
	uint64_t duration_ns; /* or 0 */
	bool is_outside;
	bool is_transient; /* no binary is kept, and no summary given */

	struct pp_settings settings; /* from the variables and the options */
	bool has_bad_variable;	     /* which the library will complain of */
	GHashTable *values;	     /* private: what the settings borrow */
} pp_record_request;

void pp_record_request_clear(struct pp_record_request *request);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(pp_record_request, pp_record_request_clear)

/*
 * Check the options and, if the library is to be preloaded, set their variables. False after
 * saying what is wrong. Exits after --help.
 */
bool pp_record_options_apply(const struct pp_command *command, char **argv,
			     struct pp_record_request *request_ret);

#endif
