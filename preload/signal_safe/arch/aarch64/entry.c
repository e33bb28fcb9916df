/*
 * Entering and leaving threads and signal handlers on arm64. The instructions of BTI and of pointer
 * authentication are written as the hints that they are to an older CPU.
 */
#include <sys/syscall.h>

#include "preload/signal_safe/arch/arch.h"

_Static_assert(SYS_rt_sigreturn == 139 && SYS_clone == 220 && SYS_rt_sigprocmask == 135,
	       "as the code below has them");

/*
 * Debuggers and libgcc know a signal frame by these very instructions, provided that no unwind
 * table covers them or the one before. A return needs no landing pad.
 */
__asm__(".text\n"
	".balign 4\n"
	"nop\n"
	".globl pp_sigreturn\n"
	".hidden pp_sigreturn\n"
	".type pp_sigreturn, @function\n"
	"pp_sigreturn:\n"
	"	mov x8, 139\n"
	"	svc 0\n"
	".size pp_sigreturn, . - pp_sigreturn\n");

/* clone(flags, stack, parent_tid, tls, child_tid), with `body` kept in x9 for the new thread. */
__asm__(".text\n"
	".balign 4\n"
	".globl pp_arch_clone\n"
	".hidden pp_arch_clone\n"
	".type pp_arch_clone, @function\n"
	"pp_arch_clone:\n"
	"	.cfi_startproc\n"
	"	hint 34\n" /* bti c */
	"	mov x9, x4\n"
	"	mov x4, x2\n"
	"	mov x8, 220\n"
	"	svc 0\n"
	"	cbz x0, 1f\n"
	"	ret\n"
	"1:	.cfi_undefined x30\n"
	"	mov x29, 0\n"
	"	blr x9\n"
	"	brk 0\n"
	"	.cfi_endproc\n"
	".size pp_arch_clone, . - pp_arch_clone\n");

__asm__(".text\n"
	".balign 4\n"
	".globl pp_arch_call_on_stack\n"
	".hidden pp_arch_call_on_stack\n"
	".type pp_arch_call_on_stack, @function\n"
	"pp_arch_call_on_stack:\n"
	"	.cfi_startproc\n"
	"	.cfi_signal_frame\n" /* so that unwinders accept a caller at a lower address */
	"	hint 34\n"	     /* bti c */
	"	hint 25\n"	     /* paciasp */
	"	.cfi_negate_ra_state\n"
	"	stp x29, x30, [sp, -16]!\n"
	"	.cfi_def_cfa_offset 16\n"
	"	.cfi_offset x29, -16\n"
	"	.cfi_offset x30, -8\n"
	"	mov x29, sp\n"
	"	.cfi_def_cfa_register x29\n"
	"	mov sp, x2\n"
	"	blr x1\n"
	"	mov sp, x29\n"
	"	ldp x29, x30, [sp], 16\n"
	"	.cfi_def_cfa sp, 0\n"
	"	.cfi_restore x29\n"
	"	.cfi_restore x30\n"
	"	hint 29\n" /* autiasp */
	"	.cfi_negate_ra_state\n"
	"	ret\n"
	"	.cfi_endproc\n"
	".size pp_arch_call_on_stack, . - pp_arch_call_on_stack\n");

__asm__(".pushsection pp_hot, \"ax\"\n"
	".balign 4\n"
	".globl pp_arch_set_landing\n"
	".hidden pp_arch_set_landing\n"
	".type pp_arch_set_landing, @function\n"
	"pp_arch_set_landing:\n"
	"	.cfi_startproc\n"
	"	hint 34\n" /* bti c */
	"	stp x19, x20, [x0, 0]\n"
	"	stp x21, x22, [x0, 16]\n"
	"	stp x23, x24, [x0, 32]\n"
	"	stp x25, x26, [x0, 48]\n"
	"	stp x27, x28, [x0, 64]\n"
	"	stp x29, x30, [x0, 80]\n"
	"	stp d8, d9, [x0, 96]\n"
	"	stp d10, d11, [x0, 112]\n"
	"	stp d12, d13, [x0, 128]\n"
	"	stp d14, d15, [x0, 144]\n"
	"	mov x1, sp\n"
	"	str x1, [x0, 160]\n"
	"	mov w0, 0\n"
	"	ret\n"
	"	.cfi_endproc\n"
	".size pp_arch_set_landing, . - pp_arch_set_landing\n"
	".popsection\n");

__asm__(".text\n"
	".balign 4\n"
	".globl pp_arch_land\n"
	".hidden pp_arch_land\n"
	".type pp_arch_land, @function\n"
	"pp_arch_land:\n"
	"	.cfi_startproc\n"
	"	.cfi_undefined x30\n"
	"	hint 34\n" /* bti c */
	"	ldp x19, x20, [x0, 0]\n"
	"	ldp x21, x22, [x0, 16]\n"
	"	ldp x23, x24, [x0, 32]\n"
	"	ldp x25, x26, [x0, 48]\n"
	"	ldp x27, x28, [x0, 64]\n"
	"	ldp x29, x30, [x0, 80]\n"
	"	ldp d8, d9, [x0, 96]\n"
	"	ldp d10, d11, [x0, 112]\n"
	"	ldp d12, d13, [x0, 128]\n"
	"	ldp d14, d15, [x0, 144]\n"
	"	ldr x1, [x0, 160]\n"
	"	mov sp, x1\n"
	"	mov w0, 1\n"
	"	ret\n"
	"	.cfi_endproc\n"
	".size pp_arch_land, . - pp_arch_land\n");

_Static_assert(offsetof(struct pp_delivery, distance) == 8 &&
		       offsetof(struct pp_delivery, mask) == 16 &&
		       offsetof(struct pp_delivery, sets_mask) == 24 &&
		       offsetof(struct pp_delivery, was_called) == 25 &&
		       offsetof(struct pp_delivery, entry) == 28 && PP_FRAME_BELOW_CONTEXT == 128,
	       "as the code below has them");

/*
 * Entered with a handler's arguments, the dispatcher in x9 and the entry's number in w10. The
 * kernel points sp at the signal's frame, lr at the restorer, and x29 at a frame record at the top
 * of that frame, which moves with it. Our own frame is: the frame record, the delivery, the
 * arguments.
 */
__asm__(".pushsection pp_hot, \"ax\"\n"
	".balign 4\n"
	".globl pp_arch_signal_entry\n"
	".hidden pp_arch_signal_entry\n"
	".type pp_arch_signal_entry, @function\n"
	"pp_arch_signal_entry:\n"
	"	.cfi_startproc\n"
	"	hint 25\n" /* paciasp */
	"	.cfi_negate_ra_state\n"
	"	stp x29, x30, [sp, -80]!\n"
	"	.cfi_def_cfa_offset 80\n"
	"	.cfi_offset x29, -80\n"
	"	.cfi_offset x30, -72\n"
	"	mov x29, sp\n"
	"	stp x0, x1, [sp, 48]\n"
	"	str x2, [sp, 64]\n"
	"	stp xzr, xzr, [sp, 16]\n"
	/* The kernel's context lies just above the siginfo. */
	"	add x11, sp, 80 + 128\n"
	"	cmp x11, x2\n"
	"	cset w11, ne\n"
	"	lsl w11, w11, 8\n"
	"	stp w11, w10, [sp, 40]\n"
	"	add x3, sp, 16\n"
	"	blr x9\n"
	"	ldp x16, x9, [sp, 16]\n"
	"	ldr x10, [sp, 32]\n"
	"	ldrb w11, [sp, 40]\n"
	"	ldp x12, x13, [sp, 48]\n"
	"	ldr x14, [sp, 64]\n"
	"	ldp x29, x30, [sp], 80\n"
	"	.cfi_def_cfa_offset 0\n"
	"	.cfi_restore x29\n"
	"	.cfi_restore x30\n"
	"	hint 29\n" /* autiasp */
	"	.cfi_negate_ra_state\n"
	"	cbnz x16, 1f\n"
	"	ret\n"
	"1:	add sp, sp, x9\n"
	"	add x29, x29, x9\n"
	"	cbz w11, 2f\n"
	/* rt_sigprocmask(SIG_SETMASK, &mask, NULL, 8), which changes no register but x0. */
	"	str x10, [sp, -16]!\n"
	"	.cfi_def_cfa_offset 16\n"
	"	mov x0, 2\n"
	"	mov x1, sp\n"
	"	mov x2, 0\n"
	"	mov x3, 8\n"
	"	mov x8, 135\n"
	"	svc 0\n"
	"	add sp, sp, 16\n"
	"	.cfi_def_cfa_offset 0\n"
	"2:	mov x0, x12\n"
	"	add x1, x13, x9\n"
	"	add x2, x14, x9\n"
	"	br x16\n"
	"	.cfi_endproc\n"
	".size pp_arch_signal_entry, . - pp_arch_signal_entry\n"
	".popsection\n");

/* glibc's struct pthread lies below the thread pointer, and its tcbhead_t above. */
void *pp_arch_dummy_tls(void)
{
	static _Alignas(16) void *control_block[320];

	return &control_block[256];
}
