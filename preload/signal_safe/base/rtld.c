#include "preload/signal_safe/base/rtld.h"

#include <link.h>
#include <pthread.h>

/* DL_NNS, and bounds on sizes in words. */
enum { MAX_NAMESPACES = 16, LEAST_NAMESPACE = 8, MOST_NAMESPACE = 28, MOST_LINK_MAP = 136 };

extern const uint64_t _rtld_global[] __attribute__((weak));
extern const Elf64_Ehdr __ehdr_start __attribute__((visibility("hidden")));

/*
 * _rtld_global begins with the array of namespaces, and then has the number of those in use. The
 * others are all zeros, so only the right size of an element leads to such a number.
 */
static bool find_namespaces(struct pp_rtld *rtld)
{
	for (size_t words = LEAST_NAMESPACE; words <= MOST_NAMESPACE; words++) {
		const uint64_t *count = _rtld_global + MAX_NAMESPACES * words;

		if (*count == 0 || *count > MAX_NAMESPACES)
			continue;
		const uint64_t *unused = _rtld_global + *count * words;

		while (unused < count && *unused == 0)
			unused++;
		if (unused == count) {
			rtld->namespaces = (const char *)_rtld_global;
			rtld->namespace_size = words * sizeof(uint64_t);
			rtld->namespace_count = (const void *)count;
			return true;
		}
	}
	return false;
}

/* The count of loads comes after two or three recursive mutexes. */
static bool find_loads(struct pp_rtld *rtld)
{
	const pthread_mutex_t *first = (const void *)(rtld->namespace_count + 1), *end = first;

	while (end < first + 3 && end->__data.__kind == PTHREAD_MUTEX_RECURSIVE_NP)
		end++;
	rtld->loads = (const void *)end;
	return end >= first + 2 && *rtld->loads >= pp_rtld_namespace(rtld, 0)->count &&
	       *rtld->loads <= UINT32_MAX;
}

static const struct pp_link_map *own_map(const struct pp_rtld *rtld)
{
	for (size_t i = 0; i < *rtld->namespace_count; i++) {
		for (const struct pp_link_map *map = pp_rtld_namespace(rtld, i)->first; map;
		     map = map->next) {
			if (map->dynamic_avma == (uintptr_t)_DYNAMIC)
				return map;
		}
	}
	return NULL;
}

/* Our own link_map has values that are known. In it the headers come before the range. */
static bool find_fields(struct pp_rtld *rtld)
{
	const struct pp_link_map *map = own_map(rtld);
	const uint64_t *words = (const void *)map;

	rtld->headers_offset = 0;
	for (size_t i = sizeof(*map) / sizeof(*words); map && i < MOST_LINK_MAP; i++) {
		if (!rtld->headers_offset) {
			if (words[i] == map->bias + __ehdr_start.e_entry &&
			    (uint16_t)words[i + 1] == __ehdr_start.e_phnum)
				rtld->headers_offset = i * sizeof(*words) -
						       offsetof(struct pp_link_headers, entry_avma);
		} else if (words[i] == (uintptr_t)&__ehdr_start &&
			   words[i + 1] > (uintptr_t)_DYNAMIC) {
			rtld->range_offset = i * sizeof(*words);
			return true;
		}
	}
	return false;
}

bool pp_rtld_find(struct pp_rtld *rtld_ret)
{
	return _rtld_global && find_namespaces(rtld_ret) && find_loads(rtld_ret) &&
	       find_fields(rtld_ret);
}
