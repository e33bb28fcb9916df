/*
 * The target: the process that is read, which may be this one, another, or a snapshot. Its owner
 * describes it with callbacks, and struct pp_memory makes bounded reads through them.
 *
 * Context: async-signal-safe if the callbacks are. Any address may be tried.
 */
#ifndef PP_UNWIND_MEMORY_TARGET_H
#define PP_UNWIND_MEMORY_TARGET_H

#include "unwind/memory/view.h"

enum pp_unwind_method { PP_UNWIND_AUTO, PP_UNWIND_DWARF, PP_UNWIND_FP };

/* A loaded ELF object. */
struct pp_object {
	/*
	 * From the ELF header to the object's end. Only the first page and the bytes of readable
	 * PT_LOAD segments are touched, so the gaps need not be mapped. The unwinder keeps the
	 * view: it must stay valid while the object is loaded and the generation is the same.
	 */
	struct pp_view image;
	uint64_t eh_frame_hdr_avma; /* of PT_GNU_EH_FRAME, or 0 */
	/* See elf/file_tables.h; mostly empty. The generation must rise when they change. */
	struct pp_bytes file_tables;
	/*
	 * It is never unloaded. Any other object is looked up again before each use, since glibc
	 * unloads some (iconv's gconv modules) without a call to the public dlclose.
	 */
	bool is_permanent;
};

/* For reads alone, `view` is all that has to be set. */
struct pp_target {
	/*
	 * The object that holds `avma`, or false. Asked at least once in each generation about
	 * every object that a walk passes through.
	 */
	bool (*find_object)(void *context, uint64_t avma, struct pp_object *object_ret);
	/*
	 * A view that holds the 8 bytes at `avma`, or false if they cannot be read. It is valid
	 * until the next call. May cost a system call. If NULL, only `stack` and objects are read.
	 */
	bool (*view)(void *context, uint64_t avma, struct pp_view *view_ret);
	/* Told of code that no table of its object covers; its file may have one. May be NULL. */
	void (*lacks_table)(void *context, uint64_t avma);
	void *context;
	struct pp_view stack; /* tried before `view`; may be empty */
	/*
	 * Rises whenever an object is unloaded or gets tables: rules and frames cached under
	 * another value are not used. 0 while an unload is under way: then nothing is cached or
	 * reused.
	 */
	uint32_t generation;
	enum pp_unwind_method method;
	bool hides_data; /* outside objects, `view` gives only executable memory */
};

/*
 * A reader of a target. It keeps the latest view, so that reads close together cost one callback.
 * Zero all but `target` before the first read. A read through another reader of the same target
 * may overwrite the bytes of that view, so do not interleave two.
 */
struct pp_memory {
	const struct pp_target *target;
	struct pp_view view;
};

/* False if the 8 bytes at `avma` cannot be read. */
bool pp_memory_word(struct pp_memory *memory, uint64_t avma, uint64_t *word_ret);

/* The same, without a call if the word is in the target's `stack`. */
static inline bool pp_memory_stack_word(struct pp_memory *memory, uint64_t avma, uint64_t *word_ret)
{
	return __builtin_expect(pp_view_word(&memory->target->stack, avma, word_ret), 1) ||
	       pp_memory_word(memory, avma, word_ret);
}

/* Returns how many of the first bytes could be read. */
size_t pp_memory_copy(struct pp_memory *memory, uint64_t avma, void *bytes_ret, size_t size);

/* Whether this text lies at `avma`, with its NUL. */
bool pp_memory_has_text(struct pp_memory *memory, uint64_t avma, const char *text);

#endif
