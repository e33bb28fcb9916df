#include "preload/host/runtimes/hotspot_gc.h"

#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/sys.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"

static uint64_t pause_start_ns;

void pp_hotspot_pause_start(pp_jvmti *env)
{
	(void)env;
	pause_start_ns = pp_now_ns();
}

void pp_hotspot_pause_finish(pp_jvmti *env)
{
	(void)env;
	if (pp_is_active())
		pp_queue_put(&(struct pp_record){
			.type = PP_RECORD_COLLECTION,
			.collection = { .runtime = PP_RUNTIME_HOTSPOT,
					.start_ns = pause_start_ns,
					.tid = pp_sys(gettid),
					.type = PP_COLLECTION_BLOCKING },
		});
}

void pp_hotspot_gc_listen(pp_jvmti *env)
{
	if (!(pp_process.settings.events & PP_EVENTS_COLLECTIONS) ||
	    !pp_jvmti_ask_for(env, PP_JVMTI_CAN_SEE_COLLECTIONS))
		return;
	pp_jvmti_enable(env, PP_JVMTI_COLLECTION_START);
	pp_jvmti_enable(env, PP_JVMTI_COLLECTION_FINISH);
}
