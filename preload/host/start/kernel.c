#include "preload/host/start/kernel.h"

#include <fcntl.h>
#include <sys/utsname.h>

#include "format/text.h"
#include "preload/blocking/files.h"
#include "preload/blocking/sys.h"
#include "preload/signal_safe/arch/arch.h"

/* The option is among the first hundred or so. */
static bool config_has_option(const char *before, const char *release, const char *after)
{
	char path[128], text[8192];

	return pp_format(path, sizeof(path), "%s%s%s", before, release, after) &&
	       pp_read_file(AT_FDCWD, path, text, sizeof(text)) > 0 &&
	       pp_find_after(text, "\nCONFIG_POSIX_CPU_TIMERS_TASK_WORK=y");
}

/* A distribution may have brought it to an older kernel, as Red Hat has. */
bool pp_kernel_defers_timers(void)
{
	struct utsname system;

	if (pp_sys(uname, &system) != 0)
		return false;
	const char *at = system.release;
	uint64_t major = pp_take_number(&at, 10);

	at += *at == '.';
	return (major << 16 | pp_take_number(&at, 10)) >= PP_KERNEL_THAT_DEFERS_TIMERS ||
	       config_has_option("/boot/config-", system.release, "") ||
	       config_has_option("/lib/modules/", system.release, "/config");
}

/* With none, the list is empty or "(null)". */
bool pp_kernel_has_tickless_cpus(void)
{
	char list[8];

	return pp_read_file(AT_FDCWD, "/sys/devices/system/cpu/nohz_full", list, sizeof(list)) >
		       0 &&
	       list[0] >= '0' && list[0] <= '9';
}
