/*
 * Following one perf map or jitdump while its writer adds to it: whether the file is this
 * process's, and the records of what is new in it. The library and the tools share this, and each
 * brings its own way to the kernel. Allocates nothing.
 */
#ifndef PP_FORMAT_JIT_CODE_TAIL_H
#define PP_FORMAT_JIT_CODE_TAIL_H

#include <sys/stat.h>

#include "format/jit/jit_clock.h"
#include "format/jit/jitdump.h"

#define PP_PERF_MAP_FOLDER "/tmp"

/* Words that follow the path of a file which pp_code_file_is_trusted refuses. */
#define PP_CODE_FILE_REFUSED "was not read: it is not a plain file of the process's user"
#define PP_CODE_FILE_UNREADABLE "could not be read, so some code has no names"

/* Room for the largest function and its lines. Only the pages in use take memory. */
enum { PP_CODE_TAIL_BUFFER_SIZE = PP_JITDUMP_MAX_FUNCTION_SIZE + (4 << 20) };

/* How far a file has been followed. It starts as zeros, but for `end_limit`. */
struct pp_code_tail {
	uint64_t end_limit; /* if not 0, what lies beyond is another process's */
	uint64_t device, inode;
	uint64_t offset, seen_size, seen_ns;
	/* What an earlier process with the same pid left in the file. */
	uint64_t leftover_size, leftover_changed_ns;
	uint32_t leftover_sum;
	struct pp_jitdump_reader reader;
	struct pp_jit_clock clock;
};

/* An open file as it is now, and the process that it is meant to describe. */
struct pp_code_look {
	int fd;
	bool is_dump;
	struct stat status;
	/* As pread, but an error is a negative errno. */
	long (*read)(int fd, void *bytes, size_t size, uint64_t offset);
	uint64_t start_ns, tick_ns; /* when the process's image began; the kernel's tick */
	uint64_t now_ns, day_ns, boot_ns;
};

/* Anyone can put a file of the right name into a shared folder. */
bool pp_code_file_is_trusted(const struct stat *status, uint32_t uid, uint32_t effective_uid);

/* Before the program runs: whatever is in the file now is left over from another program. */
void pp_code_tail_mark_leftover(struct pp_code_tail *tail, const struct pp_code_look *look);

/* The file has been opened, perhaps again. False if it has nothing of this process's yet. */
bool pp_code_tail_begin(struct pp_code_tail *tail, const struct pp_code_look *look);

/* Whether a read would take anything. `is_last` takes a last line that has no line break. */
bool pp_code_tail_has_news(const struct pp_code_tail *tail, const struct pp_code_look *look,
			   bool is_last);

struct pp_code_receiver {
	uint8_t *buffer; /* of PP_CODE_TAIL_BUFFER_SIZE; needed only if there is news */
	enum pp_runtime_id runtime;
	/* Gets each CODE_LOAD and CODE_MOVE, complete. Its blobs last for the call. */
	void (*put)(void *context, const struct pp_record *record);
	void *context;
};

struct pp_code_tail_result {
	bool is_over;	     /* nothing more can be had from this file */
	const char *trouble; /* then: words that follow its path in a note; or NULL */
	int error;	     /* an errno, or 0 */
};

struct pp_code_tail_result pp_code_tail_read(struct pp_code_tail *tail,
					     const struct pp_code_look *look, bool is_last,
					     const struct pp_code_receiver *receiver);

#endif
