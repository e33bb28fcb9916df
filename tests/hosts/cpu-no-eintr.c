/* Thousands of short waits between bursts of work; none is interrupted.
 * sampled: main;work_and_wait
 */
#include "host.h"
FRAME void work_and_wait(void)
{
	struct timespec moment = { 0, 20000 };
	TIMES(8000) {
		TIMES(60000)
			__asm__ volatile("");
		REQUIRE(ppoll(NULL, 0, &moment, NULL) == 0);
	}
}
int main(void)
{
	work_and_wait();
	return 0;
}
