/* The stub of a detour on arm64. */
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "outside/arch/arch.h"

/* There is no red zone, but Go keeps its frame pointer just below sp. */
enum { FRAME_DISTANCE = 256 };

_Static_assert(sizeof(struct pp_stub_frame) + 16 <= FRAME_DISTANCE, "the frame fits");

#define INSTRUCTION(word) (word) & 0xff, (word) >> 8 & 0xff, (word) >> 16 & 0xff, (word) >> 24

/*
 * It leaves the flags alone. A jump needs a register, and a system call spares all, so x17 is lost:
 * the one that linkers may overwrite at any call. That happens only where the stub runs to its end,
 * with no tracer to put the thread back. It ends in `ret`, which needs no landing pad for BTI.
 */
const uint8_t pp_stub_code[PP_STUB_CODE_SIZE] = {
	INSTRUCTION(0xa94003e8), /*    ldp x8, x0, [sp] */
	INSTRUCTION(0xd4000001), /*    svc #0 */
	INSTRUCTION(0xf9400bf1), /*    ldr x17, [sp, #16] */
	INSTRUCTION(0xb6f80060), /*    tbz x0, #63, 1f */
	INSTRUCTION(0xb4000071), /*    cbz x17, 2f */
	INSTRUCTION(0xd2800000), /*    mov x0, #0 */
	INSTRUCTION(0x8b110000), /* 1: add x0, x0, x17 */
	INSTRUCTION(0xf9400ff1), /* 2: ldr x17, [sp, #24] */
	INSTRUCTION(0xa9420be1), /*    ldp x1, x2, [sp, #32] */
	INSTRUCTION(0xa94313e3), /*    ldp x3, x4, [sp, #48] */
	INSTRUCTION(0xa94423e5), /*    ldp x5, x8, [sp, #64] */
	INSTRUCTION(0x910403ff), /*    add sp, sp, #256 */
	INSTRUCTION(0xd65f0220), /*    ret x17 */
	INSTRUCTION(0xd503201f), /*    nop */
};

/* A guarded control stack would not match that `ret`. */
static bool has_shadow_stack(pid_t tid)
{
	enum { REGSET_GCS = 0x410, ENABLED = 1 };
	uint64_t features[3] = { 0 };
	struct iovec set = { features, sizeof(features) };

	return ptrace(PTRACE_GETREGSET, tid, (long)REGSET_GCS, &set) == 0 &&
	       (features[0] & ENABLED);
}

uint64_t pp_stub_frame_avma(const struct pp_tracee *tracee)
{
	return tracee->user.sp % PP_STACK_ALIGNMENT != 0 || has_shadow_stack(tracee->tid)
		       ? 0
		       : tracee->user.sp - FRAME_DISTANCE;
}

void pp_stub_enter(struct pp_tracee *tracee, uint64_t code_avma, const struct pp_tracee_call *call,
		   uint64_t count, struct pp_stub_frame *frame)
{
	struct user_regs_struct *user = &tracee->user;

	frame->number = (uint64_t)call->number;
	/* It is not passed in x0, which execve sets after its PTRACE_EVENT_EXEC. */
	frame->first_argument = call->arguments[0];
	frame->count = count;
	frame->pc = user->pc;
	frame->x8 = user->regs[8];
	memcpy(frame->x1_to_x5, &user->regs[1], sizeof(frame->x1_to_x5));
	memcpy(&user->regs[1], &call->arguments[1], sizeof(frame->x1_to_x5));
	user->sp -= FRAME_DISTANCE;
	user->pc = code_avma;
	tracee->call = PP_CALL_NONE;
}
