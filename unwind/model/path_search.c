#include "unwind/model/path_search.h"

#include "format/hash.h"

void pp_path_search_begin(struct pp_path_search *search, void *path, void *pending,
			  size_t path_size, unsigned budget)
{
	*search = (struct pp_path_search){
		.budget = budget, .path = path, .pending = pending, .path_size = path_size
	};
}

static void *pending_path(const struct pp_path_search *search, size_t index)
{
	return search->pending + index * search->path_size;
}

void pp_path_search_backtrack(struct pp_path_search *search)
{
	search->is_exhausted = search->pending_count == 0;
	if (search->is_exhausted)
		search->budget = 0;
	else
		__builtin_memcpy(search->path, pending_path(search, --search->pending_count),
				 search->path_size);
}

static bool is_new(struct pp_path_search *search, uint64_t avma)
{
	unsigned bit = (avma * PP_GOLDEN_RATIO >> 32) % (8 * sizeof(search->seen));
	bool was_seen = search->seen[bit / 8] >> bit % 8 & 1;

	search->seen[bit / 8] |= 1 << bit % 8;
	return !was_seen;
}

/* Keep the present state for a later path from `pc`. If there is no room, the oldest is dropped. */
static void defer(struct pp_path_search *search, uint64_t pc)
{
	if (search->pending_count == PP_MAX_PENDING_PATHS)
		__builtin_memmove(search->pending, pending_path(search, 1),
				  (size_t)--search->pending_count * search->path_size);
	uint64_t *deferred = pending_path(search, search->pending_count++);

	__builtin_memcpy(deferred, search->path, search->path_size);
	*deferred = pc;
}

void pp_path_search_follow(struct pp_path_search *search, const struct pp_instruction *instruction,
			   uint64_t goal)
{
	uint64_t *pc = search->path, target = instruction->destination_avma;
	enum pp_effect effect = instruction->effect;

	if (effect == PP_DOES_RETURN || effect == PP_DOES_TRAP) {
		pp_path_search_backtrack(search);
	} else if (effect == PP_DOES_JUMP || effect == PP_DOES_BRANCH) {
		bool is_taken = effect == PP_DOES_JUMP || (target > *pc && target <= goal);

		if (instruction->destination != PP_DESTINATION_DIRECT || !is_new(search, *pc)) {
			pp_path_search_backtrack(search);
			return;
		}
		if (effect == PP_DOES_BRANCH)
			defer(search, is_taken ? *pc : target);
		if (is_taken)
			*pc = target;
	}
}
