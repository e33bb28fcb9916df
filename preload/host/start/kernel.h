/* What the kernel does with CPU timers. Context: the constructor. */
#ifndef PP_PRELOAD_HOST_START_KERNEL_H
#define PP_PRELOAD_HOST_START_KERNEL_H

#include <stdbool.h>

/*
 * Whether it is known to have CONFIG_POSIX_CPU_TIMERS_TASK_WORK, with which a timer fires only on
 * the way back to user code. Without that it fires in the tick's interrupt, and so may end a system
 * call early.
 */
bool pp_kernel_defers_timers(void);

/*
 * Whether some CPUs are nohz_full. On those, user time is added up as a system call begins, so a
 * timer on user time fires at a tick in the kernel too.
 */
bool pp_kernel_has_tickless_cpus(void);

#endif
