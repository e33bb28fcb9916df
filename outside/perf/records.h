/* The records that the kernel writes for our perf events. */
#ifndef PP_OUTSIDE_PERF_RECORDS_H
#define PP_OUTSIDE_PERF_RECORDS_H

#include <linux/perf_event.h>
#include <sys/types.h>

#include "format/files/maps.h"
#include "unwind/arch.h"
#include "unwind/memory/view.h"

#define PP_PERF_SAMPLE_TYPE                                                                        \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_PERIOD |                \
	 PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

enum pp_perf_news {
	PP_PERF_OTHER,
	PP_PERF_SAMPLE,
	PP_PERF_MAPPING, /* of executable memory */
	PP_PERF_NAME,
	PP_PERF_EXEC, /* the old program is gone, and the new one's mappings follow */
	PP_PERF_FORK, /* of a process or a thread */
	PP_PERF_EXIT, /* of a thread; or its events were taken away, at a setuid exec */
	PP_PERF_LOST,
};

/* It points into the bytes that it was read from, and into itself. */
struct pp_perf_record {
	enum pp_perf_news news;
	pid_t pid, tid; /* of the thread that was running */
	uint64_t time_ns;
	uint64_t event_id; /* for an inherited event, that of the one that was opened */

	/* Of a sample. */
	uint64_t period_ns;
	bool is_in_kernel;
	struct pp_regs regs; /* none is known unless the thread has 64-bit user code */
	struct pp_view stack;

	struct pp_mapped mapped;
	pid_t child_pid, child_tid;
	char name[4096 + 16]; /* of the mapping, or the thread */
};

/* `bytes` are one record with its header, and may be garbage. */
void pp_perf_record_parse(struct pp_bytes bytes, struct pp_perf_record *record_ret);

#endif
