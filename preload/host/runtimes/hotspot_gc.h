/* HotSpot's collections. Context: the program's threads. */
#ifndef PP_PRELOAD_HOST_RUNTIMES_HOTSPOT_GC_H
#define PP_PRELOAD_HOST_RUNTIMES_HOTSPOT_GC_H

#include "preload/host/runtimes/jvmti.h"

/*
 * The callbacks for GarbageCollectionStart and GarbageCollectionFinish. Despite those names they
 * bracket a pause. They come on the VM thread, while the world is stopped.
 */
void pp_hotspot_pause_start(pp_jvmti *env);
void pp_hotspot_pause_finish(pp_jvmti *env);

/* Enable the two events, if the settings ask for collections. `env` must have the callbacks. */
void pp_hotspot_gc_listen(pp_jvmti *env);

#endif
