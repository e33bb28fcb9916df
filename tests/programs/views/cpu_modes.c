/* Works in user code and in the kernel by turns, and prints the kernel's share by getrusage. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static __attribute__((noinline)) void compute(int turns)
{
	for (volatile int turn = 0; turn < turns; turn++)
		continue;
}

static __attribute__((noinline)) void ask_kernel(int fd)
{
	static char bytes[1 << 17];

	if (read(fd, bytes, sizeof(bytes)) < 0)
		abort();
}

static double seconds(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(void)
{
	int fd = open("/dev/urandom", O_RDONLY);
	struct rusage usage;

	while (clock() < CLOCKS_PER_SEC) {
		compute((int)(random() % 600000));
		ask_kernel(fd);
	}
	getrusage(RUSAGE_SELF, &usage);
	printf("%f\n",
	       100 * seconds(usage.ru_stime) / (seconds(usage.ru_utime) + seconds(usage.ru_stime)));
	return 0;
}
