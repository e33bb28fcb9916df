/*
 * The frames of Go code on arm64. Go's table says how far sp has moved at each instruction. It
 * says neither where fp is saved nor when assembly has put sp elsewhere, so those are read from the
 * code. Async-signal-safe; table and code may be garbage.
 */
#ifndef PP_UNWIND_AARCH64_GO_FRAME_H
#define PP_UNWIND_AARCH64_GO_FRAME_H

#include "format/go/pclntab.h"
#include "unwind/aarch64/rule.h"

/* x28 has the running goroutine. */
enum { PP_GO_REG_G = 28, PP_GO_REG_VFORK_RETURN = 30 };

struct pp_go_frame {
	struct pp_rule rule; /* of kind PP_RULE_SP, as the table has it */
	bool has_left_stack; /* sp may have been set to something else, which voids that rule */
	bool has_record;     /* fp points at the function's own frame record */
	uint32_t new_room;   /* how far sp was lowered after it was set */
};

/* The frame at `svma`, which is inside a call unless `is_exact`. False if the table has none. */
bool pp_go_frame_read(const struct pp_go_table *table, const struct pp_go_function *function,
		      uint64_t svma, bool is_exact, struct pp_go_frame *frame_ret);

/* Where asmcgocall keeps two words in its `new_room`: see step/go_step.c. */
static inline uint64_t pp_go_cgo_words_offset(const struct pp_go_frame *frame)
{
	return frame->new_room == 64 ? 40 : 0;
}

/* Where a signal's frame has the interrupted registers, from the sp of its return trampoline. */
struct pp_signal_offsets {
	uint32_t pc, sp, fp;
};

struct pp_signal_offsets pp_go_signal_offsets(void);

#endif
