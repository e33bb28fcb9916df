/*
 * Interposing in one process alone, by rewriting the slots through which its objects call a
 * function. An export of ours would be seen by every program, also by one that merely asks whether
 * it has that function. Context: the program's threads.
 */
#ifndef PP_PRELOAD_HOST_LIBC_IMPORTS_H
#define PP_PRELOAD_HOST_LIBC_IMPORTS_H

#include "format/common.h"

/*
 * The object that holds `inside` calls `replacement` in place of `name`. With NULL, all that are
 * loaded now do, but for this library. Returns how many slots were rewritten.
 */
unsigned pp_imports_redirect(const void *inside, const char *name, void *replacement);

/*
 * The same in all objects, but only for the slots that lead to `function`, or will once the loader
 * binds them. No other thread may be loading an object.
 */
void pp_imports_wrap(const char *name, void *function, void *wrapper);

#endif
