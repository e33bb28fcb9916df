/*
 * Threads that wait in poll under frames of every shape, over the remains of earlier calls. poll
 * does not save rbp, and the kernel does not publish it.
 */
#include <alloca.h>

#include "host.h"

#define STAY() __asm__ volatile("" ::: "memory")
#define WAIT() REQUIRE(poll(NULL, 0, wait_ms) == 0)
#define GROW(size) __asm__ volatile("" : : "r"(alloca(size)) : "memory")
#define NAMED __attribute__((noinline, used))

static volatile int size = 700, choice = 3;
static int wait_ms;

NAMED void earlier(int depth)
{
	if (depth)
		earlier(depth - 1);
	STAY();
}

NAMED void fixed(void)
{
	earlier(40);
	WAIT();
	STAY();
}

NAMED void huge(void)
{
	char buffer[100000];

	earlier(40);
	__asm__ volatile("" : : "r"(buffer) : "memory");
	WAIT();
	STAY();
}

NAMED void growing(void)
{
	earlier(40);
	GROW(size);
	WAIT();
	STAY();
}

NAMED void by_pointer(void)
{
	earlier(40);
	GROW(size);
	WAIT();
}

NAMED void aligned(void)
{
	char buffer[64] __attribute__((aligned(256)));

	earlier(40);
	__asm__ volatile("" : : "r"(buffer) : "memory");
	WAIT();
	STAY();
}

/* gcc keeps the CFA of this one in a stack slot, and describes that by an expression. */
NAMED void aligned_growing(void)
{
	char buffer[64] __attribute__((aligned(256))), sized[size];

	earlier(40);
	__asm__ volatile("" : : "r"(buffer), "r"(sized) : "memory");
	WAIT();
	STAY();
}

NAMED void switching(void)
{
	earlier(40);
	switch (choice) {
	case 0:
		earlier(1);
		break;
	case 1:
		getpid();
		break;
	case 2:
		getuid();
		break;
	case 3:
		WAIT();
		break;
	case 4:
		getgid();
		break;
	case 5:
		getppid();
		break;
	default:
		break;
	}
	STAY();
}

NAMED void recursive(int depth)
{
	GROW(size);
	if (depth)
		recursive(depth - 1);
	else
		WAIT();
	STAY();
}

static void (*volatile pointer)(void) = by_pointer;

#define CALLER(name, call)                                                                         \
	static void *call_##name(void *unused)                                                     \
	{                                                                                          \
		call;                                                                              \
		STAY();                                                                            \
		return unused;                                                                     \
	}

CALLER(fixed, fixed())
CALLER(huge, huge())
CALLER(growing, growing())
CALLER(by_pointer, pointer())
CALLER(aligned, aligned())
CALLER(aligned_growing, aligned_growing())
CALLER(switching, switching())
CALLER(recursive, recursive(2))

int main(int argc, char **argv)
{
	wait_ms = atoi(argv[argc - 1]);

	pthread_t threads[] = { start(call_fixed),     start(call_huge),
				start(call_growing),   start(call_by_pointer),
				start(call_aligned),   start(call_aligned_growing),
				start(call_switching), start(call_recursive) };

	for (size_t i = 0; i < sizeof(threads) / sizeof(*threads); i++)
		pthread_join(threads[i], NULL);
	return 0;
}
