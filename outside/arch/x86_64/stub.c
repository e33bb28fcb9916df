/* The stub of a detour on x86-64. */
#include "outside/arch/arch.h"

enum { RED_ZONE_SIZE = 128 };

/* It ends in a jump, since `ret` would not match a shadow stack. */
const uint8_t pp_stub_code[PP_STUB_CODE_SIZE] = {
	0x58,		  /*    pop %rax */
	0x0f, 0x05,	  /*    syscall */
	0x59,		  /*    pop %rcx */
	0x48, 0x85, 0xc0, /*    test %rax, %rax */
	0x79, 0x04,	  /*    jns 1f */
	0xe3, 0x05,	  /*    jrcxz 2f */
	0x31, 0xc0,	  /*    xor %eax, %eax */
	0x48, 0x01, 0xc8, /* 1: add %rcx, %rax */
	0x5f, 0x5e, 0x5a, /* 2: pop %rdi; pop %rsi; pop %rdx */
	0x41, 0x5a,	  /*    pop %r10 */
	0x41, 0x58,	  /*    pop %r8 */
	0x41, 0x59,	  /*    pop %r9 */
	0x59, 0x5c,	  /*    pop %rcx; pop %rsp */
	0xff, 0xe1,	  /*    jmp *%rcx */
};

uint64_t pp_stub_frame_avma(const struct pp_tracee *tracee)
{
	return (tracee->user.rsp - RED_ZONE_SIZE - sizeof(struct pp_stub_frame)) & ~(uint64_t)7;
}

void pp_stub_enter(struct pp_tracee *tracee, uint64_t code_avma, const struct pp_tracee_call *call,
		   uint64_t count, struct pp_stub_frame *frame)
{
	struct user_regs_struct *user = &tracee->user;
	unsigned long long *arguments[] = { &user->rdi, &user->rsi, &user->rdx,
					    &user->r10, &user->r8,  &user->r9 };

	/* The number is not passed in rax, which execve sets after its PTRACE_EVENT_EXEC. */
	frame->number = (uint64_t)call->number;
	frame->count = count;
	frame->pc = user->rip;
	frame->sp = user->rsp;
	for (size_t i = 0; i < PP_SYSCALL_ARGUMENTS; i++) {
		frame->arguments[i] = *arguments[i];
		*arguments[i] = call->arguments[i];
	}
	user->rsp = pp_stub_frame_avma(tracee);
	user->rip = code_avma;
	user->rax = 0; /* no code that would make the kernel restart the last call */
}
