/* Stacks are whole in a prelinked object and in another namespace, while other threads load and unload without our dlclose.
 * before: cc $FLAGS -shared -fPIC -DPLUGIN=in_prelinked -Wl,-Ttext-segment=0x30000000 $SOURCE -o prelinked.so
 * before: cc $FLAGS -shared -fPIC -DPLUGIN=in_namespace $SOURCE -o apart.so
 * before: cc $FLAGS -shared -fPIC -DPLUGIN=in_passing $SOURCE -o passing.so && cp passing.so passing-too.so
 * build: -no-pie
 * sampled: main;run;in_prelinked
 * sampled: main;run;in_namespace
 * sampled: churn;run;in_passing
 */
#include "host.h"
#ifdef PLUGIN
FRAME void PLUGIN(long turns)
{
	TIMES(turns)
		__asm__ volatile("");
}
#else
static _Atomic int is_done;
FRAME void run(void *plugin, const char *name, long turns)
{
	REQUIRE(plugin);
	((void (*)(long))dlsym(plugin, name))(turns);
}
FRAME void *churn(void *none)
{
	static _Atomic int threads;
	const char *path = threads++ ? "./passing.so" : "./passing-too.so";
	int (*unload)(void *) = dlvsym(RTLD_DEFAULT, "dlclose", FIRST_LIBC);
	for (double end = clock_ms(WORK_CLOCK) + 100; !is_done || clock_ms(WORK_CLOCK) < end;) {
		void *plugin = dlopen(path, RTLD_NOW);
		run(plugin, "in_passing", 400000);
		REQUIRE(unload(plugin) == 0);
	}
	return none;
}
int main(int count, char **words)
{
	int ms = count > 1 ? atoi(words[1]) : 80;
	void *prelinked = dlopen("./prelinked.so", RTLD_NOW);
	void *apart = dlmopen(LM_ID_NEWLM, "./apart.so", RTLD_NOW);
	pthread_t threads[] = { start(churn), start(churn) };
	FOR_CPU_MS(ms)
		run(prelinked, "in_prelinked", 1000000);
	FOR_CPU_MS(ms)
		run(apart, "in_namespace", 1000000);
	is_done = 1;
	TIMES(2)
		pthread_join(threads[turn_], NULL);
	return 0;
}
#endif
