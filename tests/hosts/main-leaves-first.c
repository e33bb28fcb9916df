/* The process ends when the host's last thread does.
 * sampled: start_thread;survivor
 */
#include "host.h"
FRAME void *survivor(void *none)
{
	BURN(400);
	return none;
}
int main(void)
{
	start(survivor);
	pthread_exit(NULL);
}
