/* The types and constants of arch.h on arm64. */
#ifndef PP_OUTSIDE_ARCH_AARCH64_TYPES_H
#define PP_OUTSIDE_ARCH_AARCH64_TYPES_H

#include <sys/types.h>
#include <sys/user.h>

#include "unwind/arch.h"

struct pp_tracee {
	pid_t tid;
	bool is_native;
	struct user_regs_struct user;
	enum {
		PP_CALL_NONE,
		PP_CALL_KNOWN,	  /* to the kernel, at a syscall stop or an exec */
		PP_CALL_RETURNED, /* pc follows an svc */
		PP_CALL_REWOUND,  /* pc is at one */
	} call;
	uint64_t first_argument; /* which the result has replaced in x0 */
};

enum { PP_STUB_CODE_SIZE = 56, PP_STUB_DATA_SIZE = 72 };

/* What the stub finds on the stack. */
struct pp_stub_frame {
	uint64_t number, first_argument, count, pc;
	uint64_t x1_to_x5[5], x8;
	uint8_t data[PP_STUB_DATA_SIZE]; /* for the call's arguments to point at */
};

/* x0 to x30, sp and pc. */
#define PP_PERF_REGS_MASK UINT64_C(0x1ffffffff)

/* The DWARF number of each, in that order. */
static const uint8_t pp_perf_regs[] = {
	0,  1,	2,  3,	4,  5,	6,  7,	8,  9,	10, 11, 12, 13, 14,	   15,	      16,
	17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, PP_REG_SP, PP_REG_PC,
};

#define PP_OLD_WAITS
#define PP_OLD_FRAGILE_CALLS

#endif
