/* Inlined functions are frames of their own.
 * share: main;holder;middle;inner 90 100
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
