/* Samples inside a PLT stub have their callers.
 * build: -fno-builtin -Wl,-z,lazy
 * sampled: main;call_often
 * never: (truncated\]|;main);labs
 */
#include "host.h"
FRAME void call_often(void)
{
	static volatile long sink = -1;
	FOR_CPU_MS(600)
		TIMES(100000)
			sink = labs(sink);
}
int main(void)
{
	call_often();
	return 0;
}
