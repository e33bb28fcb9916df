/* The host runs its own SIGPROF timer and gets its own ticks, no more.
 * sampled: main;ticking
 */
#include "host.h"
#include <sys/time.h>
static volatile int ticks;
static void on_tick(int number)
{
	(void)number;
	ticks++;
}
FRAME void ticking(void)
{
	BURN(600);
}
int main(void)
{
	struct itimerval every_50_ms = { { 0, 50000 }, { 0, 50000 } };
	signal(SIGPROF, on_tick);
	setitimer(ITIMER_PROF, &every_50_ms, NULL);
	ticking();
	/* The timer goes by the ticks in all threads: MAKE_PROCESS_CPUCLOCK(0, CPUCLOCK_PROF). */
	int count = ticks;
	REQUIRE(count >= 7 && count <= clock_ms((clockid_t)(~0U << 3)) / 50 + 1);
	return 0;
}
