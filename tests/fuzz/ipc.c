/* The input is what a peer sends on a diagnostics socket, as a request or as a reply. */
#include <stdlib.h>

#include "format/control/ipc.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pp_ipc_wide_provider provider;
	struct pp_ipc_message message;
	struct pp_ipc_collect collect;
	struct pp_ipc_status status;
	struct pp_cursor providers;
	uint64_t session;
	char text[32];

	if (pp_ipc_next_message((struct pp_bytes){ data, size }, &message) != PP_IPC_GOT_MESSAGE)
		return 0;
	pp_ipc_get_error(&message);
	pp_ipc_get_session(&message, &session);
	pp_ipc_get_status(&message, &status);
	pp_ipc_get_runtime_version(&message, text, sizeof(text));
	if (!pp_ipc_get_collect(&message, &collect, &providers))
		return 0;
	while (providers.left > 0) {
		if (!pp_ipc_next_provider(&providers, &provider))
			abort();
		pp_ipc_narrow(provider.name, text, sizeof(text));
		pp_ipc_narrow(provider.arguments, text, sizeof(text));
	}
	return 0;
}
