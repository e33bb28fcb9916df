/* What the library knows about x86-64, beside unwinding. All of it is async-signal-safe. */
#ifndef PP_PRELOAD_SIGNAL_SAFE_ARCH_X86_64_CONTEXT_H
#define PP_PRELOAD_SIGNAL_SAFE_ARCH_X86_64_CONTEXT_H

#include <linux/audit.h>
#include <signal.h>
#include <ucontext.h>

#include "preload/signal_safe/base/sys.h"
#include "unwind/x86_64.h"

#define PP_AUDIT_ARCH AUDIT_ARCH_X86_64
#define PP_VDSO_CLOCK "__vdso_clock_gettime"

enum { PP_RED_ZONE_SIZE = 128, PP_SA_RESTORER = 0x04000000 };

struct pp_kernel_action {
	void *handler;
	unsigned long flags;
	void (*restorer)(void);
	uint64_t mask;
};

/* Returns from a signal handler. */
void pp_sigreturn(void);

/* Start `body`, which must not return, on a new thread. Returns its id, which `*tid` gets too. */
long pp_clone(unsigned long flags, void *stack_top, _Atomic uint32_t *tid, void *tls,
	      void (*body)(void));

static inline uint64_t pp_context_pc(const ucontext_t *context)
{
	return context->uc_mcontext.gregs[REG_RIP];
}

static inline uint64_t pp_context_sp(const ucontext_t *context)
{
	return context->uc_mcontext.gregs[REG_RSP];
}

/*
 * Copy a signal frame, which ends at `top`, down by `distance`, a multiple of 64, and enter
 * `handler` there as the kernel would have.
 */
_Noreturn void pp_context_move_and_run(int number, siginfo_t *info, ucontext_t *context,
				       void *handler, uintptr_t top, size_t distance);

/* Add the registers that hold a system call's six arguments. vfork keeps its caller in one. */
void pp_regs_add_arguments(struct pp_regs *regs, const uint64_t *arguments);

/* Whether the signal came as the thread returned from rt_sigprocmask, as far as registers tell. */
bool pp_context_left_mask_call(const ucontext_t *context);

/* The number of the system call that the kernel is about to restart, or -1. */
static inline long pp_context_restarted_call(const ucontext_t *context)
{
	const greg_t *regs = context->uc_mcontext.gregs;

	/* The instruction leaves the address after it in rcx, and the kernel has stepped back. */
	return regs[REG_RCX] == regs[REG_RIP] + 2 ? regs[REG_RAX] : -1;
}

/* Have that call fail with EINTR instead. */
void pp_context_interrupt_call(ucontext_t *context);

static inline bool pp_context_has_eintr(const ucontext_t *context)
{
	const greg_t *regs = context->uc_mcontext.gregs;

	return regs[REG_RAX] == -EINTR && regs[REG_RCX] == regs[REG_RIP];
}

/* The mask of the call that so failed, if that is one of libc's waits with a mask; else NULL. */
const uint64_t *pp_context_wait_mask(const ucontext_t *context);

/* Have that wait made again. */
void pp_context_repeat_wait(ucontext_t *context);

/* If the call that so failed was a wait in io_uring_enter, have it made again. */
void pp_context_repeat_ring_wait(ucontext_t *context);

#endif
