/* Uses 200 ms of CPU time in one function, with the least of libc, so that any libc will do. */
#include <stdio.h>
#include <time.h>

static __attribute__((noinline)) void spin(void)
{
	while (clock() < CLOCKS_PER_SEC / 5)
		for (long turn = 0; turn < 1000000; turn++)
			__asm__ volatile("");
}

int main(void)
{
	spin();
	puts("done");
	return 0;
}
