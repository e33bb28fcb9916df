/*
 * A frame that has called a Java method is whole, and is stepped over by its size or its fp, as
 * HotSpot does. Any other may be half built, half gone, or have registers pushed on it, and its
 * return address may be in a register. The stack cannot tell, since it is full of stale return
 * addresses. So a dry run follows the code ahead until that shows the frame's state.
 */
#include "interpreters/hotspot/step.h"

#include "interpreters/hotspot/arch.h"
#include "interpreters/hotspot/threads.h"

/* With this flag, a compiled frame's `fp` holds its true sp: see step_interpreted_frame. */
enum { IS_EXTENDED = PP_FRAME_SP_INEXACT };

/* In instructions. */
enum {
	METHOD_BUDGET = 400,
	/* So many in a row that leave sp alone show a compiled frame to be at rest. */
	QUIET_AFTER_SIGNAL = 32,
	QUIET_AFTER_CALL = 64,
};

/* The kernel does not tell a blocked thread's fp, but the interpreter leaves it in the anchor. */
static PP_RARE void take_fp_from_anchor(const struct pp_stepping *stepping)
{
	struct pp_unwind_frame *frame = stepping->frame;
	struct pp_hotspot_anchor anchor = pp_hotspot_anchor_above(&stepping->reading, frame->sp);

	if (anchor.fp > anchor.sp && pp_hotspot_is_interpreter(stepping->reading.jvm, anchor.pc)) {
		frame->fp = anchor.fp;
		frame->flags |= PP_FRAME_FP_KNOWN | PP_FRAME_NOT_REUSABLE;
	}
}

/*
 * A compiled caller counts from the sender sp, and has no use for its fp. So it is given the sender
 * sp in place of that, and a later walk checks that slot as it would a saved fp, if it can.
 */
static enum pp_step step_interpreted_frame(const struct pp_stepping *stepping)
{
	struct pp_unwind_frame *frame = stepping->frame, *caller = stepping->caller;
	struct pp_rule rule = pp_rule_by_frame_record();
	enum pp_step step = pp_stepping_out_of_java(
		stepping, pp_stepping_apply(stepping, true, PP_RECORD_BYTES));

	if (step == PP_STEP_NEEDS_FP)
		return pp_stepping_give_up(stepping);
	if (step != PP_STEP_MADE ||
	    pp_blob_at(&stepping->reading, caller->avma).kind != PP_BLOB_METHOD)
		return step;
	caller->flags |= IS_EXTENDED;
	if (!pp_rule_save_fp(&rule, PP_HOTSPOT_SENDER_SP_SLOT - PP_RECORD_BYTES))
		frame->flags |= PP_FRAME_NOT_REUSABLE;
	frame->fp_slot = rule.fp_slot;
	caller->fp = pp_hotspot_word(&stepping->reading, frame->fp + PP_HOTSPOT_SENDER_SP_SLOT);
	if (!stepping->lacks_sender_sp)
		return step;
	struct pp_regs regs = pp_stepping_registers(stepping);

	frame->flags |= PP_FRAME_NOT_REUSABLE;
	return pp_regs_get(&regs, pp_hotspot_sender_sp_register(stepping->reading.jvm), &caller->fp)
		       ? step
		       : pp_stepping_give_up(stepping);
}

/* `sp` is that of the whole frame, with nothing pushed on it. */
static enum pp_step step_compiled_frame(const struct pp_stepping *stepping, uint64_t sp)
{
	struct pp_unwind_frame *frame = stepping->frame;
	uint32_t size = stepping->blob.frame_size;

	if (size < PP_RECORD_BYTES || sp < frame->sp || sp - frame->sp > INT32_MAX / 2)
		return pp_stepping_give_up(stepping);
	if (!pp_stepping_is_exact(stepping))
		frame->avma = pp_blob_original_pc(&stepping->reading, &stepping->blob,
						  pp_unwind_frame_pc(frame), sp) -
			      1;
	return pp_stepping_out_of_java(
		stepping, frame->flags & IS_EXTENDED && frame->flags & PP_CALLED_JAVA
				  ? pp_stepping_apply(stepping, true, size)
				  : pp_stepping_apply(stepping, false, sp - frame->sp + size));
}

static enum pp_step step_checked_compiled_frame(const struct pp_stepping *stepping, uint64_t sp)
{
	enum pp_step step = step_compiled_frame(stepping, sp);

	return step != PP_STEP_MADE || pp_stepping_is_return_address(
					       stepping, pp_unwind_frame_pc(stepping->caller))
		       ? step
		       : pp_stepping_give_up(stepping);
}

/* Run to the end of the prologue, unless it turns the call away to another method. */
static enum pp_step step_in_prologue(const struct pp_stepping *stepping, struct pp_dry_run *run,
				     struct pp_extent prologue)
{
	struct pp_instruction instruction;

	for (unsigned i = 0; i < METHOD_BUDGET && pp_dry_run_step(run, &instruction); i++) {
		uint64_t sp;

		if (instruction.effect == PP_DOES_RETURN || pp_jumps_indirectly(&instruction) ||
		    pp_stepping_has_left_blob(stepping, run))
			return pp_hotspot_leave_frameless(stepping, run, PP_REG_SP);
		if (!pp_extent_holds(prologue, run->regs.value[PP_REG_PC]) &&
		    stepping->blob.frame_size >= PP_RECORD_BYTES &&
		    pp_regs_get(&run->regs, PP_REG_SP, &sp))
			return pp_stepping_leave_by_record(
				stepping, run, sp + stepping->blob.frame_size - PP_RECORD_BYTES,
				PP_REG_SP);
	}
	return pp_stepping_give_up(stepping);
}

/*
 * A method calls an interpreted one through a stub of its own. That is no second call of the
 * method, so the frame is moved back to the call. Its handlers for exceptions and deoptimization
 * begin with the frame at rest.
 */
static enum pp_step step_in_own_stub(const struct pp_stepping *stepping, uint64_t stubs)
{
	struct pp_unwind_frame *frame = stepping->frame;
	uint64_t sp, pc = pp_hotspot_own_call(stepping, &sp);

	if (pc <= stepping->blob.extent.avma || pc > stubs)
		return step_checked_compiled_frame(stepping, frame->sp);
	frame->avma = pc - 1;
	frame->flags |= PP_FRAME_NOT_REUSABLE;
	return step_checked_compiled_frame(stepping, sp);
}

static bool restores_fp(const struct pp_instruction *instruction)
{
	if (PP_HAS_LINK_REGISTER)
		return instruction->effect == PP_DOES_LOAD && instruction->reg == PP_REG_FP &&
		       instruction->second_reg == PP_REG_RETURN;
	return instruction->effect == PP_DOES_LEAVE ||
	       (instruction->effect == PP_DOES_POP && instruction->reg == PP_REG_FP);
}

/*
 * Past the prologue, sp goes above its place of rest only in an epilogue, which soon leaves the
 * method. A call of generated code may never return, and be followed by anything; but it shows that
 * there is a frame. A call of the JVM does not: the check for the reserved stack follows an
 * epilogue.
 */
static enum pp_step step_in_body(const struct pp_stepping *stepping, struct pp_dry_run *run,
				 uint64_t stubs)
{
	const unsigned quiet =
		pp_stepping_is_exact(stepping) ? QUIET_AFTER_SIGNAL : QUIET_AFTER_CALL;
	uint64_t rest = stepping->frame->sp, sp = rest;
	bool has_frame = !pp_stepping_is_exact(stepping), has_popped_fp = false;
	struct pp_instruction instruction;

	for (unsigned i = 0, until = quiet; i < until && i < METHOD_BUDGET; i++) {
		if (run->regs.value[PP_REG_PC] >= stubs || !pp_dry_run_step(run, &instruction) ||
		    !pp_regs_has(&run->regs, PP_REG_SP))
			break;
		if (instruction.effect == PP_DOES_RETURN ||
		    pp_stepping_has_left_blob(stepping, run)) {
			if (has_popped_fp || !has_frame)
				return pp_hotspot_leave_frameless(stepping, run, PP_REG_SP);
			break;
		}
		if (pp_jumps_indirectly(&instruction))
			break;
		has_frame |=
			instruction.effect == PP_DOES_CALL &&
			pp_hotspot_is_code(stepping->reading.jvm, instruction.destination_avma) &&
			instruction.destination == PP_DESTINATION_DIRECT;
		has_popped_fp |= restores_fp(&instruction);
		if (sp == run->regs.value[PP_REG_SP])
			continue;
		sp = run->regs.value[PP_REG_SP];
		rest = PP_MAX(rest, sp);
		until = i + quiet;
	}
	return step_checked_compiled_frame(stepping, rest);
}

static __attribute__((noinline)) enum pp_step step_in_method(const struct pp_stepping *stepping)
{
	enum { MAX_OSR_PROLOGUE_BYTES = 96 };
	const struct pp_hotspot_reading *reading = &stepping->reading;
	const struct pp_regs regs = pp_stepping_registers(stepping);
	struct pp_extent prologue = pp_blob_prologue(reading, &stepping->blob);
	uint64_t pc = regs.value[PP_REG_PC], stubs = pp_blob_stubs(reading, &stepping->blob);
	uint64_t osr_entry = pp_hotspot_word(
		reading, stepping->blob.extent.avma + reading->jvm->layout.nmethod.osr_entry_point);
	struct pp_dry_run run;

	if (pc >= stubs)
		return pp_stepping_is_exact(stepping)
			       ? step_in_own_stub(stepping, stubs)
			       : step_checked_compiled_frame(stepping, stepping->frame->sp);
	pp_dry_run_begin(&run, reading->memory, &regs);
	/* C1 gives on-stack replacement a second prologue, whose end it does not record. */
	if (osr_entry > prologue.avma && pc - osr_entry < MAX_OSR_PROLOGUE_BYTES &&
	    !pp_extent_holds(prologue, pc))
		prologue = pp_hotspot_osr_prologue(reading, osr_entry);
	if (pp_extent_holds(prologue, pc))
		return step_in_prologue(stepping, &run, prologue);
	return step_in_body(stepping, &run, stubs);
}

/* JDK 21's tables lack JavaThread::_cont_entry, but its stubs load sp from it. */
static PP_RARE uint16_t find_cont_entry_offset(const struct pp_stepping *stepping)
{
	const struct pp_extent *extent = &stepping->blob.extent;
	uint16_t offset = 0;

	for (uint64_t avma = pp_blob_code(&stepping->reading, &stepping->blob);
	     !offset && pp_extent_holds(*extent, avma) && avma - extent->avma < UINT16_MAX; avma++)
		offset = pp_hotspot_loaded_sp_offset(pp_hotspot_word(&stepping->reading, avma));
	return offset;
}

/*
 * The outermost of a virtual thread's frames on the stack returns to a stub, the return barrier,
 * that thaws more. Like the other stubs there, that has no frame, and works below enterSpecial's.
 */
static enum pp_step step_to_carrier(const struct pp_stepping *stepping)
{
	enum { MAX_NESTING = 64 };
	const struct pp_hotspot_reading *reading = &stepping->reading;
	struct pp_unwind_frame *frame = stepping->frame;

	if (!reading->jvm->cont_entry_offset) {
		reading->jvm->continuation_stubs = stepping->blob.extent;
		reading->jvm->cont_entry_offset = find_cont_entry_offset(stepping);
	}
	uint16_t offset = reading->jvm->cont_entry_offset;
	uint64_t thread = offset ? pp_hotspot_thread_at(reading, frame->sp) : 0;
	uint64_t entry = thread ? pp_hotspot_word(reading, thread + offset) : 0;

	for (unsigned i = 0; i < MAX_NESTING && entry && entry < frame->sp; i++)
		entry = pp_hotspot_word(reading, entry + PP_HOTSPOT_ENTRY_PARENT);
	if (entry < frame->sp || entry - frame->sp > INT32_MAX / 2)
		return pp_stepping_give_up(stepping);
	/* The barrier follows no call, so the byte before it is not its own. */
	frame->avma = pp_unwind_frame_pc(frame);
	frame->flags |= PP_FRAME_EXACT_PC | PP_FRAME_NOT_REUSABLE;
	enum pp_step step = pp_stepping_out_of_java(
		stepping, pp_stepping_apply(stepping, false,
					    entry - frame->sp + PP_HOTSPOT_ENTRY_FRAME_BYTES));

	return step != PP_STEP_MADE || pp_stepping_is_return_address(
					       stepping, pp_unwind_frame_pc(stepping->caller))
		       ? step
		       : pp_stepping_give_up(stepping);
}

/*
 * Before a method's frame is built and after it is gone, fp is its caller's, and is not used. This
 * makes the step from there, and declines if the frame is there.
 */
static __attribute__((noinline)) enum pp_step step_in_interpreter(struct pp_stepping *stepping)
{
	const struct pp_regs regs = pp_stepping_registers(stepping);
	struct pp_instruction instruction;
	struct pp_dry_run run;
	enum pp_step step;

	stepping->lacks_sender_sp = stepping->frame->sp >= stepping->frame->fp;
	pp_dry_run_begin(&run, stepping->reading.memory, &regs);
	for (unsigned i = 0; i < PP_INTERPRETER_BUDGET; i++) {
		uint64_t avma = run.regs.value[PP_REG_PC];

		if (!pp_dry_run_step(&run, &instruction) ||
		    pp_stepping_has_left_blob(stepping, &run))
			pp_dry_run_retry(&run, &regs);
		else if (pp_hotspot_judge_interpreter(stepping, &run, &instruction, avma, &step))
			return step;
	}
	return PP_STEP_DECLINED;
}

enum pp_step pp_hotspot_step(struct pp_interpreter *interpreter, struct pp_walker *walker,
			     struct pp_unwind_frame *frame, struct pp_unwind_frame *caller_ret)
{
	struct pp_stepping stepping = {
		.reading = pp_hotspot_reading_of(interpreter, &walker->space.memory),
		.walker = walker,
		.frame = frame,
		.caller = caller_ret,
	};
	const struct pp_hotspot *jvm = stepping.reading.jvm;
	bool has_called_java = frame->flags & PP_CALLED_JAVA;
	enum pp_step step;

	if (!(pp_hotspot_is_ready(&stepping.reading) || pp_hotspot_prepare(&stepping.reading)) ||
	    !pp_hotspot_is_code(jvm, frame->avma))
		return PP_STEP_DECLINED;
	if (pp_unwind_frame_pc(frame) == jvm->call_stub_return_avma)
		return pp_stepping_apply(&stepping, true, PP_RECORD_BYTES);
	stepping.blob = pp_blob_at(&stepping.reading, frame->avma);
	switch (stepping.blob.kind) {
	case PP_BLOB_NONE:
		walker->stop = PP_STOP_NO_RULE;
		return PP_STEP_NOT_CODE;
	case PP_BLOB_INTERPRETER:
		if (!(frame->flags & PP_FRAME_FP_KNOWN))
			take_fp_from_anchor(&stepping);
		step = has_called_java ? PP_STEP_DECLINED : step_in_interpreter(&stepping);
		return step == PP_STEP_DECLINED ? step_interpreted_frame(&stepping) : step;
	case PP_BLOB_METHOD:
		if (!has_called_java)
			return step_in_method(&stepping);
		return step_compiled_frame(&stepping,
					   frame->flags & IS_EXTENDED ? frame->fp : frame->sp);
	case PP_BLOB_CONTINUATION:
		return step_to_carrier(&stepping);
	default:
		return pp_hotspot_step_in_stub(&stepping);
	}
}
