/* A filter kills for process_vm_readv from the start. The program names the loader before libc, so libc looks as if it could be unloaded.
 * before: cc -shared -nostdlib -Wl,-soname,ld-linux-x86-64.so.2 -xc /dev/null -o loader.so
 * build: -Wl,--no-as-needed,--allow-shlib-undefined loader.so
 * cpu: x86_64
 * sampled: main;confined
 */
#include "host.h"
#include "filter.h"
FRAME void confined(void)
{
	BURN(100);
}
int main(int count, char **words)
{
	if (count == 1) {
		forbid((const int[]){ SYS_process_vm_readv }, 1, SECCOMP_RET_KILL_PROCESS, 0);
		return execl(words[0], words[0], "again", NULL);
	}
	confined();
	return 0;
}
