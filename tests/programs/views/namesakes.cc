// Different functions of one name, and one function in two units. It is compiled twice, once with
// SECOND, under two names.
#define COUNT_TICKS /* so that each function has samples, on a busy machine too */
#include "host.h"

static inline __attribute__((always_inline)) void shared()
{
	BURN(20);
}

FRAME static void step()
{
	BURN(20);
}

#ifdef SECOND
void second()
{
	step();
	shared();
}
#else
void second();

FRAME void overloaded(int)
{
	BURN(20);
}

FRAME void overloaded(double)
{
	BURN(20);
}

int main()
{
	step();
	shared();
	second();
	overloaded(1);
	overloaded(1.0);
	[]() __attribute__((always_inline))
	{
		BURN(20);
	}
	();
	[]() __attribute__((always_inline))
	{
		BURN(21);
	}
	();
}
#endif
