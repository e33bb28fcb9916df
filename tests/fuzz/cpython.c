/* The input is taken as the memory of a CPython, and as a table of lines in each format. */
#include "analyze/runtimes/line_tables.h"
#include "tests/unit/support/made_python.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	pp_read_made_python((struct pp_bytes){ data, size });
	for (uint64_t format = PP_LINES_NONE; format <= PP_LINES_CPYTHON_3_11; format++)
		pp_line_table_find(&(struct pp_function_record){ .line_format = format,
								 .lines = { data, size } },
				   size);
	return 0;
}
