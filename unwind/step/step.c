#include "unwind/step/step.h"

#include "unwind/dwarf/quick_rule.h"
#include "unwind/step/code_step.h"
#include "unwind/step/table_step.h"

static struct pp_rule rule_in_object(struct pp_walker *walker,
				     const struct pp_indexed_object *module,
				     const struct pp_unwind_frame *frame)
{
	struct pp_fde fde;
	enum pp_fde_search lookup = walker->method == PP_UNWIND_FP
					    ? PP_FDE_NONE
					    : pp_eh_index_find(&module->index, frame->avma, &fde);

	if (lookup == PP_FDE_NONE)
		return pp_code_rule_in_object(walker, module, frame);
	if (lookup == PP_FDE_DAMAGED)
		return (struct pp_rule){ .kind = PP_RULE_DAMAGED };
	/* makecontext's return address is a function's first byte, and so just after another's. */
	if ((pp_unwind_frame_pc(frame) == fde.end_avma) && pp_code_is_context_start(walker, frame))
		return (struct pp_rule){ .kind = PP_RULE_CONTEXT_START };
	return pp_table_rule(&fde, frame->avma);
}

PP_HOT struct pp_rule pp_step_quick_rule(struct pp_walker *walker,
					 const struct pp_unwind_frame *frame)
{
	struct pp_indexed_object module;

	if (walker->method == PP_UNWIND_FP ||
	    !pp_object_cache_recall(walker->memory.target, frame->avma, &module))
		return (struct pp_rule){ 0 };
	walker->code_avma = module.index.first_avma;
	walker->code_size = module.index.last_avma - module.index.first_avma;
	struct pp_rule rule =
		pp_quick_rule(&module.index, frame->avma, frame->flags & PP_FRAME_EXACT_PC);

	if (rule.kind != PP_RULE_NONE)
		pp_rule_cache_put(frame->avma, pp_salt_for_frame(walker->salt, frame), rule);
	return rule;
}

static struct pp_rule find_rule(struct pp_walker *walker, const struct pp_unwind_frame *frame)
{
	struct pp_indexed_object module;
	struct pp_rule rule;

	if (pp_object_cache_recall(walker->memory.target, frame->avma, &module) ||
	    ((rule = pp_code_rule_cached(walker, frame)).kind == PP_RULE_NONE &&
	     pp_object_cache_find(&walker->memory, frame->avma, &module))) {
		rule = rule_in_object(walker, &module, frame);
		if (rule.kind != PP_RULE_NONE)
			pp_rule_cache_put(frame->avma, pp_salt_for_frame(walker->salt, frame),
					  rule);
		return rule;
	}
	return rule.kind != PP_RULE_NONE ? rule : pp_code_rule_in_jit(walker, frame);
}

enum pp_step pp_step(struct pp_walker *walker, struct pp_rule rule, struct pp_unwind_frame *frame,
		     struct pp_unwind_frame *caller_ret)
{
	if (rule.kind == PP_RULE_NONE)
		rule = find_rule(walker, frame);
	switch (rule.kind) {
	case PP_RULE_NONE:
		walker->stop = PP_STOP_NO_RULE;
		return PP_STEP_NOT_CODE;
	case PP_RULE_SP:
	case PP_RULE_FP:
		return pp_step_by_offset(walker, rule, rule.kind == PP_RULE_FP, frame, caller_ret);
	case PP_RULE_CONTEXT_START:
		frame->avma = pp_unwind_frame_pc(frame);
		frame->flags |= PP_FRAME_EXACT_PC;
		return pp_step_stop(walker, PP_STOP_ROOT);
	case PP_RULE_ROOT:
		return pp_step_stop(walker, PP_STOP_ROOT);
	case PP_RULE_CFI_ROW:
		return pp_table_step(walker, frame, caller_ret);
	case PP_RULE_DAMAGED:
		return pp_step_stop(walker, PP_STOP_BAD_RULE);
	default:
		return pp_code_step(walker, rule, frame, caller_ret);
	}
}
