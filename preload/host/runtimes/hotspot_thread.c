#include "preload/host/runtimes/hotspot_thread.h"

#include "preload/host/libc/own_allocations.h"
#include "preload/signal_safe/state/thread_name.h"

void pp_hotspot_thread_name(pp_jvmti *env, void *jni, void *thread)
{
	PP_OWN_ALLOCATIONS;
	struct pp_jvmti_thread info;

	(void)jni;
	if (pp_jvmti_thread_info(env, thread, &info) != 0)
		return;
	pp_thread_name_set_whole(pp_self, info.name ?: "");
	pp_jvmti_free(env, info.name);
}
