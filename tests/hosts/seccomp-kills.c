/* A filter on all threads kills for the profiler's calls: in threads, children and after an exec.
 * sampled: main;confined
 */
#include "host.h"
#include "filter.h"
#include <spawn.h>
static const int calls[] = {
	SYS_perf_event_open, SYS_timer_create, SYS_timer_settime, SYS_timer_delete,
	SYS_sigaltstack,     SYS_tgkill,       SYS_getdents64,	  SYS_process_vm_readv,
	SYS_socket,	     SYS_close_range,  SYS_uname,	  SYS_prctl
};
FRAME void confined(void)
{
	BURN(300);
}
static void *brief(void *none)
{
	BURN(20);
	return none;
}
int main(int count, char **words)
{
	if (count > 1)
		return 0;
	char *own_variables[64] = { NULL };
	for (int i = 0; i < 63 && environ[i]; i++)
		own_variables[i] = strdup(environ[i]);
	forbid(calls, sizeof calls / sizeof *calls, SECCOMP_RET_KILL_PROCESS,
	       SECCOMP_FILTER_FLAG_TSYNC);
	confined();
	pthread_join(start(brief), NULL);
	pid_t child = fork();
	if (child == 0) {
		brief(NULL);
		execl(words[0], words[0], "again", NULL);
		_exit(1);
	}
	reap(child);
	REQUIRE(posix_spawn(&child, words[0], NULL, NULL, (char *[]){ words[0], "again", NULL },
			    own_variables) == 0);
	reap(child);
	return 0;
}
