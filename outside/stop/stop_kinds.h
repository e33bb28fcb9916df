/* Two of the stops of a tracee, as waitid's si_status gives them. */
#ifndef PP_OUTSIDE_STOP_STOP_KINDS_H
#define PP_OUTSIDE_STOP_STOP_KINDS_H

#include <signal.h>
#include <sys/ptrace.h>

enum { PP_SYSCALL_STOP = SIGTRAP | 0x80, PP_INTERRUPT_STOP = SIGTRAP | PTRACE_EVENT_STOP << 8 };

#endif
