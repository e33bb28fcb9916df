/*
 * The machine code of a detour: it makes one system call, and goes back to where the thread was,
 * with the registers that it had there. It needs no tracer.
 */
#ifndef PP_OUTSIDE_STOP_X86_64_STUB_H
#define PP_OUTSIDE_STOP_X86_64_STUB_H

#include "outside/stop/x86_64/tracee.h"

enum { PP_STUB_CODE_SIZE = 32, PP_STUB_DATA_SIZE = 72 };

extern const uint8_t pp_stub_code[PP_STUB_CODE_SIZE];

/* What the stub finds on the stack. */
struct pp_stub_frame {
	uint64_t number, count, arguments[PP_SYSCALL_ARGUMENTS], pc, sp;
	uint8_t data[PP_STUB_DATA_SIZE]; /* for the call's arguments to point at */
};

/* Where the frame goes: below the red zone, as a signal's would. */
uint64_t pp_stub_frame_avma(const struct pp_tracee *tracee);

/*
 * Set `tracee` to run the stub at `code_avma`, and fill in the frame but for its data. The program
 * will get the sum of `count` and the call's result. If the call fails it gets `count`, or the
 * error if that is 0.
 */
void pp_stub_enter(struct pp_tracee *tracee, uint64_t code_avma, const struct pp_tracee_call *call,
		   uint64_t count, struct pp_stub_frame *frame);

#endif
