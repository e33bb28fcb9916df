/* The registers of a thread in a ptrace stop, and what they say about its system call. */
#ifndef PP_OUTSIDE_STOP_X86_64_TRACEE_H
#define PP_OUTSIDE_STOP_X86_64_TRACEE_H

#include <sys/types.h>
#include <sys/user.h>

#include "unwind/arch.h"

struct pp_tracee {
	pid_t tid;
	struct user_regs_struct user;
};

enum { PP_SYSCALL_ARGUMENTS = 6 };

struct pp_tracee_call {
	int64_t number;
	uint64_t arguments[PP_SYSCALL_ARGUMENTS];
	int64_t result; /* or an errno, negated */
};

/* Both fail if the thread has been killed. */
bool pp_tracee_load(struct pp_tracee *tracee, pid_t tid);
bool pp_tracee_store(const struct pp_tracee *tracee);

/* False for a 32-bit program. */
bool pp_tracee_is_native(const struct pp_tracee *tracee);

void pp_tracee_regs(const struct pp_tracee *tracee, struct pp_regs *regs_ret);
uint64_t pp_tracee_thread_pointer(const struct pp_tracee *tracee);

/* The number of the call by which it entered the kernel, or -1. */
int64_t pp_tracee_syscall_number(const struct pp_tracee *tracee);

/*
 * The 64-bit call whose result the program is about to see. False if there is none, as when the
 * kernel has already set up a signal handler or the call's restart.
 */
bool pp_tracee_returning_call(const struct pp_tracee *tracee, struct pp_tracee_call *call_ret);

/* Whether a 32-bit call other than close is about to fail with EINTR. */
bool pp_tracee_compat_call_was_interrupted(const struct pp_tracee *tracee);

void pp_tracee_set_result(struct pp_tracee *tracee, int64_t result);

/* Whether it entered the kernel by a fault, as opposed to a call or an interrupt. */
bool pp_tracee_has_faulted(const struct pp_tracee *tracee);

#endif
