#include "preload/host/heap/setup.h"

#include <limits.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "format/settings/settings.h"
#include "format/text.h"
#include "preload/blocking/heap/changes.h"
#include "preload/host/api/api.h"
#include "preload/host/heap/entry_points.h"
#include "preload/host/heap/sampling.h"
#include "preload/host/libc/eligible.h"
#include "preload/host/libc/env.h"
#include "preload/host/libc/imports.h"
#include "preload/host/libc/interpose.h"
#include "preload/host/sandbox/inherited.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/memory.h"

static struct pp_extent allocator;

/* The loader lists objects in the order in which it searches them. */
struct allocator_search {
	struct pp_memory memory;
	unsigned visited;
	bool is_past_own;
	struct pp_elf found; /* the first after ours that has malloc */
};

static bool holds(const struct pp_elf *elf, const void *address)
{
	struct pp_extent extent = pp_elf_extent(elf);

	return (uintptr_t)address - extent.avma < extent.size;
}

static void examine_earlier(const struct pp_elf *elf, const char *path, bool is_program)
{
	/* Only the first copy of the library records. This makes one before us take us for that. */
	if (!is_program)
		pp_exports_replace(elf, "preprof_interface", &pp_own_interface);
	if (pp_heap_setup.obstacle != PP_HEAP_SEEN || !pp_elf_export(elf, "malloc"))
		return;
	pp_heap_setup.obstacle = is_program ? PP_HEAP_IN_EXECUTABLE : PP_HEAP_PRELOADED_AHEAD;
	pp_heap_setup.allocator =
		pp_text_bytes(is_program ? (const char *)getauxval(AT_EXECFN) : path);
}

static int find_allocator(struct dl_phdr_info *info, size_t size __attribute__((unused)),
			  void *context)
{
	struct allocator_search *search = context;
	struct pp_elf elf = pp_elf_from_headers(&search->memory, info->dlpi_addr,
						(uintptr_t)info->dlpi_phdr, info->dlpi_phnum);

	if (holds(&elf, &allocator)) {
		search->is_past_own = true;
		return pp_heap_setup.obstacle != PP_HEAP_SEEN;
	}
	if (!search->is_past_own) {
		examine_earlier(&elf, info->dlpi_name, search->visited++ == 0);
		return 0;
	}
	if (!pp_elf_export(&elf, "malloc"))
		return 0;
	search->found = elf;
	pp_heap_setup.allocator = pp_text_bytes(info->dlpi_name);
	return 1;
}

static int exclude_earlier(struct dl_phdr_info *info, size_t size __attribute__((unused)),
			   void *context)
{
	struct allocator_search *search = context;
	struct pp_elf elf = pp_elf_from_headers(&search->memory, info->dlpi_addr,
						(uintptr_t)info->dlpi_phdr, info->dlpi_phnum);

	if (elf.headers_avma == search->found.headers_avma)
		return 1;
	pp_entry_points_exclude(&elf);
	return 0;
}

/* The program's path lies on the first thread's stack, where it may write its title. */
static void keep_allocator_path(void)
{
	static char path[PATH_MAX];

	pp_format(path, sizeof(path), "%.*s", (int)pp_heap_setup.allocator.size,
		  (const char *)pp_heap_setup.allocator.data);
	pp_heap_setup.allocator = pp_text_bytes(path);
}

static void examine_objects(void)
{
	_Atomic uint64_t avmas[64] = { 0 };
	struct pp_readable_pages pages = { avmas, PP_COUNT_OF(avmas) };
	const struct pp_target target = { .view = pp_view_own_memory, .context = &pages };
	struct allocator_search search = { .memory.target = &target };

	dl_iterate_phdr(find_allocator, &search);
	keep_allocator_path();
	if (!search.found.memory || pp_elf_export(&search.found, "gnu_get_libc_version"))
		return;
	allocator = pp_elf_extent(&search.found);
	dl_iterate_phdr(exclude_earlier, &search);
	pp_entry_points_wrap(&search.found);
}

/* 0 if the heap is not wanted. The constructor complains of a bad value. */
static uint32_t wanted_interval(void)
{
	struct pp_settings settings = pp_settings_default();

	if (pp_settings_set(&settings, "PREPROF_HEAP", pp_env_get("PREPROF_HEAP")) ||
	    pp_settings_set(&settings, "PREPROF_HEAP_INTERVAL",
			    pp_env_get("PREPROF_HEAP_INTERVAL")))
		return 0;
	return settings.no_heap ? 0 : pp_settings_heap_interval(&settings);
}

static void set_up_once(void)
{
	static atomic_bool has_begun;

	if (has_begun || atomic_exchange(&has_begun, true))
		return;
	uint32_t interval_bytes = pp_process_is_eligible() ? wanted_interval() : 0;

	if (interval_bytes > 0 && pp_inherited_allow_sampling()) {
		pp_heap_setup.interval_bytes = interval_bytes;
		pp_clock_use_vdso(getauxval(AT_SYSINFO_EHDR));
		examine_objects();
	}
	pp_heap_begin_sampling(pp_heap_setup.interval_bytes > 0 &&
			       pp_heap_setup.obstacle == PP_HEAP_SEEN);
}

void pp_heap_set_up(void)
{
	if (!environ)
		return;
	int error = errno;

	set_up_once();
	errno = error;
}

bool pp_heap_is_in_allocator(uint64_t avma)
{
	return avma - allocator.avma < allocator.size;
}

/* Before the library's own constructor, in case nothing has been allocated. */
__attribute__((constructor(101))) static void set_up_at_latest(void)
{
	set_up_once();
}
