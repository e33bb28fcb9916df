/*
 * The stitcher: from a thread's physical stack, and the tasks that were resumed on it, to the
 * logical stack of who awaits whom. It knows no runtime: async_api.c and async_dotnet.c find the
 * tasks and the boundaries.
 */
#ifndef PP_ANALYZE_PASSES_STITCH_H
#define PP_ANALYZE_PASSES_STITCH_H

#include "analyze/model/profile.h"

/* A longer chain keeps this many outer tasks, then PP_TASK_ELISION, then its last. */
enum { PP_STITCH_MAX_CHAIN = 1024 };

struct pp_task {
	uint32_t parent; /* the task that awaits it, or PP_NONE */
	uint32_t frame;	 /* that stands for it, or PP_NONE to leave it out of chains */
};

/* A place on a thread's stack where a task was resumed. */
struct pp_boundary {
	uint32_t task;	  /* PP_NONE if it is not known */
	uint32_t first;	  /* the position of the task's first frame; the depth if it has none */
	bool is_on_stack; /* one of those frames stands for the task, so it needs no other */
};

typedef struct pp_stitcher pp_stitcher;

/*
 * `tasks`, an array of struct pp_task, is borrowed and must be whole: a parent that was learned
 * late counts for earlier samples too. It may have cycles.
 */
struct pp_stitcher *pp_stitcher_create(struct pp_profile *profile, const GArray *tasks);
void pp_stitcher_destroy(struct pp_stitcher *stitcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_stitcher, pp_stitcher_destroy)

/*
 * Give `sample` its logical stack and PP_SAMPLE_STITCHED, or else only PP_SAMPLE_UNSTITCHED.
 * `frames`, of uint32_t, is its stack, outermost first. `boundaries`, of struct pp_boundary, is
 * innermost first, has at least one entry, and may stop at any that is not known.
 */
void pp_stitch(struct pp_stitcher *stitcher, const GArray *frames, const GArray *boundaries,
	       struct pp_sample *sample);

/* The frame of a task that has this name and no function. */
uint32_t pp_task_frame(struct pp_profile *profile, const char *name);

#endif
