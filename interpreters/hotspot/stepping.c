#include "interpreters/hotspot/stepping.h"

#include "interpreters/hotspot/arch.h"
#include "unwind/step/return_address.h"

bool pp_stepping_is_return_address(const struct pp_stepping *stepping, uint64_t pc)
{
	struct pp_blob blob = pp_blob_at(&stepping->reading, pc);

	if (blob.kind == PP_BLOB_NONE && pp_hotspot_is_code(stepping->reading.jvm, pc))
		return false;
	return (blob.kind == PP_BLOB_INTERPRETER &&
		pp_hotspot_is_return_entry(&stepping->reading, pc)) ||
	       blob.kind == PP_BLOB_CONTINUATION || pp_follows_call(stepping->walker, pc) ||
	       (blob.kind == PP_BLOB_METHOD && pc >= pp_blob_stubs(&stepping->reading, &blob));
}

struct pp_regs pp_stepping_registers(const struct pp_stepping *stepping)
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

enum pp_step pp_stepping_leave(const struct pp_stepping *stepping, uint64_t pc,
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

	if (!pp_stepping_is_return_address(stepping, pc) || sp >> PP_ADDRESS_BITS ||
	    (!goes_by_fp && (!has_sp || sp < least)))
		return pp_stepping_give_up(stepping);
	*stepping->caller = pp_unwind_frame_at(pc - 1, false, regs);
	stepping->caller->sp = PP_MAX(sp, least);
	stepping->frame->flags |= PP_FRAME_NOT_REUSABLE;
	return is_callee_java ? pp_stepping_out_of_java(stepping, PP_STEP_MADE) : PP_STEP_MADE;
}

enum pp_step pp_stepping_leave_by_record(const struct pp_stepping *stepping, struct pp_dry_run *run,
					 uint64_t avma, unsigned sp_register)
{
	uint64_t fp, pc;

	if (!pp_dry_run_load(run, avma + PP_RECORD_RETURN_OFFSET, &pc))
		return pp_stepping_give_up(stepping);
	if (pp_dry_run_load(run, avma, &fp))
		pp_regs_set(&run->regs, PP_REG_FP, fp);
	else
		run->regs.known &= ~(1ull << PP_REG_FP);
	pp_regs_set(&run->regs, PP_REG_SP, avma + PP_RECORD_BYTES);
	return pp_stepping_leave(stepping, pp_code_address(pc), &run->regs, sp_register);
}

enum pp_step pp_stepping_leave_by_register(const struct pp_stepping *stepping,
					   const struct pp_dry_run *run, unsigned reg)
{
	uint64_t pc;

	return pp_regs_get(&run->regs, reg, &pc)
		       ? pp_stepping_leave(stepping, pp_code_address(pc), &run->regs, PP_REG_SP)
		       : pp_stepping_give_up(stepping);
}

bool pp_stepping_jumps_to_caller(const struct pp_stepping *stepping, const struct pp_dry_run *run,
				 const struct pp_instruction *instruction)
{
	uint64_t pc;

	return pp_regs_get(&run->regs, pp_jump_register(instruction), &pc) &&
	       (pp_hotspot_is_interpreter(stepping->reading.jvm, pc)
			? pp_hotspot_is_return_entry(&stepping->reading, pc)
			: pp_hotspot_is_code(stepping->reading.jvm, pc) &&
				  pp_stepping_is_return_address(stepping, pc));
}
