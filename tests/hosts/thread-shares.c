/* Each thread's weight is its CPU time, with more threads than cores.
 * time: light 160 240
 * time: medium 340 460
 * time: heavy 720 880
 */
#include "host.h"
FRAME void *light(void *none)
{
	BURN(200);
	return none;
}
FRAME void *medium(void *none)
{
	BURN(400);
	return none;
}
FRAME void *heavy(void *none)
{
	BURN(800);
	return none;
}
int main(void)
{
	pthread_t all[] = { start(light), start(medium), start(heavy) };
	TIMES(3)
		pthread_join(all[turn_], NULL);
	return 0;
}
