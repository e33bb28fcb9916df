/* Works, makes the library step out, and works again. */
#include "host.h"

#include <sys/prctl.h>

static FRAME void before(void)
{
	BURN(100);
}

static FRAME void after(void)
{
	BURN(400);
}

int main(void)
{
	before();
	REQUIRE(prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0 && prctl(PR_SET_TSC, PR_TSC_ENABLE) == 0);
	after();
	return 0;
}
