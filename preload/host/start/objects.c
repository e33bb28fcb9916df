/* The objects that are loaded when the program starts. Context: the constructor. */
#include <link.h>

#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/loader.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/modules.h"
#include "unwind/elf/loaded_elf.h"
#include "unwind/memory/target.h"

/* The program is the first that dl_iterate_phdr visits. */
static int measure_program(struct dl_phdr_info *info, size_t size __attribute__((unused)),
			   void *context __attribute__((unused)))
{
	struct pp_memory memory = { .target = &pp_own_memory };
	struct pp_elf elf = pp_elf_from_headers(&memory, info->dlpi_addr,
						(uintptr_t)info->dlpi_phdr, info->dlpi_phnum);
	struct pp_extent extent = pp_elf_extent(&elf);

	pp_loader_set_program(extent.avma & -(uint64_t)PP_PAGE_SIZE, extent.avma + extent.size);
	return 1;
}

static int add_permanent(struct dl_phdr_info *info, size_t size __attribute__((unused)),
			 void *context __attribute__((unused)))
{
	return !pp_modules_add_permanent(info->dlpi_addr);
}

static void start(void)
{
	dl_iterate_phdr(add_permanent, NULL);
	dl_iterate_phdr(measure_program, NULL);
}

const struct pp_component pp_component_objects = { .start = start };
