/* Threads that live for less than one sampling period still add up.
 * time: brief 600 1250
 */
#include "host.h"
FRAME void *brief(void *none)
{
	BURN(0.4);
	return none;
}
int main(void)
{
	TIMES(2000)
		pthread_join(start(brief), NULL);
	return 0;
}
