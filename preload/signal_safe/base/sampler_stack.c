#include "preload/signal_safe/base/sampler_stack.h"

#include "preload/signal_safe/arch/arch.h"

static _Alignas(PP_PAGE_SIZE) char stack[256 << 10];

void *pp_sampler_stack_bottom(void)
{
	return stack;
}

void *pp_sampler_stack_top(void)
{
	return stack + sizeof(stack);
}

bool pp_on_sampler(void)
{
	return (uintptr_t)__builtin_frame_address(0) - (uintptr_t)stack < sizeof(stack);
}
