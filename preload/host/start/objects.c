/* The objects that are loaded when the program starts. Context: the constructor. */
#include <link.h>
#include <unistd.h>

#include "preload/signal_safe/base/loader.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/modules.h"
#include "unwind/elf/loaded_elf.h"
#include "unwind/memory/target.h"

/* Whether .eh_frame_hdr lists no more than the linker adds to any program: _start and the PLTs. */
static bool lacks_tables(const struct dl_phdr_info *info)
{
	enum { HEADER_BYTES = 12, ROW_BYTES = 8, USUAL_ROWS = 3 };

	for (unsigned i = 0; i < info->dlpi_phnum; i++) {
		if (info->dlpi_phdr[i].p_type == PT_GNU_EH_FRAME)
			return info->dlpi_phdr[i].p_memsz <= HEADER_BYTES + USUAL_ROWS * ROW_BYTES;
	}
	return true;
}

/* The program is the first that dl_iterate_phdr visits. */
static int measure_program(struct dl_phdr_info *info, size_t size __attribute__((unused)),
			   void *context __attribute__((unused)))
{
	struct pp_memory memory = { .target = &pp_own_memory };
	struct pp_elf elf = pp_elf_from_headers(&memory, info->dlpi_addr,
						(uintptr_t)info->dlpi_phdr, info->dlpi_phnum);
	struct pp_extent extent = pp_elf_extent(&elf);

	pp_loader_set_program(extent.avma & -(uint64_t)getpagesize(), extent.avma + extent.size);
	if (lacks_tables(info))
		pp_modules_expect_tableless(extent.avma);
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
