/*
 * setcontext and swapcontext, interposed: libc installs a context's mask by a direct call, which
 * would block our signal for real. They are forwarded, since a frame of ours would be dead when a
 * context is resumed for the second time. Context: the program's threads, in their handlers too.
 */
#include <ucontext.h>

#include "preload/host/libc/interpose.h"
#include "preload/host/signals/masks.h"
#include "preload/signal_safe/arch/arch.h"

PP_INTERPOSE(setcontext);
PP_INTERPOSE(swapcontext);

static __attribute__((used)) void *choose_setcontext(ucontext_t *next)
{
	if (next)
		pp_masks_prepare(&next->uc_sigmask);
	return PP_REAL(setcontext);
}

static __attribute__((used)) void *choose_swapcontext(ucontext_t *saved, ucontext_t *next)
{
	if (next && next != saved)
		pp_masks_prepare(&next->uc_sigmask);
	return PP_REAL(swapcontext);
}

PP_DEFINE_FORWARDER(setcontext, choose_setcontext);
PP_DEFINE_FORWARDER(swapcontext, choose_swapcontext);
