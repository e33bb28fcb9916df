/*
 * dlsym, interposed. A lookup through a handle on libc, as ctypes and other foreign function
 * interfaces make it, would find libc's own setuid or sigaction and so go around ours.
 * Context: the program's threads, also before any constructor has run.
 */
#include <dlfcn.h>

#include "preload/host/libc/glibc.h"
#include "preload/host/libc/interpose.h"
#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"
#include "unwind/elf/loaded_elf.h"

typedef void *dlsym_fn(void *handle, const char *name);

/* musl has no dlvsym, so there the function is taken from the symbol table beside dlinfo. */
static dlsym_fn *libc_dlsym(void)
{
	struct pp_memory memory = { .target = &pp_own_memory };
	struct pp_elf libc;
	Dl_info found;

	if (dlvsym)
		return dlvsym(RTLD_NEXT, "dlsym", PP_FIRST_LIBC_VERSION);
	dladdr(dlinfo, &found);
	pp_elf_open(&memory, (uintptr_t)found.dli_fbase, &libc);
	return (dlsym_fn *)pp_elf_export(&libc, "dlsym");
}

static dlsym_fn *next_dlsym(void)
{
	static dlsym_fn *_Atomic next;

	if (!next)
		next = libc_dlsym()(RTLD_NEXT, "dlsym");
	return next;
}

static void *find_through_handle(void *handle, const char *name)
{
	void *address = next_dlsym()(handle, name);

	if (!address)
		return NULL;
	PP_FOR_EACH_COMPONENT(each) {
		if ((*each)->symbol_found)
			address = (*each)->symbol_found(name, address);
	}
	return pp_interposer_of(address);
}

/* What RTLD_DEFAULT and RTLD_NEXT find depends on who calls, so no frame of ours may lie between.
 */
static __attribute__((used)) dlsym_fn *choose_dlsym(void *handle)
{
	return handle == RTLD_DEFAULT || handle == RTLD_NEXT || !pp_is_active()
		       ? next_dlsym()
		       : find_through_handle;
}

PP_DEFINE_FORWARDER(dlsym, choose_dlsym);
