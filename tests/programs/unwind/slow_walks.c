/* Samples that are as slow as they can be: the stack is too deep, and dlclose turns the caches off.
 */
#include "host.h"

FRAME void load_and_unload(void)
{
	FOR_CPU_MS(1200)
		TIMES(50)
			dlclose(dlopen("libanl.so.1", RTLD_NOW));
}

FRAME void descend(int levels)
{
	if (levels > 0)
		descend(levels - 1);
	else
		load_and_unload();
}

int main(void)
{
	descend(6000);
	return 0;
}
