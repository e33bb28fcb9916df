#include "preload/host/libc/withdraw.h"

#include <link.h>

#include "preload/host/libc/imports.h"
#include "preload/host/libc/interpose.h"
#include "preload/host/libc/symbols.h"
#include "preload/signal_safe/arch/arch.h"

extern const Elf64_Ehdr __ehdr_start __attribute__((visibility("hidden")));

static void *unbind_if_missing(const char *name __attribute__((unused)),
			       uint64_t slot_avma __attribute__((unused)), void *target)
{
	if ((uintptr_t)target < (uintptr_t)&__ehdr_start ||
	    (uintptr_t)target >= (uintptr_t)_DYNAMIC)
		return target;
	PP_FOR_EACH_REAL(each) {
		if (each->ours == target && !each->address)
			return NULL;
	}
	return target;
}

void pp_withdraw_missing_functions(void)
{
	struct pp_memory memory = pp_memory_in_place();
	struct pp_elf own;
	bool is_any_missing = false;

	PP_FOR_EACH_REAL(each) {
		if (pp_real_is_found(each) || !each->ours)
			continue;
		is_any_missing =
			is_any_missing || pp_elf_open(&memory, (uintptr_t)&__ehdr_start, &own);
		if (is_any_missing)
			pp_exports_hide(&own, each->name, each->version ?: PP_FIRST_LIBC_VERSION);
	}
	if (is_any_missing)
		pp_imports_choose(unbind_if_missing);
}
