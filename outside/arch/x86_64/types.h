/* The types and constants of arch.h on x86-64. */
#ifndef PP_OUTSIDE_ARCH_X86_64_TYPES_H
#define PP_OUTSIDE_ARCH_X86_64_TYPES_H

#include <sys/types.h>
#include <sys/user.h>

#include "format/wall/blocked_call.h"

struct pp_tracee {
	pid_t tid;
	struct user_regs_struct user;
};

enum { PP_STUB_CODE_SIZE = 32, PP_STUB_DATA_SIZE = 72 };

/* What the stub finds on the stack. */
struct pp_stub_frame {
	uint64_t number, count, arguments[PP_SYSCALL_ARGUMENTS], pc, sp;
	uint8_t data[PP_STUB_DATA_SIZE]; /* for the call's arguments to point at */
};

/* ax, bx, cx, dx, si, di, bp, sp and ip; then r8 to r15. */
#define PP_PERF_REGS_MASK UINT64_C(0xff01ff)

/* The DWARF number of each, in that order. */
static const uint8_t pp_perf_regs[] = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15 };

#define PP_OLD_WAITS SYS_poll, SYS_select, SYS_epoll_wait, SYS_vfork
#define PP_OLD_FRAGILE_CALLS SYS_epoll_wait

#endif
