/* Unwinding the test program itself. */
#ifndef PP_TESTS_LIVE_STACK_H
#define PP_TESTS_LIVE_STACK_H

#include "unwind/unwinder.h"

/* What the functions here walk with. */
extern struct pp_unwinder pp_live_unwinder;

/* A target for the calling thread, with a generation that no other has had. */
struct pp_target pp_live_target(enum pp_unwind_method method);

/* Let the target's stack begin at the red zone under `sp`, if that is on the thread's own stack. */
void pp_live_set_stack(struct pp_target *target, uint64_t sp);

/* Release with free(). */
struct pp_walk *pp_live_walk_create(void);

/* Walk from the caller of this function. */
void pp_live_unwind(struct pp_target *target, struct pp_walk *walk);

/* How the walks from each instruction of a run compared with the calls that were really made. */
struct pp_stepped {
	unsigned steps;
	unsigned cut;	 /* true as far as they went */
	unsigned wrong;	 /* a frame was invented or left out */
	unsigned reused; /* they shared frames with the one before */
	uint64_t first_cut_pc, first_wrong_pc;
};

enum pp_live_handicap {
	PP_LIVE_NO_HANDICAP,
	PP_LIVE_WITHOUT_TABLES,
	PP_LIVE_AS_IF_BLOCKED, /* only sp and pc are known */
};

/* Run `function` one instruction at a time, and walk at each. */
struct pp_stepped pp_live_single_step(enum pp_live_handicap handicap, void (*function)(void));

#endif
