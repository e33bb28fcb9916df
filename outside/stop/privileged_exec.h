/*
 * The kernel withholds the rights of a setuid, setgid or file-capability program from a thread that
 * has an unprivileged tracer as it calls execve. That can fall between a seize and its stop.
 */
#ifndef PP_OUTSIDE_STOP_PRIVILEGED_EXEC_H
#define PP_OUTSIDE_STOP_PRIVILEGED_EXEC_H

#include "outside/arch/arch.h"

/*
 * At PTRACE_EVENT_EXEC. If the new program is such a one, make it call execve once more before its
 * first instruction, with the same arguments. The caller must then detach.
 */
void pp_privileged_exec_redo(const struct pp_tracee *tracee);

#endif
