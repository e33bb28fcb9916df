/*
 * The CPU, as the library needs it beside unwinding (for that, see unwind/arch.h).
 * Context: async-signal-safe. Nothing here knows of the rest of the library.
 *
 * To add a CPU, make a folder beside x86_64/ with:
 *  - inline.h, chosen below: the constants, macros and inline functions that x86_64/inline.h has
 * and explains;
 *  - the functions that are declared here.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_ARCH_ARCH_H
#define PP_PRELOAD_SIGNAL_SAFE_ARCH_ARCH_H

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

#include "format/common.h"
#include "format/cursor.h"

/* Whether an address can be read. What looks at the thread's code is given one of these. */
typedef bool pp_address_test(uint64_t avma);

/* The kernel's struct sigaction, which is not libc's. */
struct pp_kernel_action {
	void *handler;
	unsigned long flags;
	void (*restorer)(void);
	uint64_t mask;
};

#if defined(__x86_64__)
#include "preload/signal_safe/arch/x86_64/inline.h"
#elif defined(__aarch64__)
#include "preload/signal_safe/arch/aarch64/inline.h"

/* These are inline on x86-64. clang has no __builtin_setjmp for this CPU. */
__attribute__((returns_twice)) int pp_arch_set_landing(void **landing);
_Noreturn void pp_arch_land(void **landing);
bool pp_context_has_keys(const ucontext_t *context);
#else
#error "preprof does not know this CPU"
#endif

/* The sa_restorer of our handler: it makes the rt_sigreturn call. */
void pp_sigreturn(void);

/* Start `body`, which must not return, on a new thread. Returns its id, which `*tid` gets too. */
long pp_arch_clone(unsigned long flags, void *stack_top, _Atomic uint32_t *tid, void *tls,
		   void (*body)(void));

/* Call `body` on another stack, whose top is aligned to 16 bytes. */
long pp_arch_call_on_stack(const long *arguments, long (*body)(const long *arguments),
			   void *stack_top);

/* A thread pointer for pp_arch_clone that shares no errno or stack canary with any libc thread. */
void *pp_arch_dummy_tls(void);

/* A system call that Go was about to make, which does not return unless it fails. */
struct pp_go_call {
	long number, arguments[3];
	uint64_t return_avma;
};

/* Gets each diverted call, on Go's stack. Returns the errno. */
extern long (*pp_arch_go_handler)(const struct pp_go_call *call);

/* Make the call as Go would have. Returns a negative errno. */
long pp_arch_go_call_directly(const struct pp_go_call *call);

struct pp_code_patch {
	uint64_t avma;
	uint8_t size, bytes[16];
};

/* What diverts runtime.exit, given its code and padding in place. False if it is not as known. */
bool pp_arch_go_divert_exit(struct pp_bytes exit, struct pp_code_patch *patch_ret);

/*
 * What diverts the call by which a Go function makes execve, by way of runtime.exit; to be applied
 * in order. Returns the address that is called now, or 0 if it cannot be done.
 */
uint64_t pp_arch_go_divert_exec(struct pp_bytes caller, struct pp_bytes exit,
				struct pp_code_patch patches_ret[2]);

/* What the entry of a signal handler does once its dispatcher has returned. */
struct pp_delivery {
	void *handler; /* to jump to, as the kernel would have; NULL to return */
	long distance; /* by which the signal's frame was moved */
	uint64_t mask;
	bool sets_mask;	 /* install `mask`, once sp is at the frame */
	bool was_called; /* given: called by a handler that passes it on, not by the kernel */
	uint32_t entry;	 /* given: which of those of PP_DEFINE_SIGNAL_ENTRIES was entered */
};

/* For PP_DEFINE_SIGNAL_ENTRY. `delivery` starts as zeros, but for what is given. */
typedef void pp_dispatcher(int number, siginfo_t *info, ucontext_t *context,
			   struct pp_delivery *delivery);

/*
 * Copy a signal frame that ends at `top` by `distance`, a multiple of 64. Returns the new context.
 */
ucontext_t *pp_context_move(ucontext_t *context, uintptr_t top, long distance);

/* The lowest address of a signal's frame. */
static inline uintptr_t pp_context_frame(const ucontext_t *context)
{
	return (uintptr_t)context - PP_FRAME_BELOW_CONTEXT;
}

struct pp_context_call {
	long number; /* -1 if it is not known */
	long arguments[6];
};

/*
 * The system call that the thread has just returned from. Its result has overwritten the number or
 * the first argument, which is looked for in the code. False if the first argument is not known.
 */
bool pp_context_returned_call(const ucontext_t *context, pp_address_test *is_readable,
			      struct pp_context_call *call_ret);

/* False if that call cannot have been the one with this number. */
bool pp_context_may_have_called(const ucontext_t *context, uint32_t number,
				pp_address_test *is_readable);

/* Whether that call, as far as can be told, is an rt_sigprocmask that has unblocked signals. */
bool pp_context_has_unblocked(const ucontext_t *context, pp_address_test *is_readable);

/* Have the thread make that call again when the handler returns. */
void pp_context_repeat_call(ucontext_t *context, const struct pp_context_call *call);

/* Change what that call has returned. */
void pp_context_set_result(ucontext_t *context, long result);

/*
 * Make pp_context_has_returned false from now on, with no change that the program could notice.
 * False if the CPU has no way to.
 */
bool pp_context_forget_call(ucontext_t *context);

/* The call whose number pp_context_restarted_call gives. */
void pp_context_next_call(const ucontext_t *context, struct pp_context_call *call_ret);

/* Whether the signal is from a page fault at `address`, which will recur if the handler returns. */
bool pp_context_is_page_fault(const ucontext_t *context, const void *address);

/* Have the call that the kernel is about to restart fail with EINTR instead. */
void pp_context_interrupt_call(ucontext_t *context);

#endif
