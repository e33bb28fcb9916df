/* As a dependency its constructor runs before preprof's. As a plugin it leaks, and is unloaded. */
#include "host.h"

static void *volatile kept;

#ifdef PLUGIN
FRAME void PLUGIN(void)
{
	kept = malloc(7000);
}
#else
void *early_block;

FRAME void allocate_early(void)
{
	kept = malloc(3000);
	early_block = malloc(500);
	free(kept = malloc(40));
}

__attribute__((constructor)) static void begin(void)
{
	/* dlsym allocates to report this. */
	REQUIRE(!dlsym(RTLD_DEFAULT, "no_such_symbol") && strstr(dlerror(), "no_such_symbol"));
	allocate_early();
}
#endif
