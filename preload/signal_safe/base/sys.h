/*
 * The kernel, reached without libc: no errno, no cancellation, nothing that a host can interpose.
 * Failure is a negative errno. Context: async-signal-safe, and safe in a vfork child.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_BASE_SYS_H
#define PP_PRELOAD_SIGNAL_SAFE_BASE_SYS_H

#include "format/newer_linux.h"
#include "preload/signal_safe/base/seccomp_gate.h"

enum pp_syscall_class { PP_SYSCALL_SIGNAL_SAFE, PP_SYSCALL_BLOCKING };

enum pp_syscall {
#define PP_SYSCALL(name, class) PP_CALL_##name = SYS_##name,
#include "preload/signal_safe/base/syscalls.def"
#undef PP_SYSCALL
};

enum {
#define PP_SYSCALL(name, class) PP_CLASS_OF_##name = PP_SYSCALL_##class,
#include "preload/signal_safe/base/syscalls.def"
#undef PP_SYSCALL
};

/* Which calls the including file may make. preload/blocking/sys.h widens it. */
#define PP_SYSCALL_IS_ALLOWED(class) ((int)(class) == PP_SYSCALL_SIGNAL_SAFE)

/* The number of a call of syscalls.def. Any other, or one that is not allowed, does not compile. */
#define PP_CALL(name) PP_CALL_(PP_CALL_##name, PP_CLASS_OF_##name)
#define PP_CALL_(number, class)                                                                    \
	((void)sizeof(struct {                                                                     \
		 _Static_assert(PP_SYSCALL_IS_ALLOWED(class), "not a signal-safe system call");    \
		 int unused;                                                                       \
	 }),                                                                                       \
	 number)

/*
 * pp_sys(close, fd) makes that call. One that the host's seccomp filter would kill or trap for is
 * not made, and fails with -EPERM.
 */
#define pp_sys(...) PP_SYS_(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define PP_SYS_(name, a, b, c, d, e, f, ...)                                                       \
	pp_sys_call(PP_CALL(name), (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
/* Whether pp_sys would make that call. For one that has to be made in assembly. */
#define pp_sys_may(...) PP_SYS_MAY_(__VA_ARGS__, 0, 0, 0, 0, 0)
#define PP_SYS_MAY_(name, a, b, c, d, ...)                                                         \
	pp_seccomp_allows(PP_CALL(name),                                                           \
			  (const long[6]){ (long)(a), (long)(b), (long)(c), (long)(d) })

long pp_sys_call(enum pp_syscall call, long a, long b, long c, long d, long e, long f);

/* The soft limit, or UINT64_MAX. */
uint64_t pp_limit(int resource);

/* Really block every signal on this thread. Returns the mask for pp_set_signal_mask. */
uint64_t pp_block_signals(void);
void pp_set_signal_mask(uint64_t mask);

#endif
