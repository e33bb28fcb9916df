#include "output/by_thread.h"

GPtrArray *pp_samples_by_thread(const struct pp_profile *profile)
{
	GPtrArray *threads = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);

	for (size_t i = 0; i < profile->threads->len; i++)
		g_ptr_array_add(threads, g_ptr_array_new());
	for (size_t i = 0; i < profile->samples->len; i++) {
		struct pp_sample *sample = pp_profile_sample(profile, i);

		g_ptr_array_add(threads->pdata[sample->thread], sample);
	}
	return threads;
}

const char *pp_profile_title(const struct pp_profile *profile)
{
	for (size_t i = 0; i < profile->processes->len; i++) {
		const struct pp_process *process = pp_profile_process(profile, i);

		if (process->is_selected && *process->command)
			return process->command;
	}
	return "profile";
}
