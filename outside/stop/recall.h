/*
 * Mending a call that the kernel has forgotten before the stop; see pp_tracee_call_is_forgotten.
 * It takes up to two steps, in which the thread stays our tracee and never sleeps:
 *
 * 1. A thread that has just returned from a signal handler looks as if the stop had ended its
 *    call. The handler's frame tells them apart. That may lie on the alternate signal stack, so the
 *    thread is made to ask sigaltstack where that is.
 * 2. A wait that must start over is made again and interrupted at once. At its syscall-exit-stop
 *    the kernel knows the call, and can be told to restart it.
 */
#ifndef PP_OUTSIDE_STOP_RECALL_H
#define PP_OUTSIDE_STOP_RECALL_H

#include "outside/arch/arch.h"

enum pp_recall_state {
	PP_RECALL_GOES_ON, /* the thread has been resumed */
	PP_RECALL_DONE,	   /* its call can be mended and completed like any other */
	PP_RECALL_OVER,	   /* its call is to be left alone */
};

/* NULL if the stopped thread needs none. g_free releases it. */
struct pp_recall *pp_recall_new(const struct pp_tracee *tracee);

/*
 * Act on each of the thread's stops from that one on, as pp_completion_step does. `*tracee_ret` is
 * set for PP_RECALL_DONE.
 */
enum pp_recall_state pp_recall_step(struct pp_recall *recall, int stop, bool is_leaving, int signal,
				    struct pp_tracee *tracee_ret);

#endif
