#include "preload/host/libc/own_allocations.h"

/* Volatile, since the compiler takes it that malloc reads no variable of ours. */
static __thread volatile bool are_own;

bool pp_own_allocations_begin(void)
{
	bool were_own = are_own;

	are_own = true;
	return were_own;
}

void pp_own_allocations_end(const bool *were_own)
{
	are_own = *were_own;
}

bool pp_allocations_are_own(void)
{
	return are_own;
}
