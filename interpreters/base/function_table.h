/*
 * The interpreted functions that samples have met. An interpreter may free a function at any time,
 * so its name, file and lines are copied here at first sight, while a frame keeps them alive.
 * Functions that are the same in all of these are one entry, which lasts as long as the table.
 *
 * Context: lock-free and async-signal-safe.
 */
#ifndef PP_INTERPRETERS_BASE_FUNCTION_TABLE_H
#define PP_INTERPRETERS_BASE_FUNCTION_TABLE_H

#include "format/common.h"
#include "format/stream/records.h"
#include "interpreters/base/owner.h"
#include "unwind/memory/target.h"

enum { PP_FUNCTION_CHUNKS = 1 << 8 };

/* Set the owner. The rest is private, and starts as zeros. */
struct pp_function_table {
	const struct pp_reader_owner *owner;
	void *_Atomic index;
	_Atomic uint32_t used_words;
	_Atomic bool has_said_full;
	void *_Atomic chunks[PP_FUNCTION_CHUNKS];
};

/* Give all memory back to the owner. Nobody may use the table meanwhile, or afterwards. */
void pp_function_table_release(struct pp_function_table *table);

/* Text or bytes in the target's memory. */
struct pp_target_text {
	uint64_t avma;
	uint32_t length;    /* in elements */
	uint32_t char_size; /* 1, 2 or 4 for code points; 0 for bytes that are kept as they are */
};

/* Mix the contents into `*hash`. False if they cannot be read. */
bool pp_target_text_hash(struct pp_memory *memory, struct pp_target_text text, uint64_t *hash);

/* In the order of the blobs of a FUNCTION record. */
enum { PP_TEXT_NAME, PP_TEXT_FILE, PP_TEXT_MODULE, PP_TEXT_LINES, PP_FUNCTION_TEXTS };

/* A function as it lies in the target. */
struct pp_target_function {
	uint8_t runtime;     /* enum pp_runtime_id */
	uint8_t line_format; /* enum pp_line_format */
	uint32_t first_line;
	struct pp_target_text texts[PP_FUNCTION_TEXTS];
};

/*
 * Copy the function, unless it is there already, and return its id; 0 if it cannot be read or there
 * is no room. `key` is a hash that is cheap to make for each frame, and that no other function has
 * or will have, not even one that comes to the same address.
 */
uint32_t pp_function_intern(struct pp_function_table *table, struct pp_memory *memory,
			    const struct pp_target_function *function, uint64_t key);

/* The same with no key, so that each call reads all of the texts. */
uint32_t pp_function_find(struct pp_function_table *table, struct pp_memory *memory,
			  const struct pp_target_function *function);

/* The id of the function that was interned with this key; 0 if none was, or it is forgotten. */
uint32_t pp_function_recall(const struct pp_function_table *table, uint64_t key);

/* These take an id that was given above. The record has no time, and its blobs last. */
struct pp_record pp_function_record_of(const struct pp_function_table *table, uint32_t id);

/* A word of the owner's, at first 0, in which it notes where it has written the record. */
uint64_t *pp_function_sent_to(const struct pp_function_table *table, uint32_t id);

#endif
