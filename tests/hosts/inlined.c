/* Inlined functions are frames of their own.
 * sampled: main;holder;middle;inner
 */
#include "host.h"
INLINE void inner(void)
{
	BURN(600);
}
INLINE void middle(void)
{
	inner();
}
FRAME void holder(void)
{
	middle();
}
int main(void)
{
	holder();
	return 0;
}
