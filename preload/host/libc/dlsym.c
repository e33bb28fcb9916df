/*
 * dlsym, interposed. A lookup through a handle on libc, as ctypes and other foreign function
 * interfaces make it, would find libc's own setuid or sigaction and so go around ours.
 * Context: the program's threads, also before any constructor has run.
 */
#include <dlfcn.h>

#include "preload/host/libc/interpose.h"
#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"

PP_INTERPOSE(dlsym);

static void *find_through_handle(void *handle, const char *name)
{
	void *address = PP_REAL(dlsym)(handle, name);

	if (!address)
		return NULL;
	PP_FOR_EACH_COMPONENT(each) {
		if ((*each)->symbol_found)
			address = (*each)->symbol_found(name, address);
	}
	/* It may be in a libpthread that has just been loaded. */
	pp_real_address_named(name);
	return pp_interposer_of(address);
}

/*
 * What RTLD_DEFAULT and RTLD_NEXT find depends on who calls, so no frame of ours may lie between.
 */
static __attribute__((used)) __typeof__(&dlsym) choose_dlsym(void *handle)
{
	return handle == RTLD_DEFAULT || handle == RTLD_NEXT || !pp_is_active()
		       ? PP_REAL(dlsym)
		       : find_through_handle;
}

PP_DEFINE_FORWARDER(dlsym, choose_dlsym);
