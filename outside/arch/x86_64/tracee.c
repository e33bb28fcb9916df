/* The registers of a thread in a ptrace stop on x86-64, and what they say about its system call. */
#include <errno.h>
#include <glib.h>
#include <sys/ptrace.h>

#include "outside/arch/arch.h"

enum {
	USER_CS = 0x33, /* the kernel's __USER_CS: the code segment of 64-bit programs */
	RESUME_FLAG = 1 << 16,
	I386_CLOSE = 6,
	CACHE_LINE = 64,
};

bool pp_tracee_load(struct pp_tracee *tracee, pid_t tid)
{
	tracee->tid = tid;
	return ptrace(PTRACE_GETREGS, tid, NULL, &tracee->user) == 0;
}

bool pp_tracee_store(const struct pp_tracee *tracee)
{
	return ptrace(PTRACE_SETREGS, tracee->tid, NULL, &tracee->user) == 0;
}

bool pp_tracee_is_native(const struct pp_tracee *tracee)
{
	return tracee->user.cs == USER_CS;
}

void pp_tracee_regs(const struct pp_tracee *tracee, struct pp_regs *regs_ret)
{
	const struct user_regs_struct *user = &tracee->user;

	*regs_ret = (struct pp_regs){
		.value = { user->rax, user->rdx, user->rcx, user->rbx, user->rsi, user->rdi,
			   user->rbp, user->rsp, user->r8, user->r9, user->r10, user->r11,
			   user->r12, user->r13, user->r14, user->r15, user->rip },
		.known = (1u << PP_REG_COUNT) - 1,
	};
}

uint64_t pp_tracee_thread_pointer(const struct pp_tracee *tracee)
{
	return tracee->user.fs_base;
}

/* After an interrupt, kernels before 5.8 leave its negated vector here. */
int64_t pp_tracee_syscall_number(const struct pp_tracee *tracee)
{
	int32_t number = (int32_t)tracee->user.orig_rax;

	return number >= 0 ? number : -1;
}

/* The instruction `syscall` puts the address of the next one in rcx. */
static bool is_after_syscall(const struct pp_tracee *tracee)
{
	return pp_tracee_is_native(tracee) && tracee->user.rcx == tracee->user.rip;
}

bool pp_tracee_returning_call(const struct pp_tracee *tracee, struct pp_tracee_call *call_ret)
{
	const struct user_regs_struct *user = &tracee->user;

	*call_ret = (struct pp_tracee_call){
		.number = pp_tracee_syscall_number(tracee),
		.arguments = { user->rdi, user->rsi, user->rdx, user->r10, user->r8, user->r9 },
		.result = (int64_t)user->rax,
	};
	return call_ret->number >= 0 && is_after_syscall(tracee);
}

bool pp_tracee_compat_call_was_interrupted(const struct pp_tracee *tracee)
{
	int64_t number = pp_tracee_syscall_number(tracee);

	return number >= 0 && number != I386_CLOSE && !is_after_syscall(tracee) &&
	       (int32_t)tracee->user.rax == -EINTR;
}

void pp_tracee_set_result(struct pp_tracee *tracee, int64_t result)
{
	tracee->user.rax = (uint64_t)result;
}

static bool is_at_page_edge(uint64_t address)
{
	return (address + CACHE_LINE) % PAGE_SIZE < 2 * CACHE_LINE;
}

/*
 * The CPU sets the resume flag for a fault, but also for an interrupt in the middle of `rep movs`
 * or `rep stos`. Those fault only as they reach a new page.
 */
static bool has_faulted(const struct pp_tracee *tracee)
{
	const struct user_regs_struct *user = &tracee->user;

	if (!(user->eflags & RESUME_FLAG))
		return false;

	uint64_t code = (uint64_t)ptrace(PTRACE_PEEKTEXT, tracee->tid, user->rip, NULL);

	if ((code & 0xff) != 0xf3)
		return true;
	code >>= (code & 0xf000) == 0x4000 ? 16 : 8; /* past `rep`, and a REX prefix */

	bool is_movs = (code & 0xfe) == 0xa4, is_stos = (code & 0xfe) == 0xaa;

	return (!is_movs && !is_stos) || is_at_page_edge(user->rdi) ||
	       (is_movs && is_at_page_edge(user->rsi));
}

enum pp_fault_sign pp_tracee_fault_sign(const struct pp_tracee *tracee)
{
	return has_faulted(tracee) ? PP_FAULT_CERTAIN : PP_FAULT_NONE;
}

/* orig_rax outlasts every stop, and the kernel decides on a restart only afterwards. */
bool pp_tracee_call_is_forgotten(const struct pp_tracee *tracee)
{
	(void)tracee;
	return false;
}

bool pp_tracee_has_signal_frame(const struct pp_tracee *tracee, uint64_t stack_end_avma)
{
	(void)tracee;
	(void)stack_end_avma;
	g_assert_not_reached();
}

void pp_tracee_rewind(struct pp_tracee *tracee)
{
	(void)tracee;
	g_assert_not_reached();
}

void pp_tracee_replace_restart(const struct pp_tracee *rewound)
{
	(void)rewound;
	g_assert_not_reached();
}
