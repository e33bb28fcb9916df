/*
 * Interposing in one process alone, by rewriting the slots through which its objects call a
 * function. An export of ours would be seen by every program, also by one that merely asks whether
 * it has that function. Context: the program's threads.
 */
#ifndef PP_PRELOAD_HOST_LIBC_IMPORTS_H
#define PP_PRELOAD_HOST_LIBC_IMPORTS_H

#include "format/common.h"
#include "unwind/elf/loaded_elf.h"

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

/* Given a slot for the symbol `name`, and where it leads now, returns where it is to lead. */
typedef void *pp_target_chooser(const char *name, uint64_t slot_avma, void *target);

/*
 * Ask that for each slot of all objects but this library, in one pass. Pointers to functions in
 * their data count too, and so do an object's slots for its own functions.
 */
void pp_imports_choose(pp_target_chooser *choose);

/*
 * Change the object's dynamic symbol, so that from now on the loader and dlsym find `replacement`
 * there. False if it has no such function or variable, or cannot be changed.
 */
bool pp_exports_replace(const struct pp_elf *elf, const char *name, const void *replacement);

/*
 * From now on only a reference that names its version finds this export. One that has no version
 * gets `version`, which the object must define.
 */
void pp_exports_hide(const struct pp_elf *elf, const char *name, const char *version);

#endif
