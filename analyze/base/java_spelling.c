#include "analyze/base/java_spelling.h"

#include <glib.h>

char *pp_java_spelling(const struct pp_function_record *function)
{
	g_autofree char *class = g_strndup(function->module.data ?: "", function->module.size);
	g_autofree char *method = g_strndup(function->name.data ?: "", function->name.size);
	char *address = strstr(class, "+0x");

	/* A hidden class ends in an address, which differs in each run. */
	if (address)
		*address = 0;
	return g_strconcat(g_strdelimit(class, "/", '.'), ".", method, NULL);
}
