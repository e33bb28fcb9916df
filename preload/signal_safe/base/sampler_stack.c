#include "preload/signal_safe/base/sampler_stack.h"

char *_Atomic pp_sampler_stack;

bool pp_on_sampler(void)
{
	return pp_sampler_stack &&
	       (uintptr_t)__builtin_frame_address(0) - (uintptr_t)pp_sampler_stack <
		       PP_SAMPLER_STACK_SIZE;
}
