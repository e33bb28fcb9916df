#include "preload/signal_safe/state/thread_name.h"

#include <string.h>

#include "format/text.h"

enum { KERNELS_LENGTH = PP_THREAD_NAME_SIZE - 1 };

void pp_thread_name_set_whole(struct pp_thread *thread, const char *name)
{
	if (!thread || strcmp(thread->whole_name, name) == 0)
		return;
	pp_format(thread->whole_name, sizeof(thread->whole_name), "%s", name);
	thread->whole_name_changes++;
}

/* It is the start of the name; or, from newer JVMs, the start, two dots and the end. */
static bool is_short_for(const char *kernels, const char *whole)
{
	size_t length = strlen(whole);

	if (strlen(kernels) != KERNELS_LENGTH || length <= KERNELS_LENGTH)
		return false;
	const char *end = pp_find_after(kernels, "..");

	return pp_after(whole, kernels) || (end && memcmp(kernels, whole, end - 2 - kernels) == 0 &&
					    strcmp(end, whole + length - strlen(end)) == 0);
}

const char *pp_thread_name_complete(const struct pp_thread *thread, const char *kernels)
{
	return is_short_for(kernels, thread->whole_name) ? thread->whole_name : kernels;
}
