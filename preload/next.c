#include "preload/next.h"

#include <dlfcn.h>

extern struct pp_next __start_pp_next[] __attribute__((visibility("hidden")));
extern struct pp_next __stop_pp_next[] __attribute__((visibility("hidden")));

void *pp_next_address(struct pp_next *next)
{
	void *address = next->address;

	if (!address)
		next->address = address = dlsym(RTLD_NEXT, next->name);
	return address;
}

void pp_next_start(void)
{
	for (struct pp_next *next = __start_pp_next; next < __stop_pp_next; next++)
		pp_next_address(next);
}
