/* A worker that blocks every signal is sampled, and reads back the mask it set.
 * sampled: start_thread;masked_worker
 */
#include "host.h"
FRAME void *masked_worker(void *none)
{
	sigset_t all, seen;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, NULL);
	BURN(600);
	pthread_sigmask(SIG_SETMASK, NULL, &seen);
	REQUIRE(sigismember(&seen, SIGPROF) && sigismember(&seen, SIGTERM));
	return none;
}
int main(void)
{
	pthread_join(start(masked_worker), NULL);
	return 0;
}
