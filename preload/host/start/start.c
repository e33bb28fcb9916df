/* The library's constructor. */
#include <link.h>
#include <sys/auxv.h>

#include "preload/host/libc/env.h"
#include "preload/host/libc/glibc.h"
#include "preload/host/libc/interpose.h"
#include "preload/host/process/family.h"
#include "preload/host/signals/signals.h"
#include "preload/host/start/run.h"
#include "preload/host/threads/lifetime.h"
#include "preload/sampler/main/sampler.h"
#include "preload/signal_safe/pure/text.h"
#include "preload/signal_safe/state/modules.h"

/* Only from a place ahead of libc does the library see the calls that it must. */
static bool is_preloaded(void)
{
	struct dl_find_object self, libc;

	if (!_dl_find_object || _dl_find_object(&pp_process, &self) != 0 ||
	    _dl_find_object((void *)gnu_get_libc_version(), &libc) != 0)
		return false;
	for (const struct link_map *map = self.dlfo_link_map; map; map = map->l_next) {
		if (map == libc.dlfo_link_map)
			return true;
	}
	return false;
}

/* Two copies would each take the other's signals for their own. */
static bool is_first_copy(void)
{
	struct dl_find_object first, self;

	/* The program may hold a copy of the table alone. */
	return _dl_find_object(dlsym(RTLD_DEFAULT, "preprof_interface"), &first) != 0 ||
	       !first.dlfo_link_map->l_prev || _dl_find_object(&pp_process, &self) != 0 ||
	       first.dlfo_link_map == self.dlfo_link_map;
}

/* Valgrind ends a program that makes a thread such as the sampler. */
static bool is_under_valgrind(void)
{
	return pp_find_after(pp_env_get("LD_PRELOAD") ?: "", "/vgpreload_core-");
}

bool pp_process_may_start(void)
{
	return is_preloaded() && !getauxval(AT_SECURE) &&
	       strcmp(pp_env_get("PREPROF_RUN") ?: "", PP_NO_RUN) != 0 && is_first_copy() &&
	       !is_under_valgrind();
}

/* glibc passes the program's arguments, which lie above the first thread's frames. */
__attribute__((constructor)) static void start(int argc, char **argv)
{
	int error = errno;

	pp_process.has_begun = true;
	if (!is_preloaded())
		return;
	pp_real_resolve_all();
	pp_sys_start();
	if (pp_process_may_start() && pp_process_start(argc, argv)) {
		pp_process_set_active(true);
		pp_modules_start();
		pp_actions_take_signal(SIGURG);
		pp_lifetime_start(argv);
		pp_fork_start();
		pp_exit_start();
		PP_COMPONENTS_CALL(start);
		long result = pp_sampler_start();

		if (result < 0 && pp_process.began_run)
			pp_process_complain(pp_process.run_folder, result);
		else if (pp_is_active())
			PP_COMPONENTS_CALL(started);
	}
	errno = error;
}

/* gcc's ASan refuses to start unless it is the first library. A program's own options win. */
PP_EXPORT const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}
