#include "output/by_thread.h"

const char *pp_profile_title(const struct pp_profile *profile)
{
	for (size_t i = 0; i < profile->processes->len; i++) {
		const struct pp_process *process = pp_profile_process(profile, i);

		if (process->is_selected && *process->command)
			return process->command;
	}
	return "profile";
}
