/*
 * HotSpot's frames, and what each CPU's file has to tell of them. An interpreted frame has a frame
 * record, and fixed slots below that. Its locals lie above, where it has extended its caller's:
 *
 *	sender sp --> | the caller's frame      |
 *	              | arguments and locals    |
 *	              | return address          |
 *	fp ---------> | the caller's fp         |
 *	              | sender sp               |
 *	              | ... method ... bcp ...  |
 *	sp ---------> | monitors and operands   |
 *
 * A compiled frame has a fixed size, with the same record at its top. But fp is a register like any
 * other there, and does not point at it.
 *
 * Context: async-signal-safe.
 */
#ifndef PP_INTERPRETERS_HOTSPOT_ARCH_H
#define PP_INTERPRETERS_HOTSPOT_ARCH_H

#include "interpreters/hotspot/stepping.h"

#if defined(__x86_64__)
#include "interpreters/hotspot/x86_64.h"
#else
#include "interpreters/hotspot/aarch64.h"
#endif

/* In bytes from fp. */
enum { PP_HOTSPOT_SENDER_SP_SLOT = -8, PP_HOTSPOT_METHOD_SLOT = -24 };

/* The slot of the pointer to the bytecode that is being run. */
static inline int pp_hotspot_bcp_slot(const struct pp_hotspot *jvm)
{
	return jvm->jdk == 8 ? -56 : PP_HOTSPOT_LOCALS_SLOT - 8;
}

/* The frame of Continuation.enterSpecial: a ContinuationEntry at its sp, and a frame record. */
enum { PP_HOTSPOT_ENTRY_PARENT = 8, PP_HOTSPOT_ENTRY_CONT = 16, PP_HOTSPOT_ENTRY_FRAME_BYTES = 80 };

/* The run has come to where the interpreter points fp at a new frame's record. */
static inline enum pp_step pp_hotspot_leave_to_sender(const struct pp_stepping *stepping,
						      struct pp_dry_run *run)
{
	return pp_stepping_leave_by_record(stepping, run, run->regs.value[PP_REG_FP],
					   pp_hotspot_sender_sp_register(stepping->reading.jvm));
}

/* As pp_stepping_leave, where the run has come to code that has no frame, such as a return. */
enum pp_step pp_hotspot_leave_frameless(const struct pp_stepping *stepping, struct pp_dry_run *run,
					unsigned sp_register);

/*
 * A dry run through the interpreter has just passed `instruction`, at `avma`. False if that tells
 * nothing of the frame. Otherwise `*step_ret` is the step out of a method whose frame is not there;
 * or PP_STEP_DECLINED if it is, with the frame's fp at the record.
 */
bool pp_hotspot_judge_interpreter(struct pp_stepping *stepping, struct pp_dry_run *run,
				  const struct pp_instruction *instruction, uint64_t avma,
				  enum pp_step *step_ret);

/* Run until the stub begins with a frame record, returns, or passes the call on to other code. */
enum pp_step pp_hotspot_step_in_stub(const struct pp_stepping *stepping);

/*
 * For a frame that was interrupted in one of its method's own stubs: the return address of the call
 * that led there, or 0, and the sp before that call.
 */
uint64_t pp_hotspot_own_call(const struct pp_stepping *stepping, uint64_t *sp_ret);

/* The instructions from C1's `entry` for on-stack replacement that build the frame. */
struct pp_extent pp_hotspot_osr_prologue(const struct pp_hotspot_reading *reading, uint64_t entry);

/* If these 8 bytes of code load sp from a field of the JavaThread, its offset; or else 0. */
uint16_t pp_hotspot_loaded_sp_offset(uint64_t code);

/* The addresses of the static variables that a C++ function names. Returns their count. */
size_t pp_hotspot_list_variables(struct pp_memory *memory, struct pp_extent function,
				 uint64_t *avmas_ret, size_t capacity);

#endif
