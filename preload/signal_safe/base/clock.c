/* The time, straight from the vDSO: libc's clock_gettime may be interposed, or faked. */
#include <elf.h>
#include <string.h>
#include <sys/auxv.h>
#include <time.h>

#include "preload/signal_safe/arch/x86_64/context.h"
#include "unwind/hot.h"

static PP_HOT_DATA int (*vdso_clock)(clockid_t clock, struct timespec *now_ret);

void pp_sys_start(void)
{
	const char *image = (const char *)getauxval(AT_SYSINFO_EHDR);

	if (!image)
		return;
	const Elf64_Ehdr *header = (const void *)image;
	const Elf64_Shdr *sections = (const void *)(image + header->e_shoff);

	for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++) {
		if (table->sh_type != SHT_DYNSYM)
			continue;
		const Elf64_Sym *symbols = (const void *)(image + table->sh_offset);
		const char *names = image + sections[table->sh_link].sh_offset;

		for (size_t i = 0; i < table->sh_size / sizeof(*symbols); i++) {
			if (strcmp(names + symbols[i].st_name, PP_VDSO_CLOCK) == 0)
				vdso_clock = (void *)(image + table->sh_offset - table->sh_addr +
						      symbols[i].st_value);
		}
	}
}

PP_HOT uint64_t pp_now_ns(void)
{
	struct timespec now;

	if (!vdso_clock || vdso_clock(CLOCK_MONOTONIC, &now) != 0)
		return pp_clock_ns(CLOCK_MONOTONIC);
	return now.tv_sec * PP_SECOND_NS + now.tv_nsec;
}
