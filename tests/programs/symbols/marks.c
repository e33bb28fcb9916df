/* Prints addresses inside itself whose frames are known. */
#include <stdlib.h>

#include "mark.h"

INLINE void inner(void)
{
	MARK("inlined");
}

INLINE void middle(void)
{
	for (volatile int once = 0; once < 1; once++)
		inner(), printf("call 0 %d\n", __LINE__);
}

static FRAME void holder(void)
{
	middle();
	MARK("plain");
}

/* Its name is what a search for the nearest exported symbol would give to its neighbours. */
FRAME void exported(void)
{
	MARK("exported");
}

static FRAME __attribute__((cold)) void complain(void)
{
	fflush(stdout);
}

/* gcc moves the unlikely branch out into two_parts.cold. */
FRAME void two_parts(int count)
{
	if (count > 0) {
		complain();
		MARK("cold");
		exit(0);
	}
	MARK("hot");
}

int main(int count, char **arguments)
{
	(void)arguments;
	holder();
	exported();
	two_parts(count);
	return 0;
}
