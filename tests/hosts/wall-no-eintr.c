/* Wall mode sees every waiting thread with its callers, and interrupts none.
 * mode: wall
 * never: syscall_cancel
 * time: sleeper;.*sleep 680 960
 * time: poller;.*poll 680 960
 * running: worker 680 920
 */
#include "host.h"
FRAME void *sleeper(void *none)
{
	REQUIRE(usleep(800000) == 0);
	return none;
}
FRAME void *poller(void *none)
{
	TIMES(8)
		REQUIRE(poll(NULL, 0, 100) == 0);
	return none;
}
FRAME void *worker(void *none)
{
	BURN(800);
	return none;
}
int main(void)
{
	pthread_t all[] = { start(sleeper), start(poller), start(worker) };
	TIMES(3)
		pthread_join(all[turn_], NULL);
	return 0;
}
