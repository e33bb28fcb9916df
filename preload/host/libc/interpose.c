#include "preload/host/libc/interpose.h"

#include "preload/host/libc/glibc.h"
#include "preload/signal_safe/arch/arch.h"

/* The linker defines these for the section. */
extern struct pp_real_function __start_pp_real_functions[] __attribute__((visibility("hidden")));
extern struct pp_real_function __stop_pp_real_functions[] __attribute__((visibility("hidden")));

void *pp_real_address(struct pp_real_function *function)
{
	void *address = function->address;

	if (address)
		return address;
	address = dlsym(RTLD_NEXT, function->name);
	/* Before glibc 2.36 that finds the oldest version, and not the default one. */
	if (function->version && dlvsym &&
	    address == dlvsym(RTLD_NEXT, function->name, PP_FIRST_LIBC_VERSION))
		address = dlvsym(RTLD_NEXT, function->name, function->version);
	function->address = address;
	return address;
}

void *pp_interposer_of(void *address)
{
	for (struct pp_real_function *each = __start_pp_real_functions;
	     each < __stop_pp_real_functions; each++) {
		if (each->address == address)
			return each->ours;
	}
	return address;
}

void pp_real_resolve_all(void)
{
	for (struct pp_real_function *each = __start_pp_real_functions;
	     each < __stop_pp_real_functions; each++)
		pp_real_address(each);
}
