#include "preload/host/libc/interpose.h"

#include "preload/host/libc/glibc.h"

extern struct pp_real_function __start_pp_real_function[] __attribute__((visibility("hidden")));
extern struct pp_real_function __stop_pp_real_function[] __attribute__((visibility("hidden")));

void *pp_real_address(struct pp_real_function *next)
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

void pp_real_resolve_all(void)
{
	for (struct pp_real_function *next = __start_pp_real_function;
	     next < __stop_pp_real_function; next++)
		pp_real_address(next);
}
