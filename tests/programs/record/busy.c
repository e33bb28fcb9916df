/* Uses 200 ms of CPU time in one function, with the least of libc, so that any libc will do. */
#include <stdio.h>
#include <time.h>

/* Of this thread: the process's clock would count the sampler's time too. */
static long cpu_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static __attribute__((noinline)) void spin(void)
{
	while (cpu_ms() < 200)
		for (long turn = 0; turn < 1000000; turn++)
			__asm__ volatile("");
}

int main(void)
{
	spin();
	puts("done");
	return 0;
}
