/* A forked child is profiled, and the parent's samples are not counted twice.
 * time: main;before_fork 240 360
 * time: main;in_child 320 480
 */
#include "host.h"
FRAME void before_fork(void)
{
	BURN(300);
}
FRAME void in_child(void)
{
	BURN(400);
}
int main(void)
{
	before_fork();
	pid_t child = fork();
	if (child == 0) {
		in_child();
		_exit(0);
	}
	reap(child);
	return 0;
}
