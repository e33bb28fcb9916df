/*
 * What the library takes from glibc alone. A musl program in a profiled tree loads the library too,
 * and would die of a missing symbol; with these weak, it runs unprofiled.
 */
#ifndef PP_PRELOAD_HOST_LIBC_GLIBC_H
#define PP_PRELOAD_HOST_LIBC_GLIBC_H

#include <gnu/libc-version.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* Behind pthread_atfork and at_quick_exit, which are linked in statically. */
int __register_atfork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void),
		      void *object);
int __cxa_at_quick_exit(void (*handler)(void), void *object);

#pragma weak __cxa_at_quick_exit
#pragma weak __register_atfork

#pragma weak gnu_get_libc_version
#pragma weak on_exit

static inline bool pp_glibc_is_before(const char *version)
{
	return gnu_get_libc_version && strverscmp(gnu_get_libc_version(), version) < 0;
}

#endif
