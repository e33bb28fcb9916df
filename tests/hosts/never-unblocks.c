/* Threads block every signal behind libc's back, and end so. Their time is shown, with no stack.
 * time: not.sampled 340 440
 * time: blocking 0 10
 */
#include "host.h"
#include <sys/syscall.h>
FRAME void *blocking(void *none)
{
	unseen_call(SYS_rt_sigprocmask, SIG_SETMASK, (long)&(long){ -1 }, 0, 8);
	BURN(200);
	return none;
}
int main(void)
{
	pthread_join(start(blocking), NULL);
	return blocking(NULL) != NULL;
}
