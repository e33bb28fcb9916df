/* Computes, then switches context all the time, then computes again. */
#include <sys/prctl.h>

#include "host.h"

FRAME void before(void)
{
	BURN(300);
}

FRAME void restless(void)
{
	prctl(PR_SET_TIMERSLACK, 10000);
	FOR_CPU_MS(900)
		usleep(1);
}

FRAME void after(void)
{
	BURN(600);
}

int main(void)
{
	before();
	restless();
	after();
	return 0;
}
