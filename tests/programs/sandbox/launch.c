/* launch CALL [PROGRAM...]: runs the program under a filter that kills for that system call; or works. */
#include "../../hosts/host.h"
#include "../../hosts/filter.h"

FRAME void work(void)
{
	BURN(120);
}

int main(int argc, char **argv)
{
	if (argc > 2) {
		forbid((const int[]){ atoi(argv[1]) }, 1, SECCOMP_RET_KILL_PROCESS, 0);
		execvp(argv[2], argv + 2);
		return 1;
	}
	work();
	return 0;
}
