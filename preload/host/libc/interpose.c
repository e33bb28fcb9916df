#include "preload/host/libc/interpose.h"

#include "preload/host/libc/glibc.h"

extern struct pp_next __start_pp_next[] __attribute__((visibility("hidden")));
extern struct pp_next __stop_pp_next[] __attribute__((visibility("hidden")));

void *pp_next_address(struct pp_next *next)
{
	void *address = next->address;

	if (address)
		return address;
	address = dlsym(RTLD_NEXT, next->name);
	/* Before glibc 2.36 that finds the first version. */
	if (next->version && dlvsym && address == dlvsym(RTLD_NEXT, next->name, "GLIBC_2.2.5"))
		address = dlvsym(RTLD_NEXT, next->name, next->version);
	next->address = address;
	return address;
}

void pp_next_start(void)
{
	for (struct pp_next *next = __start_pp_next; next < __stop_pp_next; next++)
		pp_next_address(next);
}
