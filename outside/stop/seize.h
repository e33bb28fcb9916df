/*
 * PTRACE_SEIZE with a time limit. The call waits while the process is in execve, and that may in
 * turn wait for a thread that we hold: to end, or to serve the program's file.
 *
 * Context: one thread. The first limited call takes SIGRTMAX for a timer.
 */
#ifndef PP_OUTSIDE_STOP_SEIZE_H
#define PP_OUTSIDE_STOP_SEIZE_H

#include <stdbool.h>
#include <sys/types.h>
#include <time.h>

/* All zeros is a new one. */
struct pp_seizer {
	bool spares_exits; /* a thread that ends does not stop first, where an exec would wait for
			      it */
	bool has_timer;
	timer_t timer;
};

/* Returns 0 or an errno. After ETIMEDOUT the thread may be seized or not. */
int pp_seize(struct pp_seizer *seizer, pid_t tid, bool is_limited);

void pp_seizer_clear(struct pp_seizer *seizer);

#endif
