/*
 * The CPU, for sampling from outside. Each has a folder that defines these functions, and in its
 * types.h:
 *
 * - struct pp_tracee, a thread in a ptrace stop, with its `tid`
 * - struct pp_stub_frame, with `data`; PP_STUB_CODE_SIZE and PP_STUB_DATA_SIZE
 * - PP_PERF_REGS_MASK and pp_perf_regs, the registers in a perf sample
 * - PP_OLD_WAITS and PP_OLD_FRAGILE_CALLS, system calls that not every CPU has
 */
#ifndef PP_OUTSIDE_ARCH_ARCH_H
#define PP_OUTSIDE_ARCH_ARCH_H

#include "format/wall/blocked_call.h"
#include "unwind/arch.h"

/* From the kernel's include/linux/errno.h. Only tracers see them. */
enum { ERESTARTSYS = 512, ERESTARTNOINTR = 513, ERESTARTNOHAND = 514, ERESTART_RESTARTBLOCK = 516 };

#if defined(__x86_64__)
#include "outside/arch/x86_64/types.h"
#elif defined(__aarch64__)
#include "outside/arch/aarch64/types.h"
#else
#error "Sampling from outside is not written for this CPU."
#endif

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
 * kernel has already set up a signal handler.
 */
bool pp_tracee_returning_call(const struct pp_tracee *tracee, struct pp_tracee_call *call_ret);

/* Whether a 32-bit call other than close is about to fail with EINTR. */
bool pp_tracee_compat_call_was_interrupted(const struct pp_tracee *tracee);

void pp_tracee_set_result(struct pp_tracee *tracee, int64_t result);

enum pp_fault_sign {
	PP_FAULT_NONE,
	PP_FAULT_POSSIBLE, /* its instruction touches memory, and the CPU says no more */
	PP_FAULT_CERTAIN,
};

/* Whether it entered the kernel by a fault, as opposed to an interrupt. */
enum pp_fault_sign pp_tracee_fault_sign(const struct pp_tracee *tracee);

/*
 * Whether the kernel has done with the call before the stop, as arm64's has except at a syscall
 * stop. The call is then told from the code and the registers, a result of ERESTART* restarts
 * nothing, and the thread may as well be returning from a signal handler that ended the call.
 */
bool pp_tracee_call_is_forgotten(const struct pp_tracee *tracee);

/*
 * These three are for such a call. The first tells whether a handler's frame with the thread's
 * registers lies at the top of the stack that ends there. The second sets the thread to make the
 * call again. The third, at the syscall-enter-stop, puts that call in place of restart_syscall.
 */
bool pp_tracee_has_signal_frame(const struct pp_tracee *tracee, uint64_t stack_end_avma);
void pp_tracee_rewind(struct pp_tracee *tracee);
void pp_tracee_replace_restart(const struct pp_tracee *rewound);

/*
 * The machine code of a detour: it makes one system call, and goes back to where the thread was,
 * with the registers that it had there. It needs no tracer.
 */
extern const uint8_t pp_stub_code[PP_STUB_CODE_SIZE];

/* Where the stub's frame goes, below what the program may be using; 0 if it cannot run. */
uint64_t pp_stub_frame_avma(const struct pp_tracee *tracee);

/*
 * Set `tracee` to run the stub at `code_avma`, and fill in the frame but for its data. The program
 * will get the sum of `count` and the call's result. If the call fails it gets `count`, or the
 * error if that is 0.
 */
void pp_stub_enter(struct pp_tracee *tracee, uint64_t code_avma, const struct pp_tracee_call *call,
		   uint64_t count, struct pp_stub_frame *frame);

#endif
