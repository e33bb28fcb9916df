/* What the readers keep of one process, whichever interpreters it has. Threads share it. */
#ifndef PP_INTERPRETERS_BASE_PROCESS_H
#define PP_INTERPRETERS_BASE_PROCESS_H

#include "interpreters/base/function_table.h"
#include "unwind/dwarf/eh_index.h"

/* What the latest sample saw of a garbage collector. */
struct pp_collector_watch {
	_Atomic uint64_t avma; /* of its `generations`, or 0 */
	_Atomic uint64_t finished[PP_GENERATIONS];
	_Atomic uint64_t seen_ns;
	/* The pid of whoever is changing the rest, so that a forked child need not wait for it. */
	_Atomic uint32_t writer;
};

struct pp_interpreted_process {
	struct pp_reader_owner owner;
	struct pp_function_table functions;
	struct pp_collector_watch collectors[64];
	_Atomic uint64_t
		threads[2048]; /* a cache of runtimes' structures for threads; each use checks */
	struct pp_eh_hints eh_hints;
};

#endif
