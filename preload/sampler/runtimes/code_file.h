/*
 * Following one perf map or jitdump while its writer adds to it: what it says goes into the
 * recording. Context: the sampler.
 */
#ifndef PP_PRELOAD_SAMPLER_RUNTIMES_CODE_FILE_H
#define PP_PRELOAD_SAMPLER_RUNTIMES_CODE_FILE_H

#include <linux/limits.h>

#include "format/jit/code_tail.h"
#include "preload/signal_safe/state/runtimes.h"

struct pp_code_file {
	struct pp_code_file_name name;
	enum pp_runtime_id runtime;
	bool is_temporary; /* we asked for it, so it is removed once its writer has it open */
	bool is_consumed;  /* nobody else will read it, so what has been read need take no space */
	bool may_repeat;   /* it may describe code that is known from elsewhere, which is skipped */

	/* The rest starts as zeros. */
	bool is_open, is_given_up, was_refused;
	int fd;
	uint64_t freed_size;
	struct pp_code_tail tail;
};

/* Before the program runs: whatever is in the file now is left over from another program. */
void pp_code_file_mark_leftover(struct pp_code_file *file);

/* False unless the file is there, has content and can be trusted. */
bool pp_code_file_open(struct pp_code_file *file);

/* Record what is new in an open file. `is_last` takes a last line that has no line break. */
void pp_code_file_read(struct pp_code_file *file, bool is_last);

/* Keeps its place, for the next open. */
void pp_code_file_close(struct pp_code_file *file);

#endif
