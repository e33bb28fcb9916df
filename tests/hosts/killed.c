/* SIGKILL costs at most the last tenth of a second.
 * status: 137
 * time: main;doomed 660 900
 */
#include "host.h"
FRAME void doomed(void)
{
	BURN(800);
}
int main(void)
{
	doomed();
	return raise(SIGKILL);
}
