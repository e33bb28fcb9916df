#include "interpreters/hotspot/arch.h"

enum {
	THROWING_PC = 1, /* rdx, on the way to an exception's handler */
	HANDLER = 3,	 /* rbx, or in C2's blob the next */
	C2_HANDLER = 8,
};

/* The return address is on top of the stack. */
enum pp_step pp_hotspot_leave_frameless(const struct pp_stepping *stepping, struct pp_dry_run *run,
					unsigned sp_register)
{
	uint64_t sp, pc;

	if (!pp_regs_get(&run->regs, PP_REG_SP, &sp) || !pp_dry_run_load(run, sp, &pc))
		return pp_stepping_give_up(stepping);
	pp_regs_set(&run->regs, PP_REG_SP, sp + sizeof(pc));
	return pp_stepping_leave(stepping, pc, &run->regs, sp_register);
}

/* On-stack replacement drops the frame, pushes the return address and jumps through the nmethod. */
static bool jumps_to_osr_entry(const struct pp_stepping *stepping,
			       const struct pp_instruction *instruction)
{
	return pp_jumps_indirectly(instruction) && instruction->memory_base != PP_REG_COUNT &&
	       instruction->amount == stepping->reading.jvm->layout.nmethod.osr_entry_point;
}

bool pp_hotspot_judge_interpreter(struct pp_stepping *stepping, struct pp_dry_run *run,
				  const struct pp_instruction *instruction,
				  uint64_t avma __attribute__((unused)), enum pp_step *step_ret)
{
	unsigned reg = pp_jump_register(instruction);

	if (pp_builds_frame(instruction))
		*step_ret = pp_hotspot_leave_to_sender(stepping, run);
	else if (reg == HANDLER)
		*step_ret = pp_stepping_leave_by_register(stepping, run, THROWING_PC);
	else if (pp_stepping_jumps_to_caller(stepping, run, instruction))
		*step_ret = pp_stepping_leave_by_register(stepping, run, reg);
	else if (jumps_to_osr_entry(stepping, instruction))
		*step_ret = pp_hotspot_leave_frameless(stepping, run, PP_REG_SP);
	else if (instruction->memory_base == PP_REG_FP || pp_jumps_indirectly(instruction) ||
		 instruction->effect == PP_DOES_LEAVE || instruction->effect == PP_DOES_RETURN)
		*step_ret = PP_STEP_DECLINED;
	else
		return false;
	return true;
}

/* The stub is `mov rbx, METHOD; jmp ADAPTER`. */
uint64_t pp_hotspot_own_call(const struct pp_stepping *stepping, uint64_t *sp_ret)
{
	enum { STUB_BYTES = 15 };
	const struct pp_code_reader code = { .memory = stepping->reading.memory };
	const struct pp_unwind_frame *frame = stepping->frame;
	uint64_t top = pp_hotspot_word(&stepping->reading, frame->sp);
	struct pp_instruction call;

	*sp_ret = frame->sp + sizeof(top);
	return pp_extent_holds(stepping->blob.extent, top) &&
			       pp_code_call_before(&code, top, &call) &&
			       call.destination == PP_DESTINATION_DIRECT &&
			       frame->avma - call.destination_avma < STUB_BYTES
		       ? top
		       : 0;
}

struct pp_extent pp_hotspot_osr_prologue(const struct pp_hotspot_reading *reading, uint64_t entry)
{
	enum { MAX_INSTRUCTIONS = 16 };
	const struct pp_code_reader code = { .memory = reading->memory };
	struct pp_instruction at;
	uint64_t pc = entry;

	/* It ends with `sub rsp, SIZE`. */
	for (unsigned i = 0; i < MAX_INSTRUCTIONS && pp_code_decode(&code, pc, &at); i++) {
		pc += at.length;
		if (at.effect == PP_DOES_SET && at.reg == PP_REG_SP)
			break;
	}
	return (struct pp_extent){ entry, pc - entry };
}

/*
 * Does fp point at a record whose call went into this blob? C2 calls through r10. It is no proof in
 * a stub that passes calls on to methods, since the record may be that of such a method.
 */
static bool has_own_record(const struct pp_stepping *stepping)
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
static bool steps_by_size(const struct pp_stepping *stepping)
{
	const struct pp_unwind_frame *frame = stepping->frame;
	uint32_t size = stepping->blob.frame_size;

	if (size < PP_RECORD_BYTES ||
	    (pp_stepping_is_exact(stepping) && frame->fp != frame->sp + size - PP_RECORD_BYTES) ||
	    pp_stepping_apply(stepping, pp_stepping_is_exact(stepping),
			      pp_stepping_is_exact(stepping) ? PP_RECORD_BYTES : size) !=
		    PP_STEP_MADE)
		return false;
	return pp_blob_at(&stepping->reading, stepping->caller->avma).kind != PP_BLOB_NONE;
}

enum pp_step pp_hotspot_step_in_stub(const struct pp_stepping *stepping)
{
	const struct pp_regs regs = pp_stepping_registers(stepping);
	bool is_adapter = stepping->blob.kind == PP_BLOB_ADAPTER;
	uint64_t throwing_pc = 0;
	struct pp_instruction instruction;
	struct pp_dry_run run;

	if (steps_by_size(stepping))
		return PP_STEP_MADE;
	if (stepping->blob.kind == PP_BLOB_ROUTINES && has_own_record(stepping))
		return pp_stepping_apply(stepping, true, PP_RECORD_BYTES);
	pp_dry_run_begin(&run, stepping->reading.memory, &regs);
	for (unsigned i = 0; i < PP_STUB_BUDGET; i++) {
		/* C2's blob pops it, and then loads it again from the thread. */
		pp_regs_get(&run.regs, THROWING_PC, &throwing_pc);
		if (!pp_dry_run_step(&run, &instruction))
			pp_dry_run_retry(&run, &regs);
		else if (i <= 1 && pp_builds_frame(&instruction) && instruction.amount == 0)
			return pp_stepping_leave_by_record(stepping, &run,
							   run.regs.value[PP_REG_FP], PP_REG_SP);
		else if (pp_jump_register(&instruction) == HANDLER ||
			 pp_jump_register(&instruction) == C2_HANDLER)
			return pp_stepping_leave(stepping, throwing_pc, &run.regs, PP_REG_SP);
		else if (pp_jumps_indirectly(&instruction))
			return pp_hotspot_leave_frameless(
				stepping, &run,
				is_adapter ? pp_hotspot_sender_sp_register(stepping->reading.jvm)
					   : PP_REG_SP);
		else if (instruction.effect == PP_DOES_RETURN ||
			 pp_stepping_has_left_blob(stepping, &run))
			return pp_hotspot_leave_frameless(stepping, &run, PP_REG_SP);
	}
	return pp_stepping_give_up(stepping);
}

/* mov rsp, [r15 + disp32] */
uint16_t pp_hotspot_loaded_sp_offset(uint64_t code)
{
	return (code & UINT64_C(0xffff0000ffffff)) == 0xa78b49 ? code >> 24 : 0;
}

PP_RARE size_t pp_hotspot_list_variables(struct pp_memory *memory, struct pp_extent function,
					 uint64_t *avmas_ret, size_t capacity)
{
	const struct pp_code_reader code = { .memory = memory };
	struct pp_instruction at;
	size_t count = 0;

	for (uint64_t pc = function.avma; pp_extent_holds(function, pc) && count < capacity &&
					  pp_code_decode_fully(&code, pc, &at);
	     pc += at.length) {
		if (at.memory_base == PP_REG_PC)
			avmas_ret[count++] = pc + at.length + at.amount;
	}
	return count;
}
