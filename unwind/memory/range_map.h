/*
 * A map from disjoint address ranges to payloads of any size.
 *
 * Context: one writer at a time, on any thread; the caller provides the lock. Nothing here calls
 *          libc or uses thread-local storage. Readers (find and next) are async-signal-safe and
 *          never wait: one that keeps being disturbed by removals gives up and finds nothing.
 * Fork:    the process may fork at any instant of a change; see pp_range_map_after_fork.
 * Cost:    O(log n) for each call, and about 43 bytes for each range. A payload takes 16 bytes
 *          more than its size class, which is at most a quarter (or 16 bytes) over its size.
 *          Freed memory serves the same class again, so each class takes what it needed at its
 *          peak, however many ranges have come and gone.
 */
#ifndef PP_UNWIND_MEMORY_RANGE_MAP_H
#define PP_UNWIND_MEMORY_RANGE_MAP_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PP_RANGE_MAX_PAYLOAD_BYTES = 64 << 20 };
enum { PP_RANGE_MAP_LEVELS = 12, PP_RANGE_MAP_SIZE_CLASSES = 84 };

/* `size` zeroed bytes, aligned to 8, or NULL. Asked for 16 KB or more at once; never given back. */
typedef void *pp_allocate_fn(size_t size);

/* All zeros is an empty map. */
struct pp_range_map {
	/* Anyone may read these two, to learn whether what was derived from the map still holds. */
	atomic_uint changes;  /* rises with every change */
	atomic_uint removals; /* rises whenever a range is removed, moved or overlapped */

	/* The rest is private. */
	struct pp_range_node *_Atomic head[PP_RANGE_MAP_LEVELS];
	atomic_bool is_changing;
	/* The node that is being put in, and in a move the one that it replaces. */
	struct pp_range_node *_Atomic incoming, *_Atomic outgoing;
	uint64_t nodes_made;
	struct pp_range_pool {
		struct pp_range_node *free_nodes[PP_RANGE_MAP_LEVELS]; /* by height, less one */
		struct pp_range_payload *free_payloads[PP_RANGE_MAP_SIZE_CLASSES];
		uint8_t *chunk;
		size_t chunk_left;
	} pool;
};

struct pp_range {
	uint64_t start_avma, end_avma;
	/*
	 * The payload, aligned to 8, or NULL. The writer may change it in place. It stays readable
	 * for ever, but once its range is gone the next pp_range_map_reserve may hand it out again.
	 */
	void *data;
	size_t size;
};

/* The range that holds `avma`. */
bool pp_range_map_find(const struct pp_range_map *map, uint64_t avma, struct pp_range *ret);

/* The lowest range that ends above `avma`. To visit all, start at 0 and go on from each end. */
bool pp_range_map_next(const struct pp_range_map *map, uint64_t avma, struct pp_range *ret);

/*
 * Room for a payload, not zeroed, to be filled and then passed to pp_range_map_insert. NULL if
 * memory ran out or `size` is over PP_RANGE_MAX_PAYLOAD_BYTES.
 */
void *pp_range_map_reserve(struct pp_range_map *map, size_t size, pp_allocate_fn *allocate);

/*
 * Add a range. Whatever it overlaps is removed whole, even if memory then runs out. `data` is from
 * pp_range_map_reserve, or NULL, and passes to the map in every case. False if the range is empty
 * or memory ran out.
 */
bool pp_range_map_insert(struct pp_range_map *map, uint64_t start_avma, uint64_t end_avma,
			 void *data, pp_allocate_fn *allocate);

/* Reserve and insert in one, with a copy of the `size` bytes at `data` as the payload. */
bool pp_range_map_put(struct pp_range_map *map, uint64_t start_avma, uint64_t end_avma,
		      const void *data, size_t size, pp_allocate_fn *allocate);

/*
 * Let the range that starts at `avma` start at `new_avma`, with `new_size` bytes unless that is 0.
 * Its payload stays where it is, and whatever it comes to overlap is removed. False if no range
 * starts at `avma`; also if its end would wrap or memory ran out, and then the range is gone.
 */
bool pp_range_map_move(struct pp_range_map *map, uint64_t avma, uint64_t new_avma,
		       uint64_t new_size, pp_allocate_fn *allocate);

/* Does nothing if no range starts at `start_avma`. */
void pp_range_map_remove(struct pp_range_map *map, uint64_t start_avma);

/*
 * Call in a forked child, before its first change. If the writer was in the middle of a change,
 * this takes O(n) and leaves the map as it was either before or after that change. Otherwise it
 * reads one flag.
 */
void pp_range_map_after_fork(struct pp_range_map *map);

#endif
