/* A thousand frames of 1 KB each still reach main.
 * sampled: main;(descend;){1000}bottom
 */
#include "host.h"
FRAME void bottom(void)
{
	BURN(600);
}
FRAME int descend(int left)
{
	volatile char pad[1024];
	pad[0] = 1;
	if (left > 1)
		descend(left - 1);
	else
		bottom();
	return pad[0];
}
int main(void)
{
	descend(1000);
	return 0;
}
