/*
 * A depth-first search of the paths through some code, which goes through each branch and jump
 * once. What is known along a path is up to the CPU's emulator: any structure will do that begins
 * with the path's pc, as a uint64_t. Async-signal-safe, and bounded.
 */
#ifndef PP_UNWIND_MODEL_PATH_SEARCH_H
#define PP_UNWIND_MODEL_PATH_SEARCH_H

#include <stdbool.h>
#include <stddef.h>

#include "unwind/model/instruction.h"

enum { PP_MAX_PENDING_PATHS = 12 };

struct pp_path_search {
	unsigned budget;   /* of instructions. The emulator counts it down; 0 ends the search */
	bool is_exhausted; /* no path is left */

	/* Private. */
	void *path;
	char *pending; /* the other sides of branches */
	unsigned path_size, pending_count;
	uint8_t seen[128]; /* a hashed set of the jumps that were met */
};

/* `path` is the one being followed, and `pending` has room for PP_MAX_PENDING_PATHS more. */
void pp_path_search_begin(struct pp_path_search *search, void *path, void *pending,
			  size_t path_size, unsigned budget);

/* Give up this path for the latest that was deferred. If there is none, the search is over. */
void pp_path_search_backtrack(struct pp_path_search *search);

/*
 * Follow the flow of control from the instruction that the path has just passed. Branches are taken
 * first if they lead forward, up to `goal`.
 */
void pp_path_search_follow(struct pp_path_search *search, const struct pp_instruction *instruction,
			   uint64_t goal);

#endif
