/* What each thread of one process was doing at one moment. */
#ifndef PP_ANALYZE_STATS_DUMP_H
#define PP_ANALYZE_STATS_DUMP_H

#include "analyze/model/profile.h"

struct pp_dump_thread {
	uint32_t tid;
	uint32_t own_tid; /* in the process's own pid namespace */
	char *name;
	char kernel_state; /* the letter that /proc gives */

	/* Its latest sample, with a stack if any has one; or both are NULL. */
	const struct pp_profile *profile;
	const struct pp_sample *sample;
};

typedef struct pp_dump {
	uint32_t pid;
	char *name;	     /* the kernel's for it */
	GArray *threads;     /* struct pp_dump_thread, by id */
	GPtrArray *profiles; /* the one that was added last has the say */
	GPtrArray *notes;    /* sentences on what went wrong in taking it */
} pp_dump;

struct pp_dump *pp_dump_create(uint32_t pid);
void pp_dump_destroy(struct pp_dump *dump);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_dump, pp_dump_destroy)

static inline struct pp_dump_thread *pp_dump_thread(const struct pp_dump *dump, size_t index)
{
	return &g_array_index(dump->threads, struct pp_dump_thread, index);
}

/* Add the thread that the text of /proc/PID/task/TID/status describes. Add all before a profile. */
void pp_dump_add_thread(struct pp_dump *dump, uint32_t tid, const char *status);

/*
 * Take over a profile of the process, and give its samples to the threads. A stack replaces an
 * earlier profile's. `has_own_tids` says that it was recorded inside the process.
 */
void pp_dump_add_profile(struct pp_dump *dump, struct pp_profile *profile, bool has_own_tids);

bool pp_dump_has_stack(const struct pp_dump_thread *thread);

/* Whether each living thread has a whole stack, and each piece of code in it is of a known file. */
bool pp_dump_is_whole(const struct pp_dump *dump);

/* "running", "runnable", "blocked", "stopped", "ended" or "unknown". */
const char *pp_dump_state(const struct pp_dump_thread *thread);

#endif
