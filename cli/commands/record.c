/* `preprof record`: profile a program or running processes, and say what was written. */
#include "cli/attach/record_program.h"
#include "cli/attach/record_running.h"
#include "cli/commands/commands.h"

static int run_record(G_GNUC_UNUSED int argc, char **argv)
{
	g_auto(pp_record_request) request = { 0 };

	if (!pp_record_options_apply(&pp_command_record, argv, &request))
		return PP_EXIT_USAGE;
	return request.program ? pp_record_program(&request) : pp_record_running(&request);
}

const struct pp_command pp_command_record = {
	.name = "record",
	.arguments = "[--] PROGRAM [ARGUMENT...] | -p PID",
	.summary = "profile a program or a running process, with all of its children",
	.examples = "  preprof record -- ./app --its-option\n"
		    "  preprof record -o build-profile -- make -j8\n"
		    "  preprof record --mode wall -F 99 -- ./server\n"
		    "  preprof record -p 4242 -d 30s\n",
	.run = run_record,
};
