/*
 * One step through HotSpot's code: its state, and the ways in which it can end. This is what step.c
 * shares with each CPU's file. Context: async-signal-safe.
 */
#ifndef PP_INTERPRETERS_HOTSPOT_STEPPING_H
#define PP_INTERPRETERS_HOTSPOT_STEPPING_H

#include "interpreters/hotspot/code.h"
#include "unwind/step/walker.h"

/* The flag of a frame whose callee is a Java method. */
enum { PP_CALLED_JAVA = PP_FRAME_RUNTIME_NOTE };

/* How many instructions a dry run follows. */
enum { PP_INTERPRETER_BUDGET = 160, PP_STUB_BUDGET = 3000 };

struct pp_stepping {
	struct pp_hotspot_reading reading;
	struct pp_walker *walker;
	struct pp_unwind_frame *frame, *caller;
	struct pp_blob blob;
	bool lacks_sender_sp; /* an interpreted frame has yet to store it */
};

static inline enum pp_step pp_stepping_give_up(const struct pp_stepping *stepping)
{
	return pp_walker_stop(stepping->walker, PP_STOP_NO_RULE);
}

static inline bool pp_stepping_is_exact(const struct pp_stepping *stepping)
{
	return stepping->frame->flags & PP_FRAME_EXACT_PC;
}

/* Step over a frame that has its record at the top, and ends `size` bytes above fp or sp. */
static inline enum pp_step pp_stepping_apply(const struct pp_stepping *stepping, bool from_fp,
					     uint32_t size)
{
	struct pp_rule rule = pp_rule_by_frame_record();

	rule.cfa_offset = size;
	return pp_rule_apply(rule, from_fp, stepping->reading.memory, stepping->frame,
			     stepping->caller, &stepping->walker->stop);
}

/* Only generated code calls a Java method. */
static inline enum pp_step pp_stepping_out_of_java(const struct pp_stepping *stepping,
						   enum pp_step step)
{
	if (step != PP_STEP_MADE)
		return step;
	stepping->caller->flags |= PP_CALLED_JAVA;
	return pp_hotspot_is_code(stepping->reading.jvm, stepping->caller->avma)
		       ? step
		       : pp_stepping_give_up(stepping);
}

static inline bool pp_jumps_indirectly(const struct pp_instruction *instruction)
{
	return instruction->effect == PP_DOES_JUMP &&
	       instruction->destination != PP_DESTINATION_DIRECT;
}

/* PP_REG_COUNT unless it is a jump to the address in a register. */
static inline unsigned pp_jump_register(const struct pp_instruction *instruction)
{
	return instruction->effect == PP_DOES_JUMP ? instruction->base : PP_REG_COUNT;
}

static inline bool pp_builds_frame(const struct pp_instruction *instruction)
{
	return instruction->effect == PP_DOES_SET && instruction->reg == PP_REG_FP &&
	       instruction->base == PP_REG_SP;
}

static inline bool pp_stepping_has_left_blob(const struct pp_stepping *stepping,
					     const struct pp_dry_run *run)
{
	return !pp_extent_holds(stepping->blob.extent, run->regs.value[PP_REG_PC]);
}

/* For a word that no fixed frame size vouches for. */
bool pp_stepping_is_return_address(const struct pp_stepping *stepping, uint64_t pc);

/* The registers that the frame is known to have. */
struct pp_regs pp_stepping_registers(const struct pp_stepping *stepping);

/* Step to the caller at `pc`, whose sp is in the register `sp_register` of `regs`. */
enum pp_step pp_stepping_leave(const struct pp_stepping *stepping, uint64_t pc,
			       const struct pp_regs *regs, unsigned sp_register);

/* The run has shown there to be a frame record at `avma`. */
enum pp_step pp_stepping_leave_by_record(const struct pp_stepping *stepping, struct pp_dry_run *run,
					 uint64_t avma, unsigned sp_register);

enum pp_step pp_stepping_leave_by_register(const struct pp_stepping *stepping,
					   const struct pp_dry_run *run, unsigned reg);

/* A return, or else a jump within the interpreter, such as to an exception's handler. */
bool pp_stepping_jumps_to_caller(const struct pp_stepping *stepping, const struct pp_dry_run *run,
				 const struct pp_instruction *instruction);

#endif
