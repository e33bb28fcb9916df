#include "cli/environment/options.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "format/settings/settings.h"

char *pp_recording_option_value(const struct pp_recording_option *option, const char *value,
				const char **expected_ret)
{
	struct pp_settings settings = pp_settings_default();
	char *whole;

	*expected_ret = pp_settings_set(&settings, option->variable, value);
	if (*expected_ret)
		return NULL;
	bool is_relative = option->value && strcmp(option->value, "DIR") == 0 && *value &&
			   *value != '/' && !settings.no_jitdump;
	/* Not $PWD: the library follows no link of another user's, so the path should have none. */
	char *here = is_relative ? getcwd(NULL, 0) : NULL;

	if (asprintf(&whole, "%s%s%s", here ?: "", here && here[1] ? "/" : "", value) < 0)
		abort();
	free(here);
	return whole;
}
