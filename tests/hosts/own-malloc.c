/* The host has its own allocator, environment and string functions, and nothing may call them.
 * build: -fno-builtin -rdynamic
 * sampled: main;work
 */
#include "host.h"
#define NEVER                                                                                      \
	{                                                                                          \
		_exit(3);                                                                          \
	}
void *malloc(size_t size __attribute__((unused))) NEVER
	void *calloc(size_t count __attribute__((unused)),
		     size_t size __attribute__((unused))) NEVER
	char *getenv(const char *name __attribute__((unused))) NEVER
	int setenv(const char *name __attribute__((unused)),
		   const char *value __attribute__((unused)),
		   int replace __attribute__((unused))) NEVER size_t
	strlen(const char *text __attribute__((unused))) NEVER FRAME void work(void)
{
	BURN(300);
}
int main(void)
{
	work();
	return 0;
}
