/*
 * The start files of glibc 2.34 and later call a version of __libc_start_main that older ones lack.
 * The linker's --wrap sends that call here. Given no `init`, an old glibc runs no constructors of
 * the program's, and preprof-run has none.
 */
#include "config.h"

typedef int start_main(int (*main)(int, char **, char **), int argc, char **argv,
		       void (*init)(void), void (*fini)(void), void (*rtld_fini)(void),
		       void *stack_end);

start_main pp_first_start_main, pp_start_main __asm__("__wrap___libc_start_main");
__asm__(".symver pp_first_start_main, __libc_start_main@" PP_FIRST_GLIBC);

int pp_start_main(int (*main)(int, char **, char **), int argc, char **argv, void (*init)(void),
		  void (*fini)(void), void (*rtld_fini)(void), void *stack_end)
{
	return pp_first_start_main(main, argc, argv, init, fini, rtld_fini, stack_end);
}
