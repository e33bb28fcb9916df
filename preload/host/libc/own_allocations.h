/* What is allocated for the library's sake is no part of the program's heap. Context: the host. */
#ifndef PP_PRELOAD_HOST_LIBC_OWN_ALLOCATIONS_H
#define PP_PRELOAD_HOST_LIBC_OWN_ALLOCATIONS_H

#include <stdbool.h>

/* As a declaration: from here to the end of the scope, the thread's allocations are ours. */
#define PP_OWN_ALLOCATIONS                                                                         \
	__attribute__((cleanup(pp_own_allocations_end), unused)) const bool were_own_ =            \
		pp_own_allocations_begin()

bool pp_own_allocations_begin(void);
void pp_own_allocations_end(const bool *were_own);

bool pp_allocations_are_own(void);

#endif
