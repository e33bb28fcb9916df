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

__asm__(".text\n"
	".globl pp_arch_call_on_stack\n"
	".hidden pp_arch_call_on_stack\n"
	".type pp_arch_call_on_stack, @function\n"
	"pp_arch_call_on_stack:\n"
	"	.cfi_startproc\n"
	"	.cfi_signal_frame\n" /* so that unwinders accept a caller at a lower address */
	"	push %rbp\n"
	"	.cfi_adjust_cfa_offset 8\n"
	"	.cfi_offset rbp, -16\n"
	"	mov %rsp, %rbp\n"
	"	.cfi_def_cfa_register rbp\n"
	"	mov %rdx, %rsp\n"
	"	call *%rsi\n"
	"	leave\n"
	"	.cfi_def_cfa rsp, 8\n"
	"	ret\n"
	"	.cfi_endproc\n"
	".size pp_arch_call_on_stack, . - pp_arch_call_on_stack\n");

_Static_assert(offsetof(struct pp_delivery, distance) == 8 &&
		       offsetof(struct pp_delivery, mask) == 16 &&
		       offsetof(struct pp_delivery, sets_mask) == 24 &&
		       offsetof(struct pp_delivery, was_called) == 25 &&
		       offsetof(struct pp_delivery, entry) == 28,
	       "as the code below has them");

/*
 * Entered with a handler's arguments, the dispatcher in rax and the entry's number in r9. The
 * kernel leaves the alignment check flag (AC) as the program had it, and compiled code does not
 * expect that. Every call has returned before the jump, so a shadow stack stays in step.
 */
__asm__(".pushsection pp_hot, \"ax\"\n"
	".globl pp_arch_signal_entry\n"
	".hidden pp_arch_signal_entry\n"
	".type pp_arch_signal_entry, @function\n"
	"pp_arch_signal_entry:\n"
	"	.cfi_startproc\n"
	"	pushfq\n"
	"	.cfi_adjust_cfa_offset 8\n"
	"	btrl $18, (%rsp)\n"
	"	jnc 1f\n"
	"	popfq\n"
	"	.cfi_adjust_cfa_offset -8\n"
	"	pushfq\n"
	"	.cfi_adjust_cfa_offset 8\n"
	"1:	sub $64, %rsp\n"
	"	.cfi_adjust_cfa_offset 64\n"
	"	mov %rdi, 32(%rsp)\n"
	"	mov %rsi, 40(%rsp)\n"
	"	mov %rdx, 48(%rsp)\n"
	"	xor %r8d, %r8d\n"
	"	mov %r8, (%rsp)\n"
	"	mov %r8, 8(%rsp)\n"
	"	mov %r8d, 24(%rsp)\n"
	"	mov %r9d, 28(%rsp)\n"
	/* The kernel's context lies just above the return address. */
	"	lea 80(%rsp), %rcx\n"
	"	cmp %rcx, %rdx\n"
	"	setne 25(%rsp)\n"
	"	mov %rsp, %rcx\n"
	"	call *%rax\n"
	"	mov (%rsp), %r8\n"
	"	mov 8(%rsp), %rcx\n"
	"	mov 16(%rsp), %r10\n"
	"	movzbl 24(%rsp), %eax\n"
	"	mov 32(%rsp), %rdi\n"
	"	mov 40(%rsp), %rsi\n"
	"	mov 48(%rsp), %rdx\n"
	"	lea 72(%rsp, %rcx), %rsp\n"
	"	.cfi_adjust_cfa_offset -72\n"
	"	test %r8, %r8\n"
	"	jnz 2f\n"
	"	ret\n"
	"2:	add %rcx, %rsi\n"
	"	add %rcx, %rdx\n"
	"	test %eax, %eax\n"
	"	jz 3f\n"
	/* rt_sigprocmask(SIG_SETMASK, &mask, NULL, 8), with the arguments kept in the red zone. */
	"	mov %r10, -8(%rsp)\n"
	"	mov %rsi, -16(%rsp)\n"
	"	mov %rdx, -24(%rsp)\n"
	"	mov %rdi, %r9\n"
	"	mov $2, %edi\n"
	"	lea -8(%rsp), %rsi\n"
	"	xor %edx, %edx\n"
	"	mov $8, %r10d\n"
	"	mov $14, %eax\n"
	"	syscall\n"
	"	mov %r9, %rdi\n"
	"	mov -16(%rsp), %rsi\n"
	"	mov -24(%rsp), %rdx\n"
	"3:	xor %eax, %eax\n"
	"	jmp *%r8\n"
	"	.cfi_endproc\n"
	".size pp_arch_signal_entry, . - pp_arch_signal_entry\n"
	".popsection\n");

ucontext_t *pp_context_move(ucontext_t *context, uintptr_t top, long distance)
{
	uintptr_t frame = pp_context_frame(context);
	ucontext_t *moved = (void *)((uintptr_t)context + distance);

	memcpy((void *)(frame + distance), (void *)frame, top - frame);
	if (context->uc_mcontext.fpregs)
		moved->uc_mcontext.fpregs =
			(void *)((uintptr_t)context->uc_mcontext.fpregs + distance);
	return moved;
}

/* glibc's tcbhead_t, which fs points to, has its own address in words 0 (tcb) and 2 (self). */
void *pp_arch_dummy_tls(void)
{
	static void *control_block[64];

	control_block[0] = control_block[2] = control_block;
	return control_block;
}
