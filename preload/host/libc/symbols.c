#include "preload/host/libc/symbols.h"

#include <link.h>
#include <sys/auxv.h>

#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/loader.h"
#include "preload/signal_safe/base/memory.h"

/* The list of objects, as glibc's loader and musl's show it to debuggers. */
#pragma weak _r_debug
extern struct r_debug *_dl_debug_addr __attribute__((weak));

/* NULL if the library is in a namespace that has another list, and the loader does not say. */
static const struct link_map *own_map(void)
{
	const struct r_debug *debug = &_dl_debug_addr ? _dl_debug_addr : &_r_debug;
	struct pp_loaded_object own;

	for (const struct link_map *map = debug ? debug->r_map : NULL; map; map = map->l_next) {
		if (map->l_ld == _DYNAMIC)
			return map;
	}
	return pp_loader_find_at_start((uintptr_t)_DYNAMIC, &own) ? own.map : NULL;
}

struct pp_memory pp_memory_in_place(void)
{
	static const struct pp_target target = { 0 };

	return (struct pp_memory){ &target, pp_view_in_place(PP_LEAST_PAGE_BYTES, INT64_MAX) };
}

static void begin_at(struct pp_symbol_search *search, const struct link_map *map)
{
	*search = (struct pp_symbol_search){ map, .memory = pp_memory_in_place() };
}

static const struct link_map *first_map(const struct link_map *map)
{
	while (map && map->l_prev)
		map = map->l_prev;
	return map;
}

/* A library that was loaded with dlopen finds libc among its own dependencies. */
void pp_symbols_begin(struct pp_symbol_search *search)
{
	const struct link_map *own = own_map();

	begin_at(search, first_map(own));
	for (const struct link_map *map = search->next; map && map != own; map = map->l_next) {
		begin_at(search, map);
		if (pp_symbols_advance(search) && pp_symbols_find(search, "__ctype_b_loc", NULL) &&
		    pp_symbols_find(search, "__libc_start_main", NULL)) {
			begin_at(search, map);
			return;
		}
	}
	begin_at(search, own ? own->l_next : NULL);
}

bool pp_symbols_advance(struct pp_symbol_search *search)
{
	const struct link_map *map = search->next;

	if (!map)
		return false;
	search->next = map->l_next;
	search->symbols = pp_elf_symbols_at(&search->memory, map->l_addr, (uintptr_t)map->l_ld);
	return true;
}

void *pp_symbols_find(const struct pp_symbol_search *search, const char *name, const char *version)
{
	const Elf64_Sym *symbol =
		(const void *)pp_elf_symbol_entry(&search->symbols, name, version);

	if (!symbol)
		return NULL;
	void *address = (void *)(search->symbols.elf.bias + symbol->st_value);

	if (ELF64_ST_TYPE(symbol->st_info) != STT_GNU_IFUNC)
		return address;
	return ((void *(*)(uint64_t hardware, void *more))address)(getauxval(AT_HWCAP), NULL);
}

/* A copy of this library defines that version too. */
bool pp_symbols_are_glibcs(const struct pp_symbol_search *search)
{
	return pp_elf_symbols_version(&search->symbols, PP_FIRST_LIBC_VERSION) != 0 &&
	       !pp_symbols_find(search, "preprof_interface", NULL);
}

bool pp_is_in_glibc(const void *address)
{
	struct pp_loaded_object object;
	struct pp_symbol_search search;

	begin_at(&search, pp_loader_find((uintptr_t)address, &object) ? object.map : NULL);
	return pp_symbols_advance(&search) && pp_symbols_are_glibcs(&search);
}

static void *find_from_here(struct pp_symbol_search *search, const char *name, const char *version)
{
	void *address = NULL;

	while (!address && pp_symbols_advance(search))
		address = pp_symbols_find(search, name, version);
	return address;
}

void *pp_symbol_next(const char *name, const char *version)
{
	struct pp_symbol_search search;

	pp_symbols_begin(&search);
	return find_from_here(&search, name, version);
}

void *pp_symbol_first(const char *name)
{
	struct pp_symbol_search search;

	begin_at(&search, first_map(own_map()));
	return find_from_here(&search, name, NULL);
}
