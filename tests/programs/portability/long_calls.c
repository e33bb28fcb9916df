/*
 * Long reads, which a pending signal cuts short, and short waits, in turns with user code; on the
 * first thread and on one that ends. Prints the system time and the whole, in ms, as ticks count.
 */
#define COUNT_TICKS
#include "host.h"

#define USER_CLOCK ((clockid_t)(~0U << 3 | 5))

static char block[8 << 20];
static double system_ms, all_ms;

FRAME void in_kernel(int zero)
{
	FOR_CPU_MS(20) {
		REQUIRE(read(zero, block, sizeof(block)) == sizeof(block));
		REQUIRE(ppoll(NULL, 0, &(struct timespec){ 0, 10000 }, NULL) == 0);
	}
}

FRAME void in_user(void)
{
	BURN(20);
}

FRAME void *work(void *none)
{
	int zero = open("/dev/zero", O_RDONLY);

	TIMES(5) {
		in_user();
		in_kernel(zero);
	}
	system_ms += clock_ms(WORK_CLOCK) - clock_ms(USER_CLOCK);
	all_ms += clock_ms(WORK_CLOCK);
	return none;
}

int main(void)
{
	pthread_join(start(work), NULL);
	work(NULL);
	printf("%f %f\n", system_ms, all_ms);
	return 0;
}
