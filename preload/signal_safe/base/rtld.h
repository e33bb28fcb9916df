/*
 * The private state of glibc's loader, _rtld_global. Its layout differs between versions and
 * between distributions, so it is found from values that are known. Async-signal-safe.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_BASE_RTLD_H
#define PP_PRELOAD_SIGNAL_SAFE_BASE_RTLD_H

#include <elf.h>

#include "format/common.h"

/* How a struct link_map begins: the public fields, and l_real. */
struct pp_link_map {
	uint64_t bias;
	const char *name;
	uint64_t dynamic_avma;
	const struct pp_link_map *next, *previous;
	const struct pp_link_map *real; /* itself, but for the loader's proxy in a namespace */
};

/* l_phdr, l_entry and l_phnum, which lie further on in it. */
struct pp_link_headers {
	const Elf64_Phdr *first;
	uint64_t entry_avma;
	uint16_t count;
};

/* How a struct link_namespaces begins. The first object of the first one is the program. */
struct pp_link_namespace {
	const struct pp_link_map *_Atomic first;
	_Atomic uint32_t count;
};

struct pp_rtld {
	const char *namespaces;
	size_t namespace_size;
	const _Atomic uint64_t *namespace_count; /* _dl_nns */
	const _Atomic uint64_t *loads;		 /* _dl_load_adds */
	size_t headers_offset;			 /* of struct pp_link_headers in a link_map */
	size_t range_offset;			 /* of l_map_start and l_map_end in a link_map */
};

/* No object may be unloaded meanwhile. False if the loader is not glibc's, or not as expected. */
bool pp_rtld_find(struct pp_rtld *rtld_ret);

static inline const struct pp_link_namespace *pp_rtld_namespace(const struct pp_rtld *rtld,
								size_t index)
{
	return (const void *)(rtld->namespaces + index * rtld->namespace_size);
}

#endif
