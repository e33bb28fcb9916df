/* Entering and leaving threads and signal handlers on x86-64. */
#include <string.h>

#include "preload/signal_safe/arch/arch.h"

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

/* clone(flags, stack, parent_tid, child_tid, tls), with `body` kept in r9 for the new thread. */
__asm__(".text\n"
	".globl pp_arch_clone\n"
	".hidden pp_arch_clone\n"
	".type pp_arch_clone, @function\n"
	"pp_arch_clone:\n"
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
	".size pp_arch_clone, . - pp_arch_clone\n");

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

/* glibc's tcbhead_t, which fs points to, has its own address in words 0 (tcb) and 2 (self). */
void *pp_arch_dummy_tls(void)
{
	static void *control_block[64];

	control_block[0] = control_block[2] = control_block;
	return control_block;
}
