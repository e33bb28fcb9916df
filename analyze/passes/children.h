/* A process's children as its own records show them, which is all that is known of some. */
#ifndef PP_ANALYZE_PASSES_CHILDREN_H
#define PP_ANALYZE_PASSES_CHILDREN_H

#include "analyze/model/image.h"

struct pp_observed_child {
	uint32_t pid;		    /* in the parent's pid namespace */
	uint64_t first_ns, last_ns; /* times of day */
	struct pp_bytes arguments;
	enum pp_obstacle obstacle;
	uint64_t cpu_ns; /* with its descendants'; 0 if unknown */
	int status;
	bool has_child_record, has_exec, exec_failed, has_exit;
};

/* For the images of one process: an array of struct pp_observed_child, which borrows from them. */
GArray *pp_observe_children(const GPtrArray *images);

/* The command of a CHILD or an EXEC record, and its obstacle if this version knows it. */
struct pp_bytes pp_child_arguments(const struct pp_record *record);
enum pp_obstacle pp_child_obstacle(const struct pp_record *record);

#endif
