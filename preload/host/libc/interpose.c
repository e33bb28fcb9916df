#include "preload/host/libc/interpose.h"

#include "preload/host/libc/glibc.h"
#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/memory.h"
#include "unwind/elf/loaded_elf.h"
#include "unwind/memory/target.h"

/* The linker defines these for the section. */
extern struct pp_real_function __start_pp_real_functions[] __attribute__((visibility("hidden")));
extern struct pp_real_function __stop_pp_real_functions[] __attribute__((visibility("hidden")));

/* musl has no dlvsym, so there the function is taken from the symbol table beside dlinfo. */
static pp_dlsym_fn *libc_dlsym(void)
{
	struct pp_memory memory = { .target = &pp_own_memory };
	struct pp_elf libc;
	Dl_info found;

	if (dlvsym)
		return dlvsym(RTLD_NEXT, "dlsym", PP_FIRST_LIBC_VERSION);
	dladdr(dlinfo, &found);
	pp_elf_open(&memory, (uintptr_t)found.dli_fbase, &libc);
	return (pp_dlsym_fn *)pp_elf_export(&libc, "dlsym");
}

pp_dlsym_fn *pp_real_dlsym(void)
{
	static pp_dlsym_fn *_Atomic next;

	if (!next)
		next = libc_dlsym()(RTLD_NEXT, "dlsym");
	return next;
}

void *pp_real_address(struct pp_real_function *function)
{
	void *address = function->address;

	if (address)
		return address;
	address = pp_real_dlsym()(RTLD_NEXT, function->name);
	/* Before glibc 2.36 that finds the oldest version, and not the default one. */
	if (function->version && dlvsym &&
	    (function->is_obsolete
		     ? !address
		     : address == dlvsym(RTLD_NEXT, function->name, PP_FIRST_LIBC_VERSION)))
		address = dlvsym(RTLD_NEXT, function->name, function->version);
	function->address = address;
	return address;
}

void *pp_real_address_from_libc(struct pp_real_function *function)
{
	if (!function->address)
		function->address = libc_dlsym()(RTLD_NEXT, function->name);
	return function->address;
}

void *pp_real_address_named(const char *name)
{
	for (struct pp_real_function *each = __start_pp_real_functions;
	     each < __stop_pp_real_functions; each++) {
		if (!each->version && __builtin_strcmp(each->name, name) == 0)
			return pp_real_address_from_libc(each);
	}
	return NULL;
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
	     each < __stop_pp_real_functions; each++) {
		if (!each->is_obsolete)
			pp_real_address(each);
	}
}
