/* The host shuts its unwind tables and makes its code execute-only, with every signal blocked and without.
 * build: -Wl,-z,now,-z,separate-code
 * sampled: main;afterwards
 * cut: while_shut
 */
#include "host.h"
#include <link.h>
static char *tables;
static int find_tables(struct dl_phdr_info *info, size_t size, void *none)
{
	TIMES(info->dlpi_phnum)
		if (info->dlpi_phdr[turn_].p_type == PT_GNU_EH_FRAME)
			tables =
				page_of((void *)(info->dlpi_addr + info->dlpi_phdr[turn_].p_vaddr));
	return size > 0 && !none;
}
static void on_fault(int number)
{
	_exit(number);
}
FRAME void while_shut(void)
{
	TIMES(200000000)
		__asm__ volatile("");
}
FRAME void afterwards(void)
{
	BURN(100);
}
int main(void)
{
	struct sigaction action = { .sa_handler = on_fault, .sa_flags = SA_RESETHAND };
	sigset_t all;
	dl_iterate_phdr(find_tables, NULL);
	sigfillset(&all);
	REQUIRE(mprotect(page_of(while_shut), 1, PROT_EXEC) == 0);
	mprotect(tables, 1, PROT_NONE);
	while_shut();
	sigaction(SIGSEGV, &action, NULL);
	while_shut();
	sigprocmask(SIG_BLOCK, &all, NULL);
	kill(getpid(), SIGBUS);
	while_shut();
	mprotect(tables, 1, PROT_READ);
	REQUIRE(sigaction(SIGSEGV, NULL, &action) == 0 && action.sa_handler == on_fault);
	REQUIRE(sigpending(&all) == 0 && sigismember(&all, SIGBUS));
	afterwards();
	return 0;
}
