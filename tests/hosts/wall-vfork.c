/* A thread that waits for its vfork child has its return address in a register.
 * mode: wall
 * blocked: main;launch;vfork 250 2000
 */
#include "host.h"
FRAME void launch(void)
{
	pid_t child = vfork();
	if (child == 0)
		_exit(poll(NULL, 0, 300));
	reap(child);
}
int main(void)
{
	launch();
	return 0;
}
