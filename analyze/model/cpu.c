#include "analyze/model/cpu.h"

#include <glib.h>

static const char *const x86_64_syscalls[] = {
#include "analyze/model/syscalls_x86_64.def"
};

static const char *const aarch64_syscalls[] = {
#include "analyze/model/syscalls_aarch64.def"
};

static const struct cpu_description {
	uint16_t machine;
	const char *name, *uname, *dotnet_name;
	const char *const *syscalls; /* by number, with gaps; or NULL */
	size_t syscall_count;
} cpus[] = {
	{ EM_X86_64, "x86-64", "x86_64", "x64", x86_64_syscalls, G_N_ELEMENTS(x86_64_syscalls) },
	{ EM_AARCH64, "aarch64", "aarch64", "arm64", aarch64_syscalls,
	  G_N_ELEMENTS(aarch64_syscalls) },
	{ EM_386, "x86", "i686", "x86", NULL, 0 },
	{ EM_ARM, "arm", "armv7l", "arm32", NULL, 0 },
};

static const struct cpu_description *find_cpu(uint16_t machine)
{
	for (size_t i = 0; i < G_N_ELEMENTS(cpus); i++)
		if (cpus[i].machine == machine)
			return &cpus[i];
	return NULL;
}

static struct pp_short_text name_or_number(const char *name, const char *noun, unsigned number)
{
	struct pp_short_text result;

	if (name)
		g_strlcpy(result.text, name, sizeof(result.text));
	else
		g_snprintf(result.text, sizeof(result.text), "%s %u", noun, number);
	return result;
}

struct pp_short_text pp_machine_name(uint16_t machine)
{
	const struct cpu_description *cpu = find_cpu(machine);

	return name_or_number(cpu ? cpu->name : NULL, "machine", machine);
}

const char *pp_machine_uname(uint16_t machine)
{
	const struct cpu_description *cpu = find_cpu(machine);

	return cpu ? cpu->uname : NULL;
}

uint16_t pp_machine_from_dotnet(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(cpus); i++)
		if (g_str_equal(cpus[i].dotnet_name, name))
			return cpus[i].machine;
	return EM_NONE;
}

struct pp_short_text pp_syscall_name(uint16_t machine, unsigned number)
{
	const struct cpu_description *cpu = find_cpu(machine);
	bool is_listed = cpu && number < cpu->syscall_count;

	return name_or_number(is_listed ? cpu->syscalls[number] : NULL, "syscall", number);
}
