#include "preload/host/libc/interpose.h"

#include <link.h>

#include "preload/host/libc/symbols.h"

/* Returns whether any is still missing. */
static bool take_from(const struct pp_symbol_search *object)
{
	bool is_any_missing = false;

	PP_FOR_EACH_REAL(each) {
		void *address = each->address ?: pp_symbols_find(object, each->name, each->version);

		atomic_store_explicit(&each->address, address, memory_order_release);
		is_any_missing |= !address;
	}
	return is_any_missing;
}

static void find_all_once(void)
{
	static atomic_bool is_done;
	struct pp_symbol_search search;

	if (is_done)
		return;
	for (pp_symbols_begin(&search); pp_symbols_advance(&search) && take_from(&search);)
		continue;
	is_done = true;
}

/*
 * Called once by dl_iterate_phdr, which holds the loader's lock. The object's other functions are
 * taken too, since the first call of one may come where that lock cannot be had.
 */
static int find_late(struct dl_phdr_info *info __attribute__((unused)),
		     size_t size __attribute__((unused)), void *context)
{
	struct pp_real_function *function = context;
	struct pp_symbol_search search;

	for (pp_symbols_begin(&search); !function->address && pp_symbols_advance(&search);) {
		/* Only glibc's own, which stay loaded. A plugin may have any name, and may go. */
		if (pp_symbols_are_glibcs(&search) &&
		    pp_symbols_find(&search, function->name, function->version))
			take_from(&search);
	}
	return 1;
}

static long fail(void)
{
	errno = ENOSYS;
	return -1;
}

bool pp_real_is_found(const struct pp_real_function *function)
{
	if (!function->address)
		find_all_once();
	return function->address;
}

void *pp_real_find(struct pp_real_function *function)
{
	if (!pp_real_is_found(function))
		dl_iterate_phdr(find_late, function);
	return function->address;
}

void *pp_real_address(struct pp_real_function *function)
{
	return pp_real_find(function) ?: (void *)fail;
}

void *pp_real_address_named(const char *name)
{
	PP_FOR_EACH_REAL(each) {
		if (each->ours && __builtin_strcmp(each->name, name) == 0)
			return pp_real_find(each);
	}
	return NULL;
}

void *pp_interposer_of(void *address)
{
	PP_FOR_EACH_REAL(each) {
		if (each->address == address && each->ours)
			return each->ours;
	}
	return address;
}
