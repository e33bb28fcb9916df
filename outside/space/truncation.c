#include "outside/space/truncation.h"

#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

static struct sigaction action_before;
static sigset_t mask_before;
static uintptr_t page_size;
static volatile sig_atomic_t was_sent;

static void fill_with_zeros(int number, siginfo_t *fault, void *context __attribute__((unused)))
{
	if (fault->si_code <= 0)
		was_sent = 1;
	// NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): on Linux it is a system call alone
	else if (mmap((void *)((uintptr_t)fault->si_addr & -page_size), page_size, PROT_READ,
		      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
		signal(number, SIG_DFL);
}

void pp_truncation_guard_begin(void)
{
	sigset_t only;

	page_size = sysconf(_SC_PAGESIZE);
	sigemptyset(&only);
	sigaddset(&only, SIGBUS);
	sigaction(SIGBUS,
		  &(struct sigaction){ .sa_sigaction = fill_with_zeros, .sa_flags = SA_SIGINFO },
		  &action_before);
	pthread_sigmask(SIG_UNBLOCK, &only, &mask_before);
}

void pp_truncation_guard_end(void)
{
	pthread_sigmask(SIG_SETMASK, &mask_before, NULL);
	sigaction(SIGBUS, &action_before, NULL);
	if (was_sent) {
		was_sent = 0;
		raise(SIGBUS);
	}
}
