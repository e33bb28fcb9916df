/* The C side of cgo.go. */
#include <pthread.h>

void calledBack(void);

__attribute__((noinline)) void native_work(void)
{
	for (long i = 0; i < 500000; i++)
		__asm__ volatile("");
}

void call_back(void)
{
	calledBack();
	native_work();
	__asm__ volatile("");
}

static void *run_thread(void *unused)
{
	for (int i = 0; i < 10; i++)
		calledBack();
	return unused;
}

void from_thread(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, run_thread, NULL) == 0)
		pthread_join(thread, NULL);
}
