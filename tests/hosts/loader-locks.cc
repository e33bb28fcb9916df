/* Samples land while the loader's and the C++ unwinder's locks are held.
 * sampled: start_thread;thrower
 * sampled: start_thread;loader
 * sampled: start_thread;tracer
 */
#include "host.h"
#include <execinfo.h>
extern "C" {
FRAME void *thrower(void *none)
{
	FOR_CPU_MS(800)
		try {
			throw 1;
		} catch (int) {
		}
	return none;
}
FRAME void *loader(void *none)
{
	FOR_CPU_MS(800)
		dlclose(dlopen("libz.so.1", RTLD_NOW));
	return none;
}
FRAME void *tracer(void *none)
{
	void *frames[32];
	FOR_CPU_MS(800)
		TIMES(50)
			backtrace(frames, 32);
	return none;
}
}
int main()
{
	pthread_t all[] = { start(thrower), start(loader), start(tracer) };
	TIMES(3)
		pthread_join(all[turn_], NULL);
}
