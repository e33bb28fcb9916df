/*
 * Turning on the jitdump of a running .NET, through its diagnostic socket, and turning it off
 * again. A guardian (analyze/base/guardian.h) does the talking. So a runtime that does not answer
 * holds nobody up, and the dump is turned off and its file removed even if this process is killed.
 */
#ifndef PP_OUTSIDE_RUNTIMES_DOTNET_SWITCH_H
#define PP_OUTSIDE_RUNTIMES_DOTNET_SWITCH_H

#include "analyze/base/guardian.h"
#include "outside/runtimes/process_view.h"

enum pp_dotnet_answer {
	PP_DOTNET_SILENT, /* so far */
	PP_DOTNET_LISTED, /* the dump is on, and has all the code that there is */
	PP_DOTNET_UNREACHABLE,
	PP_DOTNET_TOO_OLD,
	PP_DOTNET_UNSAFE, /* a version that the dump can deadlock */
	PP_DOTNET_REFUSED,
};

/*
 * Start the guardian, which asks at once. The runtime is expected to write `dump_name` in the
 * folder `dump_folder`, where there must be no such file. False if there is no socket's folder or
 * no guardian. pp_guardian_finish turns the dump off.
 */
bool pp_dotnet_switch_on(struct pp_guardian *guardian, const struct pp_process_view *view,
			 int dump_folder, const char *dump_name);

/* After PP_DOTNET_LISTED: ask again, since the runtime has closed the file. */
void pp_dotnet_switch_repeat(const struct pp_guardian *guardian);

/* The answer to the latest request, which is given once. Waits up to `timeout_ms` for it. */
enum pp_dotnet_answer pp_dotnet_switch_answer(const struct pp_guardian *guardian, int timeout_ms);

#endif
