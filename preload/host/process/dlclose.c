/* dlclose: a second object can come to the same address, so what is known of the first must go. */
#include <iconv.h>
#include <link.h>
#include <sys/auxv.h>

#include "preload/host/libc/glibc.h"
#include "preload/host/libc/interpose.h"
#include "preload/host/start/run.h"
#include "preload/signal_safe/state/module_table.h"
#include "preload/signal_safe/state/modules.h"
#include "preload/signal_safe/state/record_queue.h"

PP_INTERPOSE(dlclose);
PP_INTERPOSE(iconv_close);

static __thread uint32_t own_unloads;

static int measure_program(struct dl_phdr_info *info, size_t size __attribute__((unused)),
			   void *context __attribute__((unused)))
{
	struct pp_module_table *table = &pp_module_table;
	struct dl_find_object found;

	for (const Elf64_Phdr *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
	     part++) {
		uint64_t avma = info->dlpi_addr + part->p_vaddr;

		if (part->p_type != PT_LOAD)
			continue;
		table->program_start_avma =
			table->program_start_avma ?: avma & -(uint64_t)PP_PAGE_SIZE;
		table->program_end_avma = avma + part->p_memsz;
	}
	if (_dl_find_object((void *)(table->program_end_avma - 1), &found) == 0)
		table->program_map = found.dlfo_link_map;
	return 1;
}

static int note_first(struct dl_phdr_info *info, size_t size __attribute__((unused)),
		      void *context __attribute__((unused)))
{
	pp_module_table.first_biases[pp_module_table.first_count++] = info->dlpi_addr;
	return pp_module_table.first_count == PP_MAX_FIRST_MODULES;
}

void pp_modules_start(void)
{
	dl_iterate_phdr(note_first, NULL);
	dl_iterate_phdr(measure_program, NULL);
	pp_module_table.generation = 1;
	pp_module_table.vdso_avma = getauxval(AT_SYSINFO_EHDR);
	pp_module_table.program = (const char *)getauxval(AT_EXECFN) ?: "";
}

void pp_unload_after_fork(void)
{
	pp_module_table.may_be_stale |= pp_module_table.unloads > own_unloads;
	pp_module_table.unloads = own_unloads;
}

/* Called once, with the loader's list locked, so that no object is unmapped meanwhile. */
static int forget_unloaded(struct dl_phdr_info *info, size_t size __attribute__((unused)),
			   void *context __attribute__((unused)))
{
	static unsigned long long removals;
	struct pp_module_table *table = &pp_module_table;

	if (info->dlpi_subs == removals)
		return 1;
	removals = info->dlpi_subs;
	table->unloaded_ns = pp_now_ns();
	for (struct pp_module *module = table->modules; module < table->modules + table->count;
	     module++) {
		uint64_t start_avma = module->start_avma;
		struct dl_find_object found;

		if (start_avma <= 1 ||
		    (pp_module_locate(start_avma, &found) && pp_module_is_same(module, &found)) ||
		    !atomic_compare_exchange_strong(&module->start_avma, &start_avma, 0))
			continue;
		table->generation += 2;
		pp_queue_put(&(struct pp_record){ .type = PP_RECORD_MODULE_UNLOAD,
						  .time_ns = table->unloaded_ns - 1,
						  .module.start_avma = start_avma });
	}
	return 1;
}

static int watch(int (*next)(void *), void *handle)
{
	struct pp_module_table *table = &pp_module_table;

	if (!pp_is_active())
		return next(handle);
	own_unloads++;
	table->unloads++;
	/* The sampler is reading unwind tables in place. It takes no lock, and is soon done. */
	while (table->is_held)
		pp_futex_wait(&table->is_held, true, 10 * PP_MS_NS);
	int result = next(handle);

	dl_iterate_phdr(forget_unloaded, NULL);
	table->unloads--;
	own_unloads--;
	return result;
}

PP_EXPORT int dlclose(void *handle)
{
	return watch(PP_REAL(dlclose), handle);
}

/* libc unloads the converters that have not been used lately. */
PP_EXPORT int iconv_close(iconv_t converter)
{
	return watch(PP_REAL(iconv_close), converter);
}
