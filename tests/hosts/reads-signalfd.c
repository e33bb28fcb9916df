/* The host blocks SIGURG and reads it from a descriptor, as PostgreSQL does.
 * sampled: main;serve
 * sampled: main;afterwards
 */
#include "host.h"
#include <sys/signalfd.h>
FRAME void serve(int fd)
{
	struct signalfd_siginfo info;
	TIMES(20) {
		BURN(20);
		REQUIRE(read(fd, &info, sizeof info) == -1 && errno == EAGAIN);
		REQUIRE(kill(getpid(), SIGURG) == 0);
		REQUIRE(read(fd, &info, sizeof info) == sizeof info &&
			info.ssi_pid == (unsigned)getpid());
	}
}
FRAME void afterwards(void)
{
	BURN(100);
}
int main(void)
{
	sigset_t urgent;
	sigemptyset(&urgent);
	sigaddset(&urgent, SIGURG);
	sigprocmask(SIG_BLOCK, &urgent, NULL);
	signal(SIGURG, _exit);
	serve(signalfd(-1, &urgent, SFD_NONBLOCK));
	REQUIRE(signal(SIGURG, SIG_DFL) == _exit && signal(SIGPROF, SIG_IGN) == SIG_DFL);
	afterwards();
	return 0;
}
