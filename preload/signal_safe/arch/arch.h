/*
 * The CPU, as the library needs it beside unwinding (for that, see unwind/arch.h).
 * Context: async-signal-safe. Nothing here knows of the rest of the library.
 *
 * To add a CPU, make a folder beside x86_64/ with:
 *  - inline.h, chosen below: the constants, struct pp_kernel_action, pp_arch_syscall, the macros
 * and the pp_context_* accessors that x86_64/inline.h has;
 *  - the functions that are declared here.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_ARCH_ARCH_H
#define PP_PRELOAD_SIGNAL_SAFE_ARCH_ARCH_H

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

#include "format/cursor.h"

#if defined(__x86_64__)
#include "preload/signal_safe/arch/x86_64/inline.h"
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
	uint8_t size, bytes[15];
};

/* What diverts runtime.exit, given its code and padding in place. False if it is not as known. */
bool pp_arch_go_divert_exit(struct pp_bytes exit, struct pp_code_patch *patch_ret);

/*
 * What diverts the call by which a Go function makes execve, by way of that padding; to be applied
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

/* Argument `index`, from 0 to 5, of the system call that the thread has just returned from. */
uint64_t pp_context_argument(const ucontext_t *context, unsigned index);

/*
 * That call's result has overwritten its number, so these two look for the number in the code. The
 * caller makes sure that the code can be read.
 */

/* The number, if libc's way of loading it fills the PP_CALL_SITE_SIZE bytes before pc; or -1. */
long pp_context_call_number(const ucontext_t *context);

/* Whether `number` is loaded anywhere in the PP_CALL_SEARCH_SIZE bytes before pc. */
bool pp_context_may_have_called(const ucontext_t *context, uint32_t number);

/* Have the thread make that call again, as call `number`, when the handler returns. */
void pp_context_repeat_call(ucontext_t *context, long number);

/* Make pp_context_has_returned false from now on, with no change that the program could notice. */
void pp_context_forget_call(ucontext_t *context);

/* Whether the signal is from a page fault at `address`, which will recur if the handler returns. */
bool pp_context_is_page_fault(const ucontext_t *context, const void *address);

/* Have the call that the kernel is about to restart fail with EINTR instead. */
void pp_context_interrupt_call(ucontext_t *context);

#endif
