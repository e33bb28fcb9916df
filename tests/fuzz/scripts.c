/* The input spoils the memory of a PHP, a Ruby or a Perl. */
#include <glib.h>

#include "tests/unit/support/made_scripts.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_free(pp_read_made_script((struct pp_bytes){ data, size }));
	return 0;
}
