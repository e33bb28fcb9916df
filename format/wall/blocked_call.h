/* The line of /proc/PID/task/TID/syscall, for a thread that is blocked. Async-signal-safe. */
#ifndef PP_FORMAT_WALL_BLOCKED_CALL_H
#define PP_FORMAT_WALL_BLOCKED_CALL_H

#include "format/stream/stream.h"

enum { PP_SYSCALL_ARGUMENTS = 6 };

struct pp_blocked_call {
	bool is_in_call; /* else it waits in a page fault, or is stopped */
	uint64_t number, arguments[PP_SYSCALL_ARGUMENTS];
	uint64_t sp, pc; /* 0 once the thread has begun to exit */
};

/* The line is "-1 SP PC" outside a call, or else the call, its arguments, SP and PC. */
struct pp_blocked_call pp_blocked_call_parse(const char *line);

/* A sample of that wait, with no stack and no time yet. */
struct pp_stream_sample pp_blocked_call_sample(const struct pp_blocked_call *call);

#endif
