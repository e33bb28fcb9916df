/* dlopen of a bare name still searches the caller's RUNPATH.
 * before: mkdir sub && cc $FLAGS -shared -fPIC -DPLUGIN $SOURCE -o sub/libnearby.so
 * build: -Wl,--enable-new-dtags,-rpath,$ORIGIN/sub
 * sampled: main;nearby
 */
#include "host.h"
#ifdef PLUGIN
FRAME void nearby(void)
{
	BURN(400);
}
#else
int main(void)
{
	void *plugin = dlopen("libnearby.so", RTLD_NOW);
	REQUIRE(plugin);
	((void (*)(void))dlsym(plugin, "nearby"))();
	return 0;
}
#endif
