/* Programs built for a test, in a temporary folder that is the working directory meanwhile. */
#ifndef PP_TESTS_BUILT_H
#define PP_TESTS_BUILT_H

#include "symbolize/symbolize.h"

/* For tcase_add_checked_fixture. */
void pp_built_enter(void);
void pp_built_leave(void);

/*
 * Run shell commands, which must succeed, and return what they print; it lasts until the test
 * ends. $S is tests/programs/symbols, and $F has the usual compiler flags.
 */
const char *pp_built_run(const char *commands);

/* Whether to add a test that needs `program`. If not, this says so; in CI it always is added. */
bool pp_built_has(const char *program);

/* The file `program` as it is now, in the way that a recording describes it. */
struct pp_binary *pp_built_binary(struct pp_symbolizer *symbolizer);

/* The address and line that the program printed for a mark. */
uint64_t pp_built_mark(const char *output, const char *name, uint32_t *line_ret);

/* The frames at an address, joined by semicolons. It lasts until the test ends. */
const char *pp_built_frames(struct pp_binary *binary, uint64_t svma);

#endif
