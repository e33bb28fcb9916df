/*
 * A call leaves its return address in lr. That is stale from the callee's first call on, and so is
 * believed only where a dry run shows it being saved, returned to or passed on.
 */
#include "interpreters/hotspot/arch.h"

enum {
	HANDLER = 1,	 /* x1, on the way from the interpreter to an exception's handler */
	THROWING_PC = 3, /* x3, on the way to any handler */
	OSR_METHOD = 19,
	THREAD = 28,
};

enum { STEP = PP_INSTRUCTION_MAX_BYTES };

/* ldr REG, [BASE, #OFFSET] */
static uint32_t load_word(unsigned reg, unsigned base, uint16_t offset)
{
	return 0xf9400000 | offset / 8 << 10 | base << 5 | reg;
}

static uint32_t code_at(const struct pp_hotspot_reading *reading, uint64_t avma)
{
	return pp_hotspot_number(reading, avma, STEP);
}

enum pp_step pp_hotspot_leave_frameless(const struct pp_stepping *stepping, struct pp_dry_run *run,
					unsigned sp_register)
{
	uint64_t pc;

	return pp_regs_get(&run->regs, PP_REG_LR, &pc)
		       ? pp_stepping_leave(stepping, pp_code_address(pc), &run->regs, sp_register)
		       : pp_stepping_give_up(stepping);
}

/* On-stack replacement drops the frame, and jumps through the nmethod. */
static bool jumps_to_osr_entry(const struct pp_stepping *stepping, uint64_t pc, unsigned reg)
{
	const struct pp_hotspot_reading *reading = &stepping->reading;

	return code_at(reading, pc - STEP) ==
	       load_word(reg, OSR_METHOD, reading->jvm->layout.nmethod.osr_entry_point);
}

/* The interpreter calls parts of itself, as for the arguments of a native method. */
static bool returns_within_frame(const struct pp_stepping *stepping, struct pp_dry_run *run)
{
	uint64_t pc = pp_code_address(run->regs.value[PP_REG_LR]);

	if (!pp_regs_has(&run->regs, PP_REG_LR) ||
	    !pp_hotspot_is_interpreter(stepping->reading.jvm, pc) ||
	    pp_hotspot_is_return_entry(&stepping->reading, pc))
		return false;
	run->regs.value[PP_REG_PC] = pc;
	return true;
}

/* Those parts and the collector's barriers make records of their own, which the run has left. */
static enum pp_step keep_frame(struct pp_stepping *stepping, const struct pp_dry_run *run)
{
	struct pp_unwind_frame *frame = stepping->frame;
	uint64_t fp, sender_sp;

	if (pp_regs_get(&run->regs, PP_REG_FP, &fp) && fp != frame->fp) {
		frame->fp = fp;
		frame->flags |= PP_FRAME_FP_KNOWN | PP_FRAME_NOT_REUSABLE;
	}
	uint64_t slot = frame->fp + PP_HOTSPOT_SENDER_SP_SLOT;

	stepping->lacks_sender_sp = !pp_dry_run_load(run, slot, &sender_sp) ||
				    sender_sp != pp_hotspot_word(&stepping->reading, slot);
	return PP_STEP_DECLINED;
}

bool pp_hotspot_judge_interpreter(struct pp_stepping *stepping, struct pp_dry_run *run,
				  const struct pp_instruction *instruction, uint64_t avma,
				  enum pp_step *step_ret)
{
	unsigned reg = pp_jump_register(instruction);
	bool leaves =
		(instruction->effect == PP_DOES_RETURN && !returns_within_frame(stepping, run)) ||
		(pp_jumps_indirectly(instruction) && reg != PP_REG_COUNT &&
		 (reg == HANDLER || jumps_to_osr_entry(stepping, avma, reg)));

	/* A method's record is amid the slots that it makes room for at once. */
	if (pp_builds_frame(instruction) && instruction->amount > 0)
		*step_ret = pp_hotspot_leave_to_sender(stepping, run);
	else if (leaves)
		*step_ret = pp_hotspot_leave_frameless(stepping, run, PP_REG_SP);
	else if (!pp_jumps_indirectly(instruction) && instruction->memory_base != PP_REG_FP)
		return false;
	else if (pp_stepping_jumps_to_caller(stepping, run, instruction))
		*step_ret = pp_stepping_leave_by_register(stepping, run, reg);
	else
		*step_ret = keep_frame(stepping, run);
	return true;
}

/* The call may have gone through a trampoline, which is among the stubs too. */
uint64_t pp_hotspot_own_call(const struct pp_stepping *stepping, uint64_t *sp_ret)
{
	const struct pp_regs regs = pp_stepping_registers(stepping);

	*sp_ret = stepping->frame->sp;
	return pp_regs_has(&regs, PP_REG_LR) ? pp_code_address(regs.value[PP_REG_LR]) : 0;
}

/* It saves the record and lowers sp, in either order. */
struct pp_extent pp_hotspot_osr_prologue(const struct pp_hotspot_reading *reading, uint64_t entry)
{
	enum { MAX_INSTRUCTIONS = 24 };
	bool has_saved = false, has_lowered = false;
	struct pp_regs regs = { 0 };
	struct pp_instruction at;
	struct pp_dry_run run;

	pp_regs_set(&regs, PP_REG_PC, entry);
	pp_dry_run_begin(&run, reading->memory, &regs);
	for (unsigned i = 0;
	     i < MAX_INSTRUCTIONS && !(has_saved && has_lowered) && pp_dry_run_step(&run, &at);
	     i++) {
		has_saved |= at.effect == PP_DOES_STORE && at.second_reg == PP_REG_LR;
		has_lowered |= at.reg == PP_REG_SP;
	}
	return (struct pp_extent){ entry, run.regs.value[PP_REG_PC] - entry };
}

/*
 * A stub with a frame size has all of that where it calls the JVM, and where fp says so. Around a
 * call, two more words may be pushed. Its return address need not follow a call: see a safepoint's.
 */
static bool steps_by_size(const struct pp_stepping *stepping)
{
	const uint32_t pop_two = 0xa8c133e8;  /* ldp x8, x12, [sp], #16 */
	const uint32_t drop_two = 0x910043ff; /* add sp, sp, #16 */
	const struct pp_unwind_frame *frame = stepping->frame;
	uint32_t size = stepping->blob.frame_size;
	uint32_t next = code_at(&stepping->reading, pp_unwind_frame_pc(frame));

	if (size < PP_RECORD_BYTES)
		return false;
	if (pp_stepping_is_exact(stepping) && frame->fp != frame->sp + size - PP_RECORD_BYTES)
		return false;
	if (!pp_stepping_is_exact(stepping) && (next == pop_two || next == drop_two))
		size += 16;
	return pp_stepping_apply(stepping, false, size) == PP_STEP_MADE &&
	       pp_blob_at(&stepping->reading, stepping->caller->avma).kind != PP_BLOB_NONE;
}

/* Long routines compute where to go on. One that has a record has nothing pushed on it there. */
static enum pp_step leave_by_jump(const struct pp_stepping *stepping, struct pp_dry_run *run,
				  bool has_popped_throwing_pc)
{
	uint64_t fp;

	if (stepping->blob.kind == PP_BLOB_ADAPTER)
		return pp_hotspot_leave_frameless(
			stepping, run, pp_hotspot_sender_sp_register(stepping->reading.jvm));
	if (has_popped_throwing_pc)
		return pp_stepping_leave_by_register(stepping, run, THROWING_PC);
	if (stepping->blob.kind == PP_BLOB_ROUTINES && pp_regs_get(&run->regs, PP_REG_FP, &fp) &&
	    fp == run->regs.value[PP_REG_SP])
		return pp_stepping_leave_by_record(stepping, run, fp, PP_REG_SP);
	return pp_hotspot_leave_frameless(stepping, run, PP_REG_SP);
}

/* C2's blob for exceptions ends with `ldp x29, x3, [sp], #16`, a few moves and a jump. */
static bool pops_throwing_pc(const struct pp_hotspot_reading *reading, uint64_t jump_avma)
{
	enum { REACH = 8 };

	for (uint64_t i = 1; i <= REACH; i++) {
		if (code_at(reading, jump_avma - i * STEP) == 0xa8c10ffd)
			return true;
	}
	return false;
}

enum pp_step pp_hotspot_step_in_stub(const struct pp_stepping *stepping)
{
	enum { ENTRY_INSTRUCTIONS = 3 };
	const struct pp_regs regs = pp_stepping_registers(stepping);
	struct pp_instruction instruction;
	struct pp_dry_run run;

	if (steps_by_size(stepping))
		return PP_STEP_MADE;
	pp_dry_run_begin(&run, stepping->reading.memory, &regs);
	for (unsigned i = 0; i < PP_STUB_BUDGET; i++) {
		uint64_t pc = run.regs.value[PP_REG_PC];

		if (!pp_dry_run_step(&run, &instruction))
			pp_dry_run_retry(&run, &regs);
		else if (i < ENTRY_INSTRUCTIONS && pp_builds_frame(&instruction) &&
			 instruction.amount == 0 && stepping->blob.kind != PP_BLOB_DEOPTIMIZER)
			return pp_stepping_leave_by_record(stepping, &run,
							   run.regs.value[PP_REG_FP], PP_REG_SP);
		else if (instruction.effect == PP_DOES_LOAD && instruction.reg == PP_REG_FP &&
			 instruction.second_reg == THROWING_PC)
			return pp_stepping_leave_by_register(stepping, &run, THROWING_PC);
		else if (pp_jumps_indirectly(&instruction))
			return leave_by_jump(stepping, &run,
					     pops_throwing_pc(&stepping->reading, pc));
		else if (instruction.effect == PP_DOES_RETURN ||
			 pp_stepping_has_left_blob(stepping, &run))
			return pp_hotspot_leave_frameless(stepping, &run, PP_REG_SP);
	}
	return pp_stepping_give_up(stepping);
}

/* ldr x8, [x28, #OFFSET]; mov sp, x8 */
uint16_t pp_hotspot_loaded_sp_offset(uint64_t code)
{
	uint16_t offset = (code >> 10 & 0xfff) * sizeof(uint64_t);

	return (uint32_t)code == load_word(8, THREAD, offset) && code >> 32 == 0x9100011f ? offset
											  : 0;
}

/* adrp gives a page. The variable is at an offset in that, or else the GOT's pointer to it is. */
PP_RARE size_t pp_hotspot_list_variables(struct pp_memory *memory, struct pp_extent function,
					 uint64_t *avmas_ret, size_t capacity)
{
	const uint32_t ldrb_mask = 0xffc00000, ldrb = 0x39400000;
	const struct pp_code_reader code = { .memory = memory };
	uint64_t values[PP_REG_COUNT + 1] = { 0 };
	struct pp_instruction at;
	size_t count = 0;

	for (uint64_t pc = function.avma;
	     pp_extent_holds(function, pc) && count < capacity && pp_code_decode(&code, pc, &at);
	     pc += STEP) {
		uint64_t address = values[at.base] ? values[at.base] + at.amount : 0;

		if (address && (pp_code_word(&code, pc) & ldrb_mask) == ldrb)
			avmas_ret[count++] = address;
		if (at.effect == PP_DOES_CONSTANT)
			values[at.reg] = at.destination_avma;
		else if (at.effect == PP_DOES_LOAD && address)
			values[at.reg] = pp_word_at(memory, address);
		else if (at.effect != PP_DOES_STORE)
			values[at.reg] = at.effect == PP_DOES_SET ? address : 0;
		values[PP_REG_COUNT] = 0;
	}
	return count;
}
