/* More threads than timers work a little and then idle. They make room for those that get busy later.
 * launch: prlimit --nofile=24 --sigpending=80
 * time: main;afterwards 1 340
 */
#include "host.h"
enum { IDLERS = 60, RESERVE = 20 };
static pthread_barrier_t worked;
static void *idler(void *none)
{
	BURN(6);
	pthread_barrier_wait(&worked);
	pause();
	return none;
}
/* Not every kernel has the file. */
static int count_timers(void)
{
	FILE *timers = fopen("/proc/self/timers", "r");
	char line[128];
	int count = 0;
	while (timers && fgets(line, sizeof(line), timers))
		count += strncmp(line, "ID:", 3) == 0;
	if (timers)
		fclose(timers);
	return count;
}
FRAME void afterwards(void)
{
	BURN(300);
}
int main(void)
{
	pthread_barrier_init(&worked, NULL, IDLERS + 1);
	TIMES(IDLERS)
		start(idler);
	pthread_barrier_wait(&worked);
	for (int turn = 0; count_timers() > RESERVE; turn++)
		REQUIRE(turn < 600 && usleep(50000) == 0);
	afterwards();
	return 0;
}
