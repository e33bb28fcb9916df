#include "preload/signal_safe/handler/altstack_entry.h"

#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/state/host_signals.h"

/*
 * A handler may go to another stack and come back, as .NET's does. Meanwhile the kernel takes the
 * alternate stack to be empty, and would put our signal's frame at its top, over the host's. So the
 * host's frame is moved down first, to leave us that room.
 */
void pp_altstack_enter(int number, siginfo_t *info, void *context)
{
	void *handler = pp_altstack_handlers[number];
	/* Another handler may be passing the signal on, and then the frame is not ours to move. */
	stack_t stack = context == __builtin_dwarf_cfa() ? ((ucontext_t *)context)->uc_stack
							 : (stack_t){ 0 };
	uintptr_t top = (uintptr_t)stack.ss_sp + stack.ss_size;

	/* Only for the first frame on a shared stack: the interrupted code was on another. */
	if (stack.ss_size > PP_LARGEST_REPLACED_ALTSTACK &&
	    top - (uintptr_t)context < PP_HANDLER_ROOM &&
	    top - pp_context_sp(context) >= stack.ss_size)
		pp_context_move_and_run(number, info, context, handler, top, PP_HANDLER_ROOM);
	((void (*)(int, siginfo_t *, void *))handler)(number, info, context);
}
