/*
 * Following one list of gdb's JIT interface. A JIT links an entry for each ELF object that it has
 * made into the list of its `__jit_debug_descriptor`, and unlinks it when it frees the code. A
 * debugger stops it at each change; here the list is compared with what it was.
 *
 * Context: the sampler, while the program changes the list and frees its parts. So all is copied,
 *          by a call that cannot fault, and what does not hold together is left for the next look.
 */
#ifndef PP_PRELOAD_SAMPLER_RUNTIMES_JIT_LIST_H
#define PP_PRELOAD_SAMPLER_RUNTIMES_JIT_LIST_H

#include "format/stream/records.h"
#include "unwind/memory/range_map.h"

/* gdb's `struct jit_descriptor` and `struct jit_code_entry`. */
struct pp_jit_descriptor {
	uint32_t version, action;
	uint64_t relevant_avma, first_avma;
};

struct pp_jit_entry {
	uint64_t next_avma, previous_avma, object_avma, object_size;
};

/*
 * The descriptor and the first entry show all new code. They can miss that some is gone, so one
 * look in this many goes through the list whatever they say.
 */
enum { PP_JIT_LOOKS_PER_WALK = 16 };

enum { PP_JIT_INTERFACE_VERSION = 1, PP_JIT_MAX_OBJECT_SIZE = 256 << 20 };

/* All zeros but the first three is a list that has not been looked at. */
struct pp_jit_list {
	uint64_t descriptor_avma;
	bool (*copy)(uint64_t avma, void *bytes_ret, size_t size);
	/* Gets a CODE_LOAD or CODE_UNLOAD for each function, with the best time that is known. */
	void (*describe)(const struct pp_record *record);

	uint64_t unread_objects; /* so far: too large, or not understood */
	bool has_objects;	 /* at the latest look */

	/* Private. */
	struct pp_range_map entries, functions;
	struct pp_jit_descriptor seen;
	uint64_t seen_ns; /* the latest look that got through the list; or 0 */
	uint64_t look_count, object_count;
	uint64_t settled_count; /* `object_count` at `seen_ns` */
	bool is_settled;	/* that was the latest look of all, and it left nothing in doubt */
};

/* Describe what has changed. A descriptor that is gone, with its library, has an empty list. */
void pp_jit_list_look(struct pp_jit_list *list, uint64_t now_ns);

/* Call in a forked child, before its first look. */
void pp_jit_list_after_fork(struct pp_jit_list *list);

#endif
