#include "preload/host/sandbox/keep_out.h"

#include "preload/host/libc/env.h"
#include "preload/signal_safe/base/sys.h"

static _Atomic bool is_for_all;
static _Atomic long only_pid; /* a vfork child shares this with its parent */

/* The variable serves system() and popen(), which go around the interposed exec. */
void pp_keep_out_of_descendants(void)
{
	if (pp_env_get("LD_PRELOAD") && !atomic_exchange(&is_for_all, true))
		pp_env_set("PREPROF_RUN", PP_NO_RUN);
}

void pp_keep_out_of_next_image(void)
{
	only_pid = pp_sys(getpid);
}

size_t pp_keep_out_size(char *const *envp)
{
	size_t count = 0;

	if (!is_for_all && (only_pid == 0 || only_pid != pp_sys(getpid)))
		return 1;
	while (envp && envp[count])
		count++;
	return count + 2;
}

char *const *pp_keep_out_environment(char *const *envp, char **room, size_t count)
{
	char **next = room;
	bool is_preloaded = false;

	for (size_t i = 0; i + 2 < count; i++) {
		is_preloaded |= pp_env_value(envp[i], "LD_PRELOAD") != NULL;
		if (!pp_env_value(envp[i], "PREPROF_RUN"))
			*next++ = envp[i];
	}
	if (!is_preloaded)
		return envp;
	next[0] = "PREPROF_RUN=" PP_NO_RUN;
	next[1] = NULL;
	return room;
}
