/*
 * dlclose, interposed: a second object can come to the same address, so what is known of the first
 * must go. Context: the program's threads.
 */
#include <dlfcn.h>
#include <iconv.h>
#include <link.h>

#include "preload/blocking/unload_guard.h"
#include "preload/host/libc/interpose.h"
#include "preload/signal_safe/state/modules.h"
#include "preload/signal_safe/state/process.h"

PP_INTERPOSE(dlclose);
PP_INTERPOSE(iconv_close);

/*
 * Called once by dl_iterate_phdr, which holds the loader's lock: no object is unmapped meanwhile.
 */
static int forget_unloaded(struct dl_phdr_info *info, size_t size __attribute__((unused)),
			   void *context __attribute__((unused)))
{
	static unsigned long long removals;

	if (info->dlpi_subs != removals)
		pp_modules_forget_unloaded();
	removals = info->dlpi_subs;
	return 1;
}

static int unload(int (*real)(void *), void *handle)
{
	if (!pp_is_active())
		return real(handle);
	pp_modules_begin_unload();
	pp_unload_guard_wait();

	int result = real(handle);

	dl_iterate_phdr(forget_unloaded, NULL);
	pp_modules_end_unload();
	return result;
}

PP_EXPORT int dlclose(void *handle)
{
	return unload(PP_REAL(dlclose), handle);
}

/* Here libc unloads the gconv modules that have not been used lately, with no call of dlclose. */
PP_EXPORT int iconv_close(iconv_t converter)
{
	return unload(PP_REAL(iconv_close), converter);
}
