#include "preload/host/start/complain.h"

#include <linux/limits.h>
#include <signal.h>
#include <string.h>

#include "format/text.h"
#include "preload/blocking/files.h"
#include "preload/blocking/sys.h"
#include "preload/host/libc/env.h"
#include "preload/signal_safe/pure/mask.h"

/* Text from the environment must not steer a terminal, or make a second line. */
static void say(char *line)
{
	size_t length = strlen(line);

	pp_env_set("PREPROF_RUN", PP_NO_RUN);
	for (size_t i = 0; i < length; i++) {
		if ((unsigned char)line[i] < ' ' || line[i] == 0x7f)
			line[i] = '?';
	}
	/* In place of the NUL. */
	line[length] = '\n';
	uint64_t mask = pp_block_signals();
	long error = pp_write_all(2, line, length + 1);
	uint64_t raised = pp_signal_bit(error == -EPIPE ? SIGPIPE : SIGXFSZ);

	/* These failures come with a signal that would end the program. */
	if (error == -EPIPE || error == -EFBIG)
		pp_sys(rt_sigtimedwait, &raised, NULL, &(struct timespec){ 0 }, 8);
	pp_set_signal_mask(mask);
}

void pp_complain_of_setting(const char *variable, const char *expected, const char *value)
{
	char line[400];

	pp_format(line, sizeof(line),
		  "preprof: %s must be %s, not '%.*s'; the program runs unprofiled", variable,
		  expected, 100, value);
	say(line);
}

void pp_complain_of_path(const char *path, long error)
{
	char line[PATH_MAX + 200];
	const char *cause = error == -PP_EFOREIGN ? PP_EFOREIGN_TEXT : strerror((int)-error);

	pp_format(line, sizeof(line),
		  "preprof: cannot record to %s: %s; the program runs unprofiled", path, cause);
	say(line);
}
