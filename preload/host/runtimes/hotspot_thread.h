/* The whole names of Java's threads, of which HotSpot gives the kernel 15 bytes. */
#ifndef PP_PRELOAD_HOST_RUNTIMES_HOTSPOT_THREAD_H
#define PP_PRELOAD_HOST_RUNTIMES_HOTSPOT_THREAD_H

#include "preload/host/runtimes/jvmti.h"

/* The callback for a thread's start and for its end, which both come on the thread itself. */
void pp_hotspot_thread_name(pp_jvmti *env, void *jni, void *thread);

#endif
