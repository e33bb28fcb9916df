/* Each SIGURG that the program sends its busy thread arrives, once.
 * sampled: busy
 */
#include "host.h"
static _Atomic long got, sent, is_done;
static void count(int number)
{
	got += number == SIGURG;
}
FRAME void *busy(void *none)
{
	while (!is_done)
		continue;
	return none;
}
int main(void)
{
	signal(SIGURG, count);
	pthread_t thread = start(busy);
	for (double end = clock_ms(CLOCK_MONOTONIC) + 1500; clock_ms(CLOCK_MONOTONIC) < end;) {
		long before = got;
		pthread_kill(thread, SIGURG);
		for (double limit = clock_ms(CLOCK_MONOTONIC) + 10000; got == before;)
			REQUIRE(clock_ms(CLOCK_MONOTONIC) < limit);
		REQUIRE(got == ++sent);
	}
	is_done = 1;
	pthread_join(thread, NULL);
	return 0;
}
