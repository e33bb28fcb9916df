#include "preload/host/libc/eligible.h"

#include <link.h>
#include <sys/auxv.h>

#include "format/text.h"
#include "preload/host/libc/env.h"
#include "preload/host/libc/glibc.h"
#include "preload/host/libc/symbols.h"
#include "preload/signal_safe/base/loader.h"
#include "preload/signal_safe/state/modules.h"
#include "preload/signal_safe/state/process.h"

/* NULL if there is none. */
static const struct link_map *map_of(const void *address)
{
	struct pp_loaded_object object;

	return pp_loader_find_at_start((uintptr_t)address, &object) ? object.map : NULL;
}

bool pp_is_preloaded(void)
{
	const struct link_map *map = map_of(&pp_process);
	const struct link_map *libc = map ? map_of(gnu_get_libc_version()) : NULL;

	while (map && map != libc)
		map = map->l_next;
	return map;
}

/* Two copies would each take the other's signals for their own. */
static bool is_first_copy(void)
{
	const struct link_map *first = map_of(pp_symbol_first("preprof_interface"));

	/* The program itself, which is first in the list, may hold a copy of the table alone. */
	return !first || !first->l_prev || first == map_of(&pp_process);
}

/* Valgrind ends a program that makes a thread such as the sampler. */
static bool is_under_valgrind(void)
{
	return pp_find_after(pp_env_get("LD_PRELOAD") ?: "", "/vgpreload_core-");
}

/*
 * A position-independent Go program without cgo has a loader, but no use for libc. It replaces our
 * handler and the thread pointer by direct calls, and so is as good as static.
 */
static bool is_go_without_libc(void)
{
	uint64_t entry_avma = getauxval(AT_ENTRY);
	const struct link_map *program = map_of((const void *)entry_avma);

	if (!program || !program->l_ld)
		return false;
	for (const Elf64_Dyn *entry = program->l_ld; entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag == DT_NEEDED)
			return false;
	}
	return pp_modules_go_table(entry_avma, &(struct pp_go_table){ 0 });
}

bool pp_process_is_eligible(void)
{
	return pp_is_preloaded() && !getauxval(AT_SECURE) &&
	       strcmp(pp_env_get("PREPROF_RUN") ?: "", PP_NO_RUN) != 0 && !is_under_valgrind() &&
	       !is_go_without_libc();
}

bool pp_process_may_start(void)
{
	return pp_process_is_eligible() && is_first_copy();
}
