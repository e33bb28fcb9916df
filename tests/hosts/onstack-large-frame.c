/* SA_ONSTACK with no alternate stack means the thread's own stack, which has room for 300 KB.
 * sampled: main;afterwards
 */
#include "host.h"
FRAME void use(char *bytes, size_t size)
{
	for (size_t i = size; i--;)
		bytes[i] = 1;
}
static void on_signal(int number)
{
	char bytes[300 << 10];
	use(bytes, sizeof bytes - number);
}
FRAME void afterwards(void)
{
	BURN(100);
}
int main(void)
{
	REQUIRE(sigaction(SIGUSR1,
			  &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_ONSTACK },
			  NULL) == 0);
	raise(SIGUSR1);
	afterwards();
	return 0;
}
