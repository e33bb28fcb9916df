/* The input is the file of a loaded object. Seed it with small programs that have .debug_frame. */
#include <glib.h>

#include "tests/unit/support/made_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pp_bytes file = { data, size }, tables = pp_made_file_tables(file);
	struct pp_fde fde;

	pp_made_file_is_loaded(file, file);
	for (uint64_t svma = 0; svma < 0x2000; svma += 61)
		pp_made_file_fde(tables, svma, &fde);
	g_free((void *)tables.data);
	return 0;
}
