/* What a walk knows of a frame beside its registers, and how a step out of a frame can end. */
#ifndef PP_UNWIND_MODEL_FRAME_STATE_H
#define PP_UNWIND_MODEL_FRAME_STATE_H

enum pp_frame_flag {
	/*
	 * The frame was interrupted, so its address is that of the next instruction to run. Any
	 * other frame is in a call, and its address is the return address minus one: the return
	 * address itself can lie in the next function, if the call never returns.
	 */
	PP_FRAME_EXACT_PC = 1,
	PP_FRAME_FP_KNOWN = 2,
	/*
	 * Its sp was worked out from the callee's frame record, and may be too low: JIT code can
	 * put more than the record between itself and its caller.
	 */
	PP_FRAME_SP_INEXACT = 4,
	/* A runtime's own step led to it, and says something of it to that runtime's next step. */
	PP_FRAME_RUNTIME_NOTE = 64,

	/* The rest describe the step to its caller. */

	PP_FRAME_USES_FP = 8,	/* it depended on fp */
	PP_FRAME_NO_TABLE = 16, /* it was made by reading code or by the frame pointer */
	/*
	 * It depended on more than the return address and the saved fp. A later walk checks only
	 * those, and so has to make this step anew.
	 */
	PP_FRAME_NOT_REUSABLE = 32,
};

/* The flags that a frame has before the step out of it. */
enum {
	PP_FRAME_STATE =
		PP_FRAME_EXACT_PC | PP_FRAME_FP_KNOWN | PP_FRAME_SP_INEXACT | PP_FRAME_RUNTIME_NOTE
};

/* With each but the first comes an enum pp_stop. */
enum pp_step {
	PP_STEP_MADE,
	PP_STEP_STOPPED,
	PP_STEP_NEEDS_FP,   /* stopped, but would go on if the frame's fp were known */
	PP_STEP_NOT_CODE,   /* stopped, and the frame's own address is not in code: leave it out */
	PP_STEP_DECLINED,   /* only from a pp_runtime_step_fn: the frame is not the runtime's */
	PP_STEP_NEEDS_LINK, /* stopped for want of lr; the caller is given, but for its address */
};

#endif
