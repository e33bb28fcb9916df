/* Works in one thread, waits for orders in another, and answers each order with a line. */
#include "host.h"

#include <sched.h>

static FRAME void hot_loop(void)
{
	BURN(5);
}

/* Stacks that are deep and unlike each other fill a buffer quickly. */
static FRAME void wander(unsigned long path, int depth)
{
	if (depth == 0) {
		TIMES(2000)
			__asm__ volatile("");
		return;
	}
	path = path * 6364136223846793005 + 1;
	if (path >> 63) {
		wander(path, depth - 1);
		__asm__ volatile("nop");
	} else {
		wander(path, depth - 1);
	}
}

static void *work(void *is_deep)
{
	for (unsigned long round = 0;; round++) {
		if (is_deep)
			wander(round, 3000);
		else
			hot_loop();
	}
	return NULL;
}

static void start_work(void *is_deep)
{
	pthread_t thread;

	REQUIRE(pthread_create(&thread, NULL, work, is_deep) == 0);
}

static FRAME void await_order(char *order, int size)
{
	if (!fgets(order, size, stdin))
		exit(0);
}

/* The child takes the orders from here on. */
static void hand_on(void)
{
	pid_t child = fork();

	if (child > 0) {
		reap(child);
		exit(0);
	}
}

int main(void)
{
	char order[32];

	setlinebuf(stdout);
	puts("ready");
	for (;;) {
		await_order(order, sizeof(order));
		if (!strcmp(order, "work\n"))
			start_work(NULL);
		else if (!strcmp(order, "wander\n"))
			start_work("deep");
		else if (!strcmp(order, "fork\n"))
			hand_on();
		else if (!strcmp(order, "setuid\n"))
			REQUIRE(setgid(65534) == 0 && setuid(65534) == 0);
		else if (!strcmp(order, "seteuid\n"))
			REQUIRE(seteuid(65534) == 0 && seteuid(0) == 0);
		else if (!strcmp(order, "chroot\n"))
			REQUIRE(chroot("jail") == 0 && chdir("/") == 0);
		else if (!strcmp(order, "unshare\n"))
			REQUIRE(unshare(CLONE_NEWUSER) == 0 || errno != EINVAL);
		else if (!strcmp(order, "exec\n"))
			execl("/bin/true", "true", NULL);
		else if (!strcmp(order, "exec-nothing\n"))
			execl("/dev/null", "nothing", NULL);
		else if (!strcmp(order, "exit\n"))
			exit(7);
		printf("%d\n", getpid());
	}
}
