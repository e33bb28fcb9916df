/* Samples inside the vDSO have their callers.
 * sampled: main;read_clock
 * never: (truncated\]|;main);(clock_gettime|[^;]*vdso)
 */
#include "host.h"
FRAME void read_clock(void)
{
	FOR_CPU_MS(600)
		TIMES(10000)
			clock_ms(CLOCK_MONOTONIC);
}
int main(void)
{
	read_clock();
	return 0;
}
