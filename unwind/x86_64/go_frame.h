/*
 * The frames of Go code on x86-64. Go's table says how far sp has moved at each instruction. It
 * says neither where fp is saved nor when assembly has put sp elsewhere, so those are read from the
 * code. Async-signal-safe; table and code may be garbage.
 */
#ifndef PP_UNWIND_X86_64_GO_FRAME_H
#define PP_UNWIND_X86_64_GO_FRAME_H

#include "format/go/pclntab.h"
#include "unwind/x86_64/regs.h"
#include "unwind/x86_64/rule.h"

/* From Go 1.17 on, r14 has the running goroutine. Around vfork, r12 has the return address. */
enum { PP_GO_REG_G = 14, PP_GO_REG_VFORK_RETURN = 12, PP_GO_REG_CALLERS_LINK = PP_REG_COUNT };

struct pp_go_frame {
	struct pp_rule rule; /* of kind PP_RULE_SP, as the table has it */
	bool has_left_stack; /* sp may have been set to something else, which voids that rule */
	bool has_record;     /* fp points at the function's own frame record */
	bool may_wait;	     /* only where there is a link register */
	uint32_t new_room;   /* how far sp was lowered after it was set */
};

/* The frame at `svma`, which is inside a call unless `is_exact`. False if the table has none. */
bool pp_go_frame_read(const struct pp_go_table *table, const struct pp_go_function *function,
		      uint64_t svma, bool is_exact, struct pp_go_frame *frame_ret);

/* Where asmcgocall keeps two words in its `new_room`: see step/go_step.c. */
static inline uint64_t pp_go_cgo_depth_offset(const struct pp_go_frame *frame)
{
	return frame->new_room == 64 ? 40 : 0;
}

static inline uint64_t pp_go_cgo_g_offset(const struct pp_go_frame *frame)
{
	return pp_go_cgo_depth_offset(frame) + 8;
}

/* Where a signal's frame has the interrupted registers, from the sp of its return trampoline. */
struct pp_signal_offsets {
	uint32_t pc, sp, fp;
};

struct pp_signal_offsets pp_go_signal_offsets(void);

#endif
