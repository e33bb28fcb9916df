/*
 * Making a stopped thread issue one more system call before it goes on.
 *
 * Changing its registers alone would be ruinous if we were killed during the call: the program
 * would get wrong registers, and a count that makes it send the same bytes twice. So the call is
 * made by a stub that finds its way back by itself. The stub goes into the unused end of the
 * process's vDSO, and stays there.
 */
#ifndef PP_OUTSIDE_STOP_DETOUR_H
#define PP_OUTSIDE_STOP_DETOUR_H

#include "outside/arch/arch.h"

struct pp_detour {
	struct pp_tracee home; /* the thread as it was */
	uint64_t code_avma, frame_avma;
	uint64_t data_avma; /* where a call's data will be */
};

struct pp_detour_call {
	struct pp_tracee_call call;
	uint64_t count; /* as for pp_stub_enter */
	uint8_t data[PP_STUB_DATA_SIZE];
};

/* False if the process has no vDSO, that has no room, the stub cannot run, or its memory is closed
 * to us. */
bool pp_detour_prepare(struct pp_detour *detour, const struct pp_tracee *home);

/* Have the thread make the call when it is resumed. It must not be in a syscall-enter-stop. */
bool pp_detour_take(const struct pp_detour *detour, const struct pp_detour_call *call);

/* Put the thread back where it was, with `result`. It must not be in a syscall-enter-stop. */
void pp_detour_return(const struct pp_detour *detour, int64_t result);

#endif
