/*
 * signal and the other forerunners of sigaction, interposed. In libc they call its own sigaction
 * and not ours. Context: the program's threads, in their handlers too.
 */
#include <errno.h>
#include <signal.h>

#include "preload/host/libc/interpose.h"
#include "preload/host/signals/actions.h"
#include "preload/signal_safe/pure/mask.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

PP_INTERPOSE(signal);
PP_INTERPOSE(sysv_signal);
PP_INTERPOSE(sigset);
PP_INTERPOSE(sigignore);
PP_INTERPOSE(siginterrupt);

/* The signals for which siginterrupt has turned off the restarts that signal() asks for. */
static _Atomic uint64_t interrupting;

static bool is_emulated(int number, sighandler_t handler)
{
	return number > 0 && number < NSIG && handler != SIG_ERR && pp_actions_are_emulated();
}

static sighandler_t set_handler(int number, sighandler_t handler, unsigned flags, uint64_t mask)
{
	struct sigaction action = { .sa_handler = handler,
				    .sa_flags = (int)flags,
				    .sa_mask.__val = { mask } },
			 old;

	return sigaction(number, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

PP_EXPORT sighandler_t signal(int number, sighandler_t handler)
{
	if (!is_emulated(number, handler))
		return PP_REAL(signal)(number, handler);
	uint64_t bit = pp_signal_bit(number);

	return set_handler(number, handler, interrupting & bit ? 0 : SA_RESTART, bit);
}

PP_EXPORT sighandler_t sysv_signal(int number, sighandler_t handler)
{
	return is_emulated(number, handler)
		       ? set_handler(number, handler, SA_RESETHAND | SA_NODEFER, 0)
		       : PP_REAL(sysv_signal)(number, handler);
}

PP_EXPORT sighandler_t sigset(int number, sighandler_t handler)
{
	if (!is_emulated(number, handler))
		return PP_REAL(sigset)(number, handler);
	struct sigaction old;
	sigset_t set = { { pp_signal_bit(number) } }, old_mask;

	if (sigaction(number,
		      handler == SIG_HOLD ? NULL : &(struct sigaction){ .sa_handler = handler },
		      &old) != 0)
		return SIG_ERR;
	sigprocmask(handler == SIG_HOLD ? SIG_BLOCK : SIG_UNBLOCK, &set, &old_mask);
	return PP_SIGNAL_BITS(&old_mask) & pp_signal_bit(number) ? SIG_HOLD : old.sa_handler;
}

PP_EXPORT int sigignore(int number)
{
	if (!is_emulated(number, SIG_IGN))
		return PP_REAL(sigignore)(number);
	return set_handler(number, SIG_IGN, 0, 0) == SIG_ERR ? -1 : 0;
}

PP_EXPORT int siginterrupt(int number, int interrupts)
{
	struct sigaction action;

	if (!is_emulated(number, NULL))
		return PP_REAL(siginterrupt)(number, interrupts);
	if (sigaction(number, NULL, &action) != 0)
		return -1;
	if (interrupts)
		interrupting |= pp_signal_bit(number);
	else
		interrupting &= ~pp_signal_bit(number);
	action.sa_flags = interrupts ? action.sa_flags & ~SA_RESTART : action.sa_flags | SA_RESTART;
	return sigaction(number, &action, NULL);
}

PP_ALIAS(bsd_signal, signal);
PP_ALIAS(ssignal, signal);
PP_ALIAS(__sysv_signal, sysv_signal);
