/* Any bytes as the start of a program's file. */
#include <stdlib.h>

#include "format/files/program.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (pp_program_linking_obstacle((struct pp_bytes){ data, size }, "/app") >= PP_OBSTACLES)
		abort();
	return 0;
}
