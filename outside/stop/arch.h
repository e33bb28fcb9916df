/* The CPU. A second one gets a folder like x86_64/ and a branch below. */
#ifndef PP_OUTSIDE_STOP_ARCH_H
#define PP_OUTSIDE_STOP_ARCH_H

#if defined(__x86_64__)
#include "outside/stop/x86_64/stub.h"
#include "outside/stop/x86_64/tracee.h"
#else
#error "Stopping a thread is not written for this CPU."
#endif

#endif
