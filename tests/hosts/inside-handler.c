/* Stacks cross the host's own signal frame.
 * sampled: main;send_signal;.*;on_signal
 */
#include "host.h"
FRAME void on_signal(int number)
{
	(void)number;
	BURN(600);
}
FRAME void send_signal(void)
{
	raise(SIGUSR1);
}
int main(void)
{
	signal(SIGUSR1, on_signal);
	send_signal();
	return 0;
}
