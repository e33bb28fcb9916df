/* Any text as the name of a run, a piece or a user's folder, and as a path. Nothing is made. */
#include <glib.h>
#include <stdlib.h>
#include <unistd.h>

#include "analyze/base/file_calls.h"
#include "format/files/run_names.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *name = g_strndup((const char *)data ?: "", size);
	uint32_t user = pp_user_folder_parse_name(name);
	struct pp_piece_id piece;
	struct pp_path_end end;

	if (pp_is_run_name(name) + pp_piece_parse_name(name, &piece) + (user != 0) > 1)
		abort();
	long folder = pp_path_open_parent(&pp_tool_file_calls, name, &end);

	if (folder >= 0 && (close((int)folder) != 0 || !end.name[0] || strchr(end.name, '/')))
		abort();
	return 0;
}
