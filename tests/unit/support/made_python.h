/* CPython's reader, run on memory that is made up. For a seeded test, and for the fuzzer. */
#ifndef PP_TESTS_MADE_PYTHON_H
#define PP_TESTS_MADE_PYTHON_H

#include "format/cursor.h"

/*
 * The first byte chooses the version. Each other becomes a word of memory: a pointer into that
 * memory, or a small number. Aborts if the native frames do not all stay, in their order, or if a
 * frame is added that the function table lacks. Returns how many frames were added.
 */
unsigned pp_read_made_python(struct pp_bytes input);

#endif
