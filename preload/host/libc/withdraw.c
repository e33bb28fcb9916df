#include "preload/host/libc/withdraw.h"

#include <link.h>

#include "preload/host/libc/imports.h"
#include "preload/host/libc/interpose.h"
#include "preload/host/libc/symbols.h"
#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/loader.h"

#pragma weak _r_debug

extern const Elf64_Ehdr __ehdr_start __attribute__((visibility("hidden")));

/* Then its object came with the program. Some that did are listed after the loader. */
static bool is_before_loader(uint64_t avma)
{
	struct pp_loaded_object object, loader;

	if (!pp_loader_find_at_start(avma, &object) ||
	    !pp_loader_find_at_start(_r_debug.r_brk, &loader))
		return false;
	const struct link_map *map = object.map;

	while (map && map != loader.map)
		map = map->l_next;
	return map;
}

/*
 * An earlier constructor may have loaded an object that needs the function, and has brought it
 * along: in libpthread, as some modules of NSS do, or as a substitute of its own.
 */
static void *target_in_late_object(struct pp_real_function *function)
{
	return pp_real_find(function) ? function->ours : pp_symbol_next(function->name, NULL);
}

static void *unbind_if_missing(const char *name __attribute__((unused)), uint64_t slot_avma,
			       void *target)
{
	if ((uintptr_t)target < (uintptr_t)&__ehdr_start ||
	    (uintptr_t)target >= (uintptr_t)_DYNAMIC)
		return target;
	PP_FOR_EACH_REAL(each) {
		if (each->ours == target && !each->address)
			return is_before_loader(slot_avma) ? NULL : target_in_late_object(each);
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
