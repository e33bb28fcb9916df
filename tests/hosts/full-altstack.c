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
	char *pages = mmap(NULL, 65536, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	mprotect(pages, 4096, PROT_NONE);
	REQUIRE(sigaltstack(&(stack_t){ .ss_sp = pages + 4096,
					.ss_size = getauxval(AT_MINSIGSTKSZ) + 1024 },
			    NULL) == 0);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_ONSTACK },
		  NULL);
	return raise(SIGUSR1);
}
