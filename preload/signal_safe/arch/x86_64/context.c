#include "preload/signal_safe/arch/x86_64/context.h"

#include <fcntl.h>
#include <string.h>

#include "preload/signal_safe/base/seccomp_gate.h"
#include "preload/signal_safe/pure/text.h"

long pp_sys_call(long number, long a, long b, long c, long d, long e, long f)
{
	if (pp_seccomp_count > 0 && !pp_seccomp_allows(number, (const long[]){ a, b, c, d, e, f }))
		return -EPERM;
	register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
}

/*
 * Debuggers and libgcc know a signal frame by these very bytes, provided that no unwind table
 * covers them or the byte before.
 */
__asm__(".text\n"
	"nop\n"
	".globl pp_sigreturn\n"
	".hidden pp_sigreturn\n"
	".type pp_sigreturn, @function\n"
	"pp_sigreturn:\n"
	"__restore_rt:\n"
	"	movq $15, %rax\n"
	"	syscall\n"
	".size pp_sigreturn, . - pp_sigreturn\n");

__asm__(".text\n"
	".globl pp_clone\n"
	".hidden pp_clone\n"
	".type pp_clone, @function\n"
	"pp_clone:\n"
	"	.cfi_startproc\n"
	"	mov %r8, %r9\n"
	"	mov %rcx, %r8\n"
	"	mov %rdx, %r10\n"
	"	mov $56, %eax\n"
	"	syscall\n"
	"	test %eax, %eax\n"
	"	jz 1f\n"
	"	ret\n"
	"1:	.cfi_undefined rip\n"
	"	xor %ebp, %ebp\n"
	"	call *%r9\n"
	"	ud2\n"
	"	.cfi_endproc\n"
	".size pp_clone, . - pp_clone\n");

/* The frame begins with the handler's return address, just below the context. */
_Noreturn void pp_run_handler(int number, void *info, void *context, void *handler);
__asm__(".text\n"
	".globl pp_run_handler\n"
	".hidden pp_run_handler\n"
	".type pp_run_handler, @function\n"
	"pp_run_handler:\n"
	"	.cfi_startproc\n"
	"	xor %eax, %eax\n"
	"	lea -8(%rdx), %rsp\n"
	"	jmp *%rcx\n"
	"	.cfi_endproc\n"
	".size pp_run_handler, . - pp_run_handler\n");

void pp_context_move_and_run(int number, siginfo_t *info, ucontext_t *context, void *handler,
			     uintptr_t top, size_t distance)
{
	uintptr_t frame = (uintptr_t)context - 8;
	ucontext_t *moved = (void *)((uintptr_t)context - distance);

	memcpy((void *)(frame - distance), (void *)frame, top - frame);
	moved->uc_mcontext.fpregs = (void *)((uintptr_t)context->uc_mcontext.fpregs - distance);
	pp_run_handler(number, (char *)info - distance, moved, handler);
}

bool pp_context_left_mask_call(const ucontext_t *context)
{
	const greg_t *regs = context->uc_mcontext.gregs;

	return regs[REG_RCX] == regs[REG_RIP] && regs[REG_RAX] == 0 && regs[REG_R10] == 8 &&
	       (regs[REG_RDI] == 1 || regs[REG_RDI] == 2);
}

/* mov $number, %eax; syscall */
struct __attribute__((packed)) call_code {
	uint8_t move;
	uint32_t number;
	uint16_t call;
};

/* The call's number is gone from the registers, but libc loads it just before. */
const uint64_t *pp_context_wait_mask(const ucontext_t *context)
{
	const greg_t *regs = context->uc_mcontext.gregs;
	const struct call_code *code = (const struct call_code *)regs[REG_RIP] - 1;

	if (!pp_is_readable((uintptr_t)code) || code->move != 0xb8 || code->call != 0x050f)
		return NULL;
	switch (code->number) {
	case SYS_rt_sigsuspend:
		return (const uint64_t *)regs[REG_RDI];
	case SYS_ppoll:
		return (const uint64_t *)regs[REG_R10];
	case SYS_pselect6:
		return regs[REG_R9] ? *(const uint64_t *const *)regs[REG_R9] : NULL;
	case SYS_epoll_pwait:
	case SYS_epoll_pwait2:
		return (const uint64_t *)regs[REG_R8];
	default:
		return NULL;
	}
}

void pp_context_repeat_wait(ucontext_t *context)
{
	context->uc_mcontext.gregs[REG_RIP] -= sizeof(struct call_code);
}

static bool is_ring(unsigned fd)
{
	char path[48], target[32] = "";

	pp_format(path, sizeof(path), "/proc/thread-self/fd/%u", fd);
	pp_sys(SYS_readlinkat, AT_FDCWD, path, target, sizeof(target) - 1);
	return strcmp(target, "anon_inode:[io_uring]") == 0;
}

static bool loads_number(uint64_t call_avma, uint32_t number)
{
	enum { REACH = 24 };
	const struct call_code load = { .move = 0xb8, .number = number };

	if (!pp_is_readable(call_avma - REACH))
		return false;
	for (uint64_t avma = call_avma - REACH;
	     avma + offsetof(struct call_code, call) <= call_avma; avma++) {
		if (memcmp((const void *)avma, &load, offsetof(struct call_code, call)) == 0)
			return true;
	}
	return false;
}

/* libc has no function for it. It is known by its arguments: a ring, two counts and flags. */
void pp_context_repeat_ring_wait(ucontext_t *context)
{
	enum { GET_EVENTS = 1, REGISTERED_RING = 16, MOST_EVENTS = 1 << 16 };
	greg_t *regs = context->uc_mcontext.gregs;
	uint32_t flags = regs[REG_R10];

	if (!(flags & GET_EVENTS) || (uint64_t)regs[REG_RSI] > MOST_EVENTS ||
	    (uint64_t)regs[REG_RDX] > MOST_EVENTS)
		return;
	if (flags & REGISTERED_RING ? loads_number(regs[REG_RIP] - 2, SYS_io_uring_enter)
				    : is_ring(regs[REG_RDI])) {
		regs[REG_RAX] = SYS_io_uring_enter;
		regs[REG_RIP] -= 2;
	}
}

void pp_context_interrupt_call(ucontext_t *context)
{
	context->uc_mcontext.gregs[REG_RAX] = -EINTR;
	context->uc_mcontext.gregs[REG_RIP] += 2;
}

void pp_regs_add_arguments(struct pp_regs *regs, const uint64_t *arguments)
{
	static const uint8_t numbers[] = { 5, 4, 1, 10, 8, 9 };

	for (size_t i = 0; i < PP_COUNT_OF(numbers); i++) {
		regs->value[numbers[i]] = arguments[i];
		regs->known |= 1U << numbers[i];
	}
}
