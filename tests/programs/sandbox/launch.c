/*
 *	launch CALL PROGRAM...	runs the program under a filter that kills for that system call
 *	launch [MILLISECONDS]	works
 */
#include "../../hosts/host.h"
#include "../../hosts/filter.h"

FRAME void work(int ms)
{
	BURN(ms);
}

int main(int argc, char **argv)
{
	if (argc > 2) {
		forbid((const int[]){ atoi(argv[1]) }, 1, SECCOMP_RET_KILL_PROCESS, 0);
		execvp(argv[2], argv + 2);
		return 1;
	}
	work(argc > 1 ? atoi(argv[1]) : 120);
	return 0;
}
