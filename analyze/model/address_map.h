/*
 * Finds what lay at an address at a given time, among modules or blocks of JIT code that are loaded
 * and unloaded. For n of them, making the map takes O(n log n) and a lookup O(log^2 n).
 */
#ifndef PP_ANALYZE_MODEL_ADDRESS_MAP_H
#define PP_ANALYZE_MODEL_ADDRESS_MAP_H

#include "analyze/model/image.h"

typedef struct pp_address_map pp_address_map;

/*
 * The elements of `items` begin with a struct pp_address_span and are sorted by `from_ns`.
 * Borrowed.
 */
struct pp_address_map *pp_address_map_create(GArray *items);
void pp_address_map_destroy(struct pp_address_map *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_address_map, pp_address_map_destroy)

/*
 * The item that was last loaded over `avma`, unless it has been unloaded by `time_ns`. Failing
 * that, the next one to be loaded there if it `is_late`; else NULL. `*until_ns` is lowered to the
 * time at which the answer may change.
 */
const void *pp_address_map_find(const struct pp_address_map *map, uint64_t avma, uint64_t time_ns,
				uint64_t *until_ns);

/* The line at `avma` by the code's own table, and its file; 0 and "" if there is none. */
uint32_t pp_code_find_line(const struct pp_code *code, uint64_t avma, const char **file_ret);

/* The same for many addresses, which must not fall from one to the next. */
struct pp_line_reader {
	const char *file;
	uint32_t line;

	/* Private. */
	struct pp_cursor rows;
	uint64_t start_avma;
};

struct pp_line_reader pp_line_reader_begin(const struct pp_code *code);
void pp_line_reader_seek(struct pp_line_reader *reader, uint64_t avma);

#endif
