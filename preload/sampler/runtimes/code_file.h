/*
 * Following one perf map or jitdump while its writer adds to it: what it says goes into the
 * recording. Context: the sampler, but for the two functions that say otherwise.
 */
#ifndef PP_PRELOAD_SAMPLER_RUNTIMES_CODE_FILE_H
#define PP_PRELOAD_SAMPLER_RUNTIMES_CODE_FILE_H

#include <linux/limits.h>

#include "format/jit/jitdump.h"

struct pp_code_file {
	/* It is FOLDER/jit-PID.dump or FOLDER/perf-PID.map. */
	const char *folder;
	uint32_t pid;
	bool is_dump;
	enum pp_runtime_id runtime;
	bool is_temporary;  /* we asked for it, so it is removed once its writer has it open */
	bool may_repeat;    /* code that is known already is not news */
	uint64_t end_limit; /* if not 0, what lies beyond is another process's */

	/* The rest starts as zeros. */
	bool is_open, is_given_up, was_refused;
	int fd;
	uint64_t device, inode;
	uint64_t offset, seen_size, seen_ns;
	uint64_t leftover_size, leftover_changed_ns;
	uint32_t leftover_sum;
	struct pp_jitdump_reader reader;
};

/* Anywhere. False if it is too long. */
bool pp_code_file_path(const struct pp_code_file *file, char path_ret[PATH_MAX]);

/* Before the program runs: whatever is in the file now is left over from another program. */
void pp_code_file_mark_leftover(struct pp_code_file *file);

/* False unless the file is there, has content and can be trusted. */
bool pp_code_file_open(struct pp_code_file *file);

/* Record what is new in an open file. `is_last` takes a last line that has no line break. */
void pp_code_file_read(struct pp_code_file *file, bool is_last);

/* Keeps its place, for the next open. */
void pp_code_file_close(struct pp_code_file *file);

#endif
