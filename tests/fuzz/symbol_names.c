/* The input is a symbol. Seed it with one of each language. */
#include <glib.h>
#include <stdint.h>

#include "symbolize/names.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *symbol = g_strndup(size ? (const char *)data : "", size);

	g_free(pp_name_of_ada_symbol(symbol));
	return 0;
}
