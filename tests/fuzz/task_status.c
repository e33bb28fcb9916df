/* Any bytes as a thread's status file, which need not be the kernel's inside a chroot. */
#include <glib.h>

#include "preload/signal_safe/pure/task_status.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup(size > 0 ? (const char *)data : "", size);
	struct pp_task_status status;
	uint32_t groups[8];

	if (pp_task_status_parse(text, &status))
		pp_task_status_groups(&status, groups, G_N_ELEMENTS(groups));
	return 0;
}
