/* The host works inside a handler, on an alternate stack with no room for a second signal frame.
 * build: -Wl,-z,now
 * sampled: main;.*;on_signal
 */
#include "host.h"
#include <sys/auxv.h>
FRAME void on_signal(int number)
{
	(void)number;
	BURN(400);
}
int main(void)
{
	/* Before Linux 5.14, x86-64 does not tell the size of a frame. */
	stack_t stack = guarded_stack((getauxval(AT_MINSIGSTKSZ) ?: MINSIGSTKSZ) + 1024);
	REQUIRE(sigaltstack(&stack, NULL) == 0);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_ONSTACK },
		  NULL);
	return raise(SIGUSR1);
}
