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
	stack_t stack = guarded_stack(getauxval(AT_MINSIGSTKSZ) + 1024);
	REQUIRE(sigaltstack(&stack, NULL) == 0);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_ONSTACK },
		  NULL);
	return raise(SIGUSR1);
}
