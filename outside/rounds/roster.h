/* The images that are being sampled, as they come, call exec and end. */
#ifndef PP_OUTSIDE_ROUNDS_ROSTER_H
#define PP_OUTSIDE_ROUNDS_ROSTER_H

#include "outside/options.h"
#include "outside/sampling/model.h"

struct pp_outside {
	struct pp_outside_options options;
	struct pp_sampled_run run;
	GHashTable *images;	     /* struct pp_sampled_image, by process id */
	struct pp_perf_rings *rings; /* or NULL */
	int rings_error;	     /* why not; 0 until they have been tried */
	bool is_draining;
	bool has_new_piece; /* since old ones were last removed */
	uint64_t due_ns, removal_due_ns;
	uint64_t moved_ns;     /* when we last changed our CPU */
	uint64_t round_cpu_ns; /* our CPU clock after the last round */
};

/* NULL if that process is not sampled. */
struct pp_sampled_image *pp_roster_find(const struct pp_outside *outside, pid_t pid);

void pp_roster_enter(struct pp_outside *outside, struct pp_sampled_image *image);

/* Ask the owner. */
bool pp_roster_wants(const struct pp_outside *outside, pid_t pid, pid_t parent_pid);

/*
 * Returns the new image, or NULL. A fork that only lived to call exec gets no file. `name` is the
 * new program's, since its arguments may not be there yet.
 */
struct pp_sampled_image *pp_roster_follow_exec(struct pp_outside *outside,
					       struct pp_sampled_image *before, const char *name,
					       uint64_t time_ns);

/* Finish its file, and free it. `reason` holds unless its exit status is known. */
void pp_roster_end(struct pp_outside *outside, struct pp_sampled_image *image,
		   enum pp_end_reason reason, uint64_t time_ns);

#endif
