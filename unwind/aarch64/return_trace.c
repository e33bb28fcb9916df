#include "unwind/aarch64/return_trace.h"

#include "unwind/aarch64/decode.h"
#include "unwind/aarch64/dry_run.h"
#include "unwind/aarch64/frame.h"

enum { MAX_PATHS = 4, PATH_BUDGET = 160 };

struct return_trace {
	struct pp_dry_run run;
	uint64_t fp;
	bool passes_prologue, has_call, has_branch;
};

static struct pp_traced_return only(enum pp_trace_finding finding)
{
	return (struct pp_traced_return){ .finding = finding };
}

/* Nothing is found if a call has overwritten the return address. */
static struct pp_traced_return by_link(const struct pp_regs *regs, enum pp_trace_finding finding,
				       uint64_t sp)
{
	if (!pp_regs_has(regs, PP_REG_LR))
		return only(PP_TRACED_NOTHING);
	return (struct pp_traced_return){ finding, pp_code_address(regs->value[PP_REG_LR]),
					  sp - 8 };
}

/* Has it just taken sp from fp, or fp from the frame record that fp pointed at? */
static bool has_left_frame(const struct return_trace *trace, const struct pp_instruction *at)
{
	if (at->effect == PP_DOES_LOAD && at->reg == PP_REG_FP)
		return at->base == PP_REG_FP ||
		       (at->base == PP_REG_SP &&
			trace->run.regs.value[PP_REG_SP] - at->base_change + at->amount ==
				trace->fp);
	return at->effect == PP_DOES_SET && at->reg == PP_REG_SP && at->base == PP_REG_FP;
}

static struct pp_traced_return follow_path(struct return_trace *trace)
{
	const struct pp_regs *regs = &trace->run.regs;
	struct pp_instruction at, before = { .effect = PP_DOES_OTHER };

	pp_code_decode(&trace->run.code, regs->value[PP_REG_PC] - PP_INSTRUCTION_MAX_BYTES,
		       &before);
	for (unsigned i = 0; i < PATH_BUDGET && pp_dry_run_step(&trace->run, &at);
	     i++, before = at) {
		bool writes_fp = at.reg == PP_REG_FP && at.effect != PP_DOES_STORE;

		if (has_left_frame(trace, &at))
			return only(PP_TRACED_OWN_FRAME);
		if (writes_fp && (at.effect != PP_DOES_SET || at.base != PP_REG_SP))
			break;
		if (writes_fp && !trace->passes_prologue)
			return by_link(regs, PP_TRACED_PROLOGUE,
				       regs->value[PP_REG_FP] + PP_RECORD_BYTES);
		if (at.effect == PP_DOES_RETURN)
			return by_link(regs, PP_TRACED_RETURN, regs->value[PP_REG_SP]);
		/* A `switch` adds an index to the address of its table. */
		if (at.effect == PP_DOES_JUMP && at.destination != PP_DESTINATION_DIRECT)
			return before.effect == PP_DOES_ADD && before.reg == at.base
				       ? only(PP_TRACED_NOTHING)
				       : by_link(regs, PP_TRACED_JUMP, regs->value[PP_REG_SP]);
		trace->has_call |= at.effect == PP_DOES_CALL;
		trace->has_branch |= at.effect == PP_DOES_BRANCH;
	}
	return only(PP_TRACED_NOTHING);
}

struct pp_traced_return pp_trace_return(const struct pp_code_reader *code,
					const struct pp_regs *regs, bool passes_prologue)
{
	struct return_trace trace;

	trace.fp = regs->value[PP_REG_FP];
	trace.passes_prologue = passes_prologue;
	trace.has_call = trace.has_branch = false;
	pp_dry_run_begin(&trace.run, code->memory, regs);
	trace.run.code = *code;
	for (unsigned i = 0; i < MAX_PATHS; i++) {
		struct pp_traced_return traced = follow_path(&trace);

		if (traced.finding != PP_TRACED_NOTHING)
			return traced;
		if (!trace.has_branch)
			break;
		pp_dry_run_retry(&trace.run, regs);
	}
	/* Code that calls, and is not seen to save lr alone, has a frame. */
	return only(trace.has_call ? PP_TRACED_OWN_FRAME : PP_TRACED_NOTHING);
}

bool pp_is_before_prologue(const struct pp_code_reader *code, uint64_t start_avma, uint64_t pc)
{
	enum { MAX_BYTES = 64 };
	struct pp_instruction at;
	uint64_t avma = start_avma;

	while (avma < pc && pc - start_avma <= MAX_BYTES && pp_code_decode(code, avma, &at) &&
	       at.effect != PP_DOES_CALL && at.effect != PP_DOES_RETURN && at.reg != PP_REG_SP &&
	       at.base != PP_REG_SP)
		avma += at.length;
	return avma == pc;
}
