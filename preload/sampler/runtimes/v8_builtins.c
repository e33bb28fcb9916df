#include "preload/sampler/runtimes/v8_builtins.h"

#include <string.h>

#include "preload/sampler/proc/memory.h"
#include "preload/signal_safe/state/modules.h"

/* Each returns a constant, and so is safe on the sampler. */
const uint8_t *v8_builtins(void) __asm__("_ZN2v88internal23DefaultEmbeddedBlobCodeEv")
	__attribute__((weak));
uint32_t v8_builtins_size(void) __asm__("_ZN2v88internal27DefaultEmbeddedBlobCodeSizeEv")
	__attribute__((weak));

/* Each worker thread has a copy. One that is forgotten here is merely recorded again. */
static uint64_t copies[64];
static unsigned copy_count;

bool pp_v8_builtins_contain(uint64_t avma)
{
	for (unsigned i = 0; i < PP_MIN(copy_count, PP_COUNT_OF(copies)); i++)
		if (avma - copies[i] < v8_builtins_size())
			return true;
	return false;
}

void pp_v8_builtins_consider(uint64_t start_avma, uint64_t end_avma)
{
	uint8_t start[256];

	if (!v8_builtins || !v8_builtins_size || end_avma - start_avma < v8_builtins_size() ||
	    start_avma == (uintptr_t)v8_builtins() || pp_v8_builtins_contain(start_avma))
		return;
	// The kernel reads for us, since a worker's copy may go at any time.
	if (!pp_proc_memory_copy(start_avma, start, sizeof(start)) ||
	    memcmp(start, v8_builtins(), sizeof(start)) != 0)
		return;
	copies[copy_count++ % PP_COUNT_OF(copies)] = start_avma;
	pp_modules_announce_copy((uintptr_t)v8_builtins(), start_avma, v8_builtins_size());
}
