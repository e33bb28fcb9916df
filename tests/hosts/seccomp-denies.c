/* A filter from before the exec refuses perf events and close_range, as containers do, and kills for debugging calls.
 * sampled: main;confined
 */
#include "host.h"
#include "filter.h"
static const int calls[] = { SYS_perf_event_open, SYS_close_range, SYS_unshare };
FRAME void confined(void)
{
	BURN(300);
}
int main(int count, char **words)
{
	if (count > 1) {
		confined();
		return 0;
	}
	forbid(calls, sizeof calls / sizeof *calls, SECCOMP_RET_ERRNO | EPERM, 0);
	forbid((const int[]){ SYS_process_vm_readv, SYS_ptrace }, 2, SECCOMP_RET_KILL_PROCESS, 0);
	return execl(words[0], words[0], "again", NULL);
}
