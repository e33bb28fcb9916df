#include "preload/host/threads/names.h"

#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/thread_name.h"

/* The kernel demands no NUL, so whatever does not soon end as plain text is taken to lack one. */
void pp_names_keep_whole(const char *given)
{
	if (!pp_is_own_process())
		return;
	for (const char *at = given; at < given + PP_WHOLE_NAME_SIZE; at++) {
		if ((uintptr_t)at % PP_LEAST_PAGE_BYTES == 0 && !pp_is_readable((uintptr_t)at))
			break;
		if (!*at) {
			pp_thread_name_set_whole(pp_self, given);
			return;
		}
		if ((unsigned char)*at < ' ')
			break;
	}
	pp_thread_name_set_whole(pp_self, "");
}
