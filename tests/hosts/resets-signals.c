/* The host puts every signal back to its default, as launchers do.
 * sampled: main;after_reset
 */
#include "host.h"
FRAME void after_reset(void)
{
	BURN(600);
}
int main(void)
{
	TIMES(64)
		signal(turn_ + 1, SIG_DFL);
	after_reset();
	return 0;
}
