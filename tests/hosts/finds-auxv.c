/* A child finds the auxiliary vector after the environment on its first stack, as Go and Zig do.
 * sampled: main;work
 */
#include "host.h"
#include <sys/auxv.h>
FRAME void work(void)
{
	BURN(100);
}
int main(int count, char **words)
{
	char **entry = words + count + 1;
	while (*entry++)
		continue;
	const Elf64_auxv_t *pair = (void *)entry;
	while (pair->a_type != AT_NULL && pair->a_type != AT_PAGESZ)
		pair++;
	REQUIRE(pair->a_un.a_val == getauxval(AT_PAGESZ));
	if (count == 1)
		return execl(words[0], words[0], "again", NULL);
	work();
	return 0;
}
