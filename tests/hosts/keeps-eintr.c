/* A handler without SA_RESTART interrupts a call, even if the profiler's signal is delivered just before it.
 * sampled: main;afterwards
 */
#include "host.h"
#include <sys/syscall.h>
static int ends[2];
static pid_t reader;
static void on_usr2(int number)
{
	(void)number;
}
/* Stopped, it takes both signals at once: first the profiler's, then the host's. */
static void interrupt_reader(void)
{
	char path[64], text[64] = "", in_read[16];
	int length = snprintf(in_read, sizeof in_read, "%d ", SYS_read);
	snprintf(path, sizeof path, "/proc/%d/syscall", reader);
	for (int fd = open(path, O_RDONLY); strncmp(text, in_read, length) != 0; usleep(1000))
		REQUIRE(pread(fd, text, sizeof text - 1, 0) > 0);
	REQUIRE(kill(reader, SIGSTOP) == 0 && waitpid(reader, NULL, WUNTRACED) == reader);
	syscall(SYS_tgkill, reader, reader, SIGURG);
	kill(reader, SIGUSR2);
	kill(reader, SIGCONT);
}
FRAME void afterwards(void)
{
	BURN(200);
}
int main(void)
{
	char byte;
	REQUIRE(pipe(ends) == 0);
	sigaction(SIGUSR2, &(struct sigaction){ .sa_handler = on_usr2 }, NULL);
	if ((reader = fork()) == 0) {
		alarm(10);
		_exit(read(ends[0], &byte, 1) == -1 && errno == EINTR ? 0 : 1);
	}
	interrupt_reader();
	reap(reader);
	afterwards();
	return 0;
}
