/* Runs out of stack while it frees, and while it maps, and goes on, as some runtimes do. */
#include "host.h"

#include <alloca.h>
#include <limits.h>
#include <setjmp.h>

enum { STACK_SIZE = 32 << 10, BLOCKS = STACK_SIZE / 16 };

static void *blocks[BLOCKS];
static sigjmp_buf recovery;

static void recover(int number)
{
	siglongjmp(recovery, number);
}

static void free_one(int index)
{
	free(blocks[index]);
}

static void map_one(int index)
{
	munmap(mmap(NULL, index + 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), index + 1);
}

FRAME void descend(void (*step)(int), volatile int depth)
{
	step(depth);
	if (depth + 1 < BLOCKS)
		descend(step, depth + 1);
	REQUIRE(depth < 0);
}

static void *overflow(void *excess)
{
	static char handler_stack[64 << 10];

	__asm__ volatile("" : : "r"(alloca((size_t)excess)) : "memory");
	sigaltstack(&(stack_t){ .ss_sp = handler_stack, .ss_size = sizeof(handler_stack) }, NULL);
	if (!sigsetjmp(recovery, 1))
		descend(free_one, 0);
	if (!sigsetjmp(recovery, 1))
		descend(map_one, 0);
	free(malloc(1));
	map_one(0);
	return NULL;
}

int main(void)
{
	/* On arm64 the least stack is larger. The thread uses up the excess first. */
	size_t size = PTHREAD_STACK_MIN > STACK_SIZE ? PTHREAD_STACK_MIN : STACK_SIZE;
	pthread_attr_t small;
	pthread_t thread;

	for (int i = 0; i < BLOCKS; i++)
		blocks[i] = malloc(1);
	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = recover, .sa_flags = SA_ONSTACK },
		  NULL);
	pthread_attr_init(&small);
	REQUIRE(pthread_attr_setstacksize(&small, size) == 0);
	REQUIRE(pthread_create(&thread, &small, overflow, (void *)(size - STACK_SIZE)) == 0);
	return pthread_join(thread, NULL);
}
