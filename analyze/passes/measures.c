#include "analyze/passes/measures.h"

const struct pp_measure *const pp_measures[] = {
	&pp_measure_time,
#define PP_MEASURE(name) &pp_measure_##name,
#include "analyze/passes/measures.def"
#undef PP_MEASURE
	NULL,
};

const struct pp_measure *pp_measure_find(const char *name)
{
	const struct pp_measure *const *measure = pp_measures;

	while (*measure && g_ascii_strcasecmp(name, (*measure)->kind.name) != 0)
		measure++;
	return *measure;
}

char *pp_measure_names(const char *separator)
{
	GString *list = g_string_new(NULL);

	for (const struct pp_measure *const *measure = pp_measures; *measure; measure++)
		g_string_append_printf(list, "%s%s", list->len ? separator : "",
				       (*measure)->kind.name);
	return g_string_free(list, false);
}

bool pp_measure_is_in(const struct pp_measure *measure, const struct pp_recording *recording)
{
	return !measure->is_in || measure->is_in(recording);
}
