/* Running a function of this process one instruction at a time. Each CPU has its own means. */
#ifndef PP_TESTS_STEPPER_H
#define PP_TESTS_STEPPER_H

#include "unwind/arch.h"

/* The calls that are under way, outermost first. They are known with no help from the unwinder. */
struct pp_true_stack {
	unsigned depth;
	uint64_t return_avma[256];
};

typedef void pp_step_fn(const struct pp_regs *regs, const struct pp_true_stack *calls);

/* `at_each` runs in a signal handler, before each instruction of `function` and its callees. */
void pp_step_through(void (*function)(void), pp_step_fn *at_each);

#endif
