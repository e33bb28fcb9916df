/*
 * A frame that has called a Java method is whole, and is stepped over by its size or its fp, as
 * HotSpot does. Any other may be half built, half gone, or have registers pushed on it, and its
 * return address may be in a register. The stack cannot tell, since it is full of stale return
 * addresses. So a dry run follows the code ahead until that shows the frame's state.
 */
#include "interpreters/hotspot/step.h"

#include "interpreters/hotspot/code.h"
#include "interpreters/hotspot/threads.h"
#include "interpreters/hotspot/x86_64.h"
#include "unwind/step/return_address.h"

enum {
	CALLED_JAVA = PP_FRAME_RUNTIME_NOTE,
	/* With this flag, a compiled frame's `fp` holds its true sp: see step_interpreted_frame. */
	IS_EXTENDED = PP_FRAME_SP_INEXACT,
};

/* In instructions. */
enum {
	INTERPRETER_BUDGET = 160,
	METHOD_BUDGET = 400,
	STUB_BUDGET = 3000,
	/* So many in a row that leave sp alone show a compiled frame to be at rest. */
	QUIET_AFTER_SIGNAL = 32,
	QUIET_AFTER_CALL = 64,
};

struct hotspot_stepping {
	struct pp_hotspot_reading reading;
	struct pp_walker *walker;
	struct pp_unwind_frame *frame, *caller;
	struct pp_blob blob;
};

static enum pp_step give_up(const struct hotspot_stepping *stepping)
{
	return pp_walker_stop(stepping->walker, PP_STOP_NO_RULE);
}

static bool is_exact(const struct hotspot_stepping *stepping)
{
	return stepping->frame->flags & PP_FRAME_EXACT_PC;
}

/* For a word that no fixed frame size vouches for. */
static bool is_return_address(const struct hotspot_stepping *stepping, uint64_t pc)
{
	struct pp_blob blob = pp_blob_at(&stepping->reading, pc);

	if (blob.kind == PP_BLOB_NONE && pp_hotspot_is_code(stepping->reading.jvm, pc))
		return false;
	return (blob.kind == PP_BLOB_INTERPRETER &&
		pp_hotspot_is_return_entry(&stepping->reading, pc)) ||
	       blob.kind == PP_BLOB_CONTINUATION || pp_follows_call(stepping->walker, pc) ||
	       (blob.kind == PP_BLOB_METHOD && pc >= pp_blob_stubs(&stepping->reading, &blob));
}

static enum pp_step apply(const struct hotspot_stepping *stepping, bool from_fp, uint32_t size)
{
	return pp_rule_apply((struct pp_rule){ .cfa_offset = size, .fp_slot = PP_FP_IN_RECORD },
			     from_fp, stepping->reading.memory, stepping->frame, stepping->caller,
			     &stepping->walker->stop);
}

/* Only generated code calls a Java method. */
static enum pp_step out_of_java(const struct hotspot_stepping *stepping, enum pp_step step)
{
	if (step != PP_STEP_MADE)
		return step;
	stepping->caller->flags |= CALLED_JAVA;
	return pp_hotspot_is_code(stepping->reading.jvm, stepping->caller->avma)
		       ? step
		       : give_up(stepping);
}

/* The registers that the frame is known to have. */
static struct pp_regs registers_of(const struct hotspot_stepping *stepping)
{
	const struct pp_unwind_frame *frame = stepping->frame;
	struct pp_regs regs = { 0 };

	if (frame == stepping->walker->new_frames)
		regs = *stepping->walker->first_regs;
	pp_regs_set(&regs, PP_REG_PC, pp_unwind_frame_pc(frame));
	pp_regs_set(&regs, PP_REG_SP, frame->sp);
	if (frame->flags & PP_FRAME_FP_KNOWN)
		pp_regs_set(&regs, PP_REG_FP, frame->fp);
	return regs;
}

/* Step to the caller at `pc`, whose sp is in the register `sp_register` of `regs`. */
static enum pp_step leave(const struct hotspot_stepping *stepping, uint64_t pc,
			  const struct pp_regs *regs, unsigned sp_register)
{
	enum pp_blob_kind kind = stepping->blob.kind;
	bool is_callee_java =
		kind == PP_BLOB_INTERPRETER || kind == PP_BLOB_METHOD || kind == PP_BLOB_ADAPTER;
	bool is_compiled = pp_blob_at(&stepping->reading, pc).kind == PP_BLOB_METHOD;
	uint64_t least = stepping->frame->sp, sp = least;
	bool has_sp = pp_regs_get(regs, is_compiled ? sp_register : PP_REG_SP, &sp);
	bool goes_by_fp = pp_hotspot_is_interpreter(stepping->reading.jvm, pc) ||
			  pc == stepping->reading.jvm->call_stub_return_avma;

	if (!is_return_address(stepping, pc) || sp >> PP_ADDRESS_BITS ||
	    (!goes_by_fp && (!has_sp || sp < least)))
		return give_up(stepping);
	*stepping->caller = pp_unwind_frame_at(pc - 1, false, regs);
	stepping->caller->sp = PP_MAX(sp, least);
	stepping->frame->flags |= PP_FRAME_NOT_REUSABLE;
	return is_callee_java ? out_of_java(stepping, PP_STEP_MADE) : PP_STEP_MADE;
}

/* The run has come to where the return address is on top of the stack. */
static enum pp_step leave_by_top(const struct hotspot_stepping *stepping, struct pp_dry_run *run,
				 unsigned sp_register)
{
	uint64_t sp, pc;

	if (!pp_regs_get(&run->regs, PP_REG_SP, &sp) || !pp_dry_run_load(run, sp, &pc))
		return give_up(stepping);
	pp_regs_set(&run->regs, PP_REG_SP, sp + sizeof(pc));
	return leave(stepping, pc, &run->regs, sp_register);
}

/* The run has shown there to be a frame record at `avma`. */
static enum pp_step leave_by_record(const struct hotspot_stepping *stepping, struct pp_dry_run *run,
				    uint64_t avma, unsigned sp_register)
{
	if (!pp_dry_run_load(run, avma, &run->regs.value[PP_REG_FP]))
		run->regs.known &= ~(1u << PP_REG_FP);
	else
		run->regs.known |= 1u << PP_REG_FP;
	pp_regs_set(&run->regs, PP_REG_SP, avma + PP_RECORD_RETURN_OFFSET);
	return leave_by_top(stepping, run, sp_register);
}

static enum pp_step leave_by_register(const struct hotspot_stepping *stepping,
				      const struct pp_dry_run *run, unsigned reg)
{
	uint64_t pc;

	return pp_regs_get(&run->regs, reg, &pc) ? leave(stepping, pc, &run->regs, PP_REG_SP)
						 : give_up(stepping);
}

static bool jumps_directly(const struct pp_instruction *instruction)
{
	return instruction->effect == PP_DOES_JUMP &&
	       instruction->destination == PP_DESTINATION_DIRECT;
}

static bool jumps_indirectly(const struct pp_instruction *instruction)
{
	return instruction->effect == PP_DOES_JUMP && !jumps_directly(instruction);
}

/* PP_REG_COUNT unless it is a jump to the address in a register. */
static unsigned jump_register(const struct pp_instruction *instruction)
{
	return instruction->effect == PP_DOES_JUMP ? instruction->base : PP_REG_COUNT;
}

static bool builds_frame(const struct pp_instruction *instruction)
{
	return instruction->effect == PP_DOES_SET && instruction->reg == PP_REG_FP &&
	       instruction->base == PP_REG_SP;
}

static bool has_left_blob(const struct hotspot_stepping *stepping, const struct pp_dry_run *run)
{
	return !pp_extent_holds(stepping->blob.extent, run->regs.value[PP_REG_PC]);
}

/* The kernel does not tell a blocked thread's fp, but the interpreter leaves it in the anchor. */
static PP_RARE void take_fp_from_anchor(const struct hotspot_stepping *stepping)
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
 * sp in place of that, and a later walk checks that slot as it would a saved fp.
 */
static enum pp_step step_interpreted_frame(const struct hotspot_stepping *stepping)
{
	struct pp_unwind_frame *frame = stepping->frame, *caller = stepping->caller;
	enum pp_step step = out_of_java(stepping, apply(stepping, true, PP_RECORD_BYTES));

	if (step == PP_STEP_NEEDS_FP)
		return give_up(stepping);
	if (step != PP_STEP_MADE ||
	    pp_blob_at(&stepping->reading, caller->avma).kind != PP_BLOB_METHOD)
		return step;
	caller->flags |= IS_EXTENDED;
	frame->fp_slot = (PP_RECORD_BYTES - PP_HOTSPOT_SENDER_SP_SLOT) / sizeof(uint64_t);
	caller->fp = pp_hotspot_word(&stepping->reading, frame->fp + PP_HOTSPOT_SENDER_SP_SLOT);
	if (frame->sp < frame->fp)
		return step;
	/* It has yet to be pushed. */
	struct pp_regs regs = registers_of(stepping);

	frame->flags |= PP_FRAME_NOT_REUSABLE;
	return pp_regs_get(&regs, PP_HOTSPOT_REG_SENDER_SP, &caller->fp) ? step : give_up(stepping);
}

/* A return, or else a jump within the interpreter, such as to an exception's handler. */
static bool jumps_to_caller(const struct hotspot_stepping *stepping, const struct pp_dry_run *run,
			    const struct pp_instruction *instruction)
{
	uint64_t pc;

	return pp_regs_get(&run->regs, jump_register(instruction), &pc) &&
	       (pp_hotspot_is_interpreter(stepping->reading.jvm, pc)
			? pp_hotspot_is_return_entry(&stepping->reading, pc)
			: pp_hotspot_is_code(stepping->reading.jvm, pc) &&
				  is_return_address(stepping, pc));
}

/* On-stack replacement drops the frame, pushes the return address and jumps through the nmethod. */
static bool jumps_to_osr_entry(const struct hotspot_stepping *stepping,
			       const struct pp_instruction *instruction)
{
	return jumps_indirectly(instruction) && instruction->memory_base != PP_REG_COUNT &&
	       instruction->amount == stepping->reading.jvm->layout.nmethod.osr_entry_point;
}

/* Before a method's frame is built and after it is gone, fp is its caller's, and is not used. */
static __attribute__((noinline)) enum pp_step
step_in_interpreter(const struct hotspot_stepping *stepping)
{
	const struct pp_regs regs = registers_of(stepping);
	struct pp_instruction instruction;
	struct pp_dry_run run;

	pp_dry_run_begin(&run, stepping->reading.memory, &regs);
	for (unsigned i = 0; i < INTERPRETER_BUDGET; i++) {
		if (!pp_dry_run_step(&run, &instruction) || has_left_blob(stepping, &run)) {
			pp_dry_run_retry(&run, &regs);
			continue;
		}
		if (builds_frame(&instruction))
			return leave_by_record(stepping, &run, run.regs.value[PP_REG_FP],
					       PP_HOTSPOT_REG_SENDER_SP);
		if (jump_register(&instruction) == PP_HOTSPOT_REG_HANDLER)
			return leave_by_register(stepping, &run, PP_HOTSPOT_REG_THROWING_PC);
		if (jumps_to_caller(stepping, &run, &instruction))
			return leave_by_register(stepping, &run, jump_register(&instruction));
		if (jumps_to_osr_entry(stepping, &instruction))
			return leave_by_top(stepping, &run, PP_REG_SP);
		if (instruction.memory_base == PP_REG_FP || jumps_indirectly(&instruction) ||
		    instruction.effect == PP_DOES_LEAVE || instruction.effect == PP_DOES_RETURN)
			break;
	}
	return step_interpreted_frame(stepping);
}

/* `sp` is that of the whole frame, with nothing pushed on it. */
static enum pp_step step_compiled_frame(const struct hotspot_stepping *stepping, uint64_t sp)
{
	struct pp_unwind_frame *frame = stepping->frame;
	uint32_t size = stepping->blob.frame_size;

	if (size < PP_RECORD_BYTES || sp < frame->sp || sp - frame->sp > INT32_MAX / 2)
		return give_up(stepping);
	if (!is_exact(stepping))
		frame->avma = pp_blob_original_pc(&stepping->reading, &stepping->blob,
						  pp_unwind_frame_pc(frame), sp) -
			      1;
	return out_of_java(stepping, frame->flags & IS_EXTENDED && frame->flags & CALLED_JAVA
					     ? apply(stepping, true, size)
					     : apply(stepping, false, sp - frame->sp + size));
}

static enum pp_step step_checked_compiled_frame(const struct hotspot_stepping *stepping,
						uint64_t sp)
{
	enum pp_step step = step_compiled_frame(stepping, sp);

	return step != PP_STEP_MADE ||
			       is_return_address(stepping, pp_unwind_frame_pc(stepping->caller))
		       ? step
		       : give_up(stepping);
}

/* Run to the end of the prologue, unless it turns the call away to another method. */
static enum pp_step step_in_prologue(const struct hotspot_stepping *stepping,
				     struct pp_dry_run *run, struct pp_extent prologue)
{
	struct pp_instruction instruction;

	for (unsigned i = 0; i < METHOD_BUDGET && pp_dry_run_step(run, &instruction); i++) {
		uint64_t sp;

		if (instruction.effect == PP_DOES_RETURN || jumps_indirectly(&instruction) ||
		    has_left_blob(stepping, run))
			return leave_by_top(stepping, run, PP_REG_SP);
		if (!pp_extent_holds(prologue, run->regs.value[PP_REG_PC]) &&
		    stepping->blob.frame_size >= PP_RECORD_BYTES &&
		    pp_regs_get(&run->regs, PP_REG_SP, &sp))
			return leave_by_record(stepping, run,
					       sp + stepping->blob.frame_size - PP_RECORD_BYTES,
					       PP_REG_SP);
	}
	return give_up(stepping);
}

/*
 * A method calls an interpreted one through a stub of its own, `mov rbx, METHOD; jmp ADAPTER`. That
 * is no second call of the method, so the frame is moved back to the call. Its handlers for
 * exceptions and deoptimization begin with the frame at rest.
 */
static enum pp_step step_in_own_stub(const struct hotspot_stepping *stepping, uint64_t stubs)
{
	enum { STUB_BYTES = 15 };
	const struct pp_code_reader code = { .memory = stepping->reading.memory };
	struct pp_unwind_frame *frame = stepping->frame;
	uint64_t top = pp_hotspot_word(&stepping->reading, frame->sp);
	struct pp_instruction call;

	if (top <= stepping->blob.extent.avma || top > stubs ||
	    !pp_code_call_before(&code, top, &call) || call.destination != PP_DESTINATION_DIRECT ||
	    frame->avma - call.destination_avma >= STUB_BYTES)
		return step_checked_compiled_frame(stepping, frame->sp);
	frame->avma = top - 1;
	frame->flags |= PP_FRAME_NOT_REUSABLE;
	return step_checked_compiled_frame(stepping, frame->sp + sizeof(top));
}

/*
 * Past the prologue, sp goes above its place of rest only in an epilogue, which soon leaves the
 * method. A call of generated code may never return, and be followed by anything; but it shows that
 * there is a frame. A call of the JVM does not: the check for the reserved stack follows an
 * epilogue.
 */
static enum pp_step step_in_body(const struct hotspot_stepping *stepping, struct pp_dry_run *run,
				 uint64_t stubs)
{
	const unsigned quiet = is_exact(stepping) ? QUIET_AFTER_SIGNAL : QUIET_AFTER_CALL;
	uint64_t rest = stepping->frame->sp, sp = rest;
	bool has_frame = !is_exact(stepping), has_popped_fp = false;
	struct pp_instruction instruction;

	for (unsigned i = 0, until = quiet; i < until && i < METHOD_BUDGET; i++) {
		if (run->regs.value[PP_REG_PC] >= stubs || !pp_dry_run_step(run, &instruction) ||
		    !pp_regs_has(&run->regs, PP_REG_SP))
			break;
		if (instruction.effect == PP_DOES_RETURN || has_left_blob(stepping, run)) {
			if (has_popped_fp || !has_frame)
				return leave_by_top(stepping, run, PP_REG_SP);
			break;
		}
		if (jumps_indirectly(&instruction))
			break;
		has_frame |=
			instruction.effect == PP_DOES_CALL &&
			pp_hotspot_is_code(stepping->reading.jvm, instruction.destination_avma) &&
			instruction.destination == PP_DESTINATION_DIRECT;
		if (sp == run->regs.value[PP_REG_SP])
			continue;
		has_popped_fp |=
			instruction.effect == PP_DOES_LEAVE ||
			(instruction.effect == PP_DOES_POP && instruction.reg == PP_REG_FP);
		sp = run->regs.value[PP_REG_SP];
		rest = PP_MAX(rest, sp);
		until = i + quiet;
	}
	return step_checked_compiled_frame(stepping, rest);
}

static __attribute__((noinline)) enum pp_step
step_in_method(const struct hotspot_stepping *stepping)
{
	enum { OSR_PROLOGUE_BYTES = 16 };
	const struct pp_hotspot_reading *reading = &stepping->reading;
	const struct pp_regs regs = registers_of(stepping);
	struct pp_extent prologue = pp_blob_prologue(reading, &stepping->blob);
	uint64_t pc = regs.value[PP_REG_PC], stubs = pp_blob_stubs(reading, &stepping->blob);
	uint64_t osr_entry = pp_hotspot_word(
		reading, stepping->blob.extent.avma + reading->jvm->layout.nmethod.osr_entry_point);
	struct pp_dry_run run;

	if (pc >= stubs)
		return is_exact(stepping)
			       ? step_in_own_stub(stepping, stubs)
			       : step_checked_compiled_frame(stepping, stepping->frame->sp);
	pp_dry_run_begin(&run, reading->memory, &regs);
	if (pp_extent_holds(prologue, pc))
		return step_in_prologue(stepping, &run, prologue);
	/* C1 gives on-stack replacement a second prologue, whose end it does not record. */
	if (osr_entry > prologue.avma && pc - osr_entry < OSR_PROLOGUE_BYTES)
		return give_up(stepping);
	return step_in_body(stepping, &run, stubs);
}

/*
 * Does fp point at a record whose call went into this blob? C2 calls through r10. It is no proof in
 * a stub that passes calls on to methods, since the record may be that of such a method.
 */
static bool has_own_record(const struct hotspot_stepping *stepping)
{
	enum { REACH_BYTES = 1 << 16, MOV_R10 = 0xba49, FAR_CALL_BYTES = 13 };
	const struct pp_hotspot_reading *reading = &stepping->reading;
	const struct pp_code_reader code = { .memory = reading->memory };
	const struct pp_unwind_frame *frame = stepping->frame;
	struct pp_instruction call;

	if (!(frame->flags & PP_FRAME_FP_KNOWN) || frame->fp - frame->sp >= REACH_BYTES)
		return false;
	uint64_t pc = pp_hotspot_word(reading, frame->fp + PP_RECORD_RETURN_OFFSET);

	if (!pp_hotspot_is_code(reading->jvm, pc) || !pp_code_call_before(&code, pc, &call))
		return false;
	if (call.destination != PP_DESTINATION_DIRECT)
		call.destination_avma =
			(uint16_t)pp_hotspot_word(reading, pc - FAR_CALL_BYTES) == MOV_R10
				? pp_hotspot_word(reading, pc - FAR_CALL_BYTES + 2)
				: 0;
	return pp_extent_holds(stepping->blob.extent, call.destination_avma);
}

/* A stub with a frame size has all of that where it calls the JVM, and where fp says so. */
static bool steps_by_size(const struct hotspot_stepping *stepping)
{
	const struct pp_unwind_frame *frame = stepping->frame;
	uint32_t size = stepping->blob.frame_size;

	if (size < PP_RECORD_BYTES ||
	    (is_exact(stepping) && frame->fp != frame->sp + size - PP_RECORD_BYTES) ||
	    apply(stepping, is_exact(stepping), is_exact(stepping) ? PP_RECORD_BYTES : size) !=
		    PP_STEP_MADE)
		return false;
	return pp_blob_at(&stepping->reading, stepping->caller->avma).kind != PP_BLOB_NONE;
}

/* Run until the stub begins with a frame record, returns, or passes the call on to other code. */
static __attribute__((noinline)) enum pp_step step_in_stub(const struct hotspot_stepping *stepping)
{
	const struct pp_regs regs = registers_of(stepping);
	bool is_adapter = stepping->blob.kind == PP_BLOB_ADAPTER;
	uint64_t throwing_pc = 0;
	struct pp_instruction instruction;
	struct pp_dry_run run;

	if (steps_by_size(stepping))
		return PP_STEP_MADE;
	if (stepping->blob.kind == PP_BLOB_ROUTINES && has_own_record(stepping))
		return apply(stepping, true, PP_RECORD_BYTES);
	pp_dry_run_begin(&run, stepping->reading.memory, &regs);
	for (unsigned i = 0; i < STUB_BUDGET; i++) {
		/* C2's blob pops it, and then loads it again from the thread. */
		pp_regs_get(&run.regs, PP_HOTSPOT_REG_THROWING_PC, &throwing_pc);
		if (!pp_dry_run_step(&run, &instruction))
			pp_dry_run_retry(&run, &regs);
		else if (i <= 1 && builds_frame(&instruction) && instruction.amount == 0)
			return leave_by_record(stepping, &run, run.regs.value[PP_REG_FP],
					       PP_REG_SP);
		else if (jump_register(&instruction) == PP_HOTSPOT_REG_HANDLER ||
			 jump_register(&instruction) == PP_HOTSPOT_REG_C2_HANDLER)
			return leave(stepping, throwing_pc, &run.regs, PP_REG_SP);
		else if (jumps_indirectly(&instruction))
			return leave_by_top(stepping, &run,
					    is_adapter ? PP_HOTSPOT_REG_SENDER_SP : PP_REG_SP);
		else if (instruction.effect == PP_DOES_RETURN || has_left_blob(stepping, &run))
			return leave_by_top(stepping, &run, PP_REG_SP);
	}
	return give_up(stepping);
}

/* JDK 21's tables lack JavaThread::_cont_entry, but its stubs load it: mov rsp, [r15 + disp32]. */
static PP_RARE uint16_t find_cont_entry_offset(const struct hotspot_stepping *stepping)
{
	const struct pp_extent *extent = &stepping->blob.extent;

	for (uint64_t avma = pp_blob_code(&stepping->reading, &stepping->blob);
	     pp_extent_holds(*extent, avma) && avma - extent->avma < UINT16_MAX; avma++) {
		uint64_t code = pp_hotspot_word(&stepping->reading, avma);

		if ((code & UINT64_C(0xffff0000ffffff)) == 0xa78b49)
			return code >> 24;
	}
	return 0;
}

/*
 * The outermost of a virtual thread's frames on the stack returns to a stub, the return barrier,
 * that thaws more. Like the other stubs there, that has no frame, and works below enterSpecial's.
 */
static enum pp_step step_to_carrier(const struct hotspot_stepping *stepping)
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
		return give_up(stepping);
	/* The barrier follows no call, so the byte before it is not its own. */
	frame->avma = pp_unwind_frame_pc(frame);
	frame->flags |= PP_FRAME_EXACT_PC | PP_FRAME_NOT_REUSABLE;
	enum pp_step step = out_of_java(
		stepping, apply(stepping, false, entry - frame->sp + PP_HOTSPOT_ENTRY_FRAME_BYTES));

	return step != PP_STEP_MADE ||
			       is_return_address(stepping, pp_unwind_frame_pc(stepping->caller))
		       ? step
		       : give_up(stepping);
}

enum pp_step pp_hotspot_step(struct pp_interpreter *interpreter, struct pp_walker *walker,
			     struct pp_unwind_frame *frame, struct pp_unwind_frame *caller_ret)
{
	struct hotspot_stepping stepping = {
		.reading = pp_hotspot_reading_of(interpreter, &walker->space.memory),
		.walker = walker,
		.frame = frame,
		.caller = caller_ret,
	};
	const struct pp_hotspot *jvm = stepping.reading.jvm;
	bool has_called_java = frame->flags & CALLED_JAVA;

	if (!(pp_hotspot_is_ready(&stepping.reading) || pp_hotspot_prepare(&stepping.reading)) ||
	    !pp_hotspot_is_code(jvm, frame->avma))
		return PP_STEP_DECLINED;
	if (pp_unwind_frame_pc(frame) == jvm->call_stub_return_avma)
		return apply(&stepping, true, PP_RECORD_BYTES);
	stepping.blob = pp_blob_at(&stepping.reading, frame->avma);
	switch (stepping.blob.kind) {
	case PP_BLOB_NONE:
		walker->stop = PP_STOP_NO_RULE;
		return PP_STEP_NOT_CODE;
	case PP_BLOB_INTERPRETER:
		if (!(frame->flags & PP_FRAME_FP_KNOWN))
			take_fp_from_anchor(&stepping);
		return has_called_java ? step_interpreted_frame(&stepping)
				       : step_in_interpreter(&stepping);
	case PP_BLOB_METHOD:
		if (!has_called_java)
			return step_in_method(&stepping);
		return step_compiled_frame(&stepping,
					   frame->flags & IS_EXTENDED ? frame->fp : frame->sp);
	case PP_BLOB_CONTINUATION:
		return step_to_carrier(&stepping);
	default:
		return step_in_stub(&stepping);
	}
}
