/* MARK(name) prints "name ADDRESS LINE": an address in the file that lies on that very line. */
#ifndef PP_TESTS_MARK_H
#define PP_TESTS_MARK_H

#include <link.h>
#include <stdio.h>

#define INLINE static inline __attribute__((always_inline))
#define FRAME __attribute__((noinline))
#define MARK(name) mark(name, __LINE__)

static int take_bias(struct dl_phdr_info *program, size_t size, void *bias)
{
	(void)size;
	*(size_t *)bias = program->dlpi_addr;
	return 1;
}

static FRAME void mark(const char *name, int line)
{
	size_t bias = 0;

	dl_iterate_phdr(take_bias, &bias);
	printf("%s %zx %d\n", name, (size_t)__builtin_return_address(0) - 1 - bias, line);
}

#endif
