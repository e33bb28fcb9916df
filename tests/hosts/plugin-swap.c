/* Two plugins with different frames take turns at one address and are gone at exit.
 * before: cc $FLAGS -shared -fPIC -DNAME=plugin_one -DPAD=40 $SOURCE -o one.so
 * before: cc $FLAGS -shared -fPIC -DNAME=plugin_two -DPAD=104 $SOURCE -o two.so
 * time: main;run_plugin;plugin_one 240 360
 * time: main;run_plugin;plugin_two 500 700
 */
#include "host.h"
#ifdef NAME
FRAME void NAME(int ms)
{
	volatile char pad[PAD];
	pad[0] = 0;
	BURN(ms + pad[0]);
}
#else
FRAME void run_plugin(const char *path, const char *name, int ms)
{
	void *plugin = dlopen(path, RTLD_NOW);
	REQUIRE(plugin);
	((void (*)(int))dlsym(plugin, name))(ms);
	dlclose(plugin);
}
int main(void)
{
	TIMES(10) {
		run_plugin("./one.so", "plugin_one", 30);
		run_plugin("./two.so", "plugin_two", 60);
	}
	return 0;
}
#endif
