#include "unwind/step/step.h"

#include "unwind/dwarf/quick_rule.h"
#include "unwind/step/code_rule.h"
#include "unwind/step/code_step.h"
#include "unwind/step/go_step.h"
#include "unwind/step/table_step.h"

static inline void cache_rule(const struct pp_walker *walker, const struct pp_unwind_frame *frame,
			      struct pp_rule rule)
{
	if (rule.kind != PP_RULE_NONE)
		pp_rule_cache_put(&walker->space.caches->rules, frame->avma,
				  pp_salt_for_frame(walker->salt, frame), rule);
}

/*
 * A table that says nothing has the return address in the link register. That cannot be so during a
 * call, and is not so in a few known pieces of assembly. Then the code is read instead.
 */
static inline bool is_untrue(struct pp_walker *walker, const struct pp_unwind_frame *frame,
			     struct pp_rule rule)
{
	struct pp_code_reader code;

	return !pp_slot_has_return(rule.fp_slot) && rule.kind == PP_RULE_SP &&
	       (!(frame->flags & PP_FRAME_EXACT_PC) ||
		(pp_space_open_code(&walker->space, frame->avma, &code) &&
		 pp_assembly_belies_table(&code, frame->avma)));
}

PP_HOT struct pp_rule pp_step_quick_rule(struct pp_walker *walker,
					 const struct pp_unwind_frame *frame)
{
	struct pp_unwind_caches *caches = walker->space.caches;
	struct pp_indexed_object found;

	if (walker->method == PP_UNWIND_FP ||
	    !pp_object_cache_get(&caches->objects, walker->space.memory.target, frame->avma,
				 &found))
		return (struct pp_rule){ 0 };
	walker->code_avma = found.index.first_avma;
	walker->code_size = found.index.last_avma - found.index.first_avma;
	struct pp_rule rule = pp_quick_rule(&found.index, &caches->hints, frame->avma,
					    frame->flags & PP_FRAME_EXACT_PC);

	if (is_untrue(walker, frame, rule))
		return (struct pp_rule){ 0 };
	cache_rule(walker, frame, rule);
	return rule;
}

struct pp_rule pp_step_plain_rule_at(struct pp_walker *walker, uint64_t avma)
{
	const struct pp_unwind_frame frame = { .avma = avma };
	struct pp_rule rule = pp_step_cached_rule(walker, &frame);

	return rule.kind != PP_RULE_NONE ? rule : pp_step_quick_rule(walker, &frame);
}

static PP_RARE struct pp_rule rule_without_table(struct pp_walker *walker,
						 const struct pp_object *object,
						 const struct pp_unwind_frame *frame)
{
	const struct pp_target *target = walker->space.memory.target;
	struct pp_rule rule = pp_code_rule_in_object(walker, object, frame);
	/*
	 * Every process has these few places with no table; on arm64 also signal frames and the
	 * PLT.
	 */
	bool is_usual = rule.kind == PP_RULE_ROOT || rule.kind == PP_RULE_CONTEXT_START ||
			rule.kind == PP_RULE_CLONE ||
			(PP_HAS_LINK_REGISTER && rule.kind == PP_RULE_CFI_ROW) ||
			(!pp_slot_has_return(rule.fp_slot) && rule.kind == PP_RULE_CODE_SP);

	/* With no rule at all, the object's headers may be what is missing. */
	if (target->lacks_table && object->file_tables.size == 0 && !is_usual &&
	    (walker->method != PP_UNWIND_FP || rule.kind == PP_RULE_NONE))
		target->lacks_table(target->context, frame->avma);
	return rule;
}

static struct pp_rule rule_in_object(struct pp_walker *walker,
				     const struct pp_indexed_object *found,
				     const struct pp_unwind_frame *frame)
{
	struct pp_fde fde;
	enum pp_fde_search search =
		walker->method == PP_UNWIND_FP
			? PP_FDE_NONE
			: pp_space_object_fde(&walker->space, found, frame->avma, &fde);

	/*
	 * Go's own table comes before its .debug_frame, which knows no fp and no change of stack.
	 */
	if (search == PP_FDE_NONE || found->object.file_tables.size > 0) {
		struct pp_rule rule = pp_go_rule(walker, &found->object, frame);

		if (rule.kind == PP_RULE_UNKNOWN)
			search = PP_FDE_NONE;
		else if (rule.kind != PP_RULE_NONE)
			return rule;
	}
	if (search == PP_FDE_NONE)
		return rule_without_table(walker, &found->object, frame);
	if (search == PP_FDE_DAMAGED)
		return (struct pp_rule){ .kind = PP_RULE_DAMAGED };
	/*
	 * The return address that makecontext sets up is the first byte of __start_context. The
	 * frame's address is one less, so the FDE may be that of the function before.
	 */
	if (pp_unwind_frame_pc(frame) == fde.end_avma && pp_code_is_context_start(walker, frame))
		return (struct pp_rule){ .kind = PP_RULE_CONTEXT_START };
	struct pp_rule rule = pp_table_rule(&fde, frame->avma);

	return is_untrue(walker, frame, rule)
		       ? pp_code_rule_in_object(walker, &found->object, frame)
		       : rule;
}

static struct pp_rule find_rule(struct pp_walker *walker, const struct pp_unwind_frame *frame)
{
	struct pp_address_space *space = &walker->space;
	struct pp_indexed_object found;
	struct pp_rule rule;

	if (!pp_object_cache_get(&space->caches->objects, space->memory.target, frame->avma,
				 &found)) {
		/* A rule cached for JIT code saves asking the target about objects. */
		rule = pp_code_rule_cached(walker, frame);
		if (rule.kind != PP_RULE_NONE)
			return rule;
		if (!pp_space_find_object(space, frame->avma, &found))
			return pp_code_rule_in_jit(walker, frame);
	}
	rule = rule_in_object(walker, &found, frame);
	cache_rule(walker, frame, rule);
	return rule;
}

enum pp_step pp_step(struct pp_walker *walker, struct pp_rule rule, struct pp_unwind_frame *frame,
		     struct pp_unwind_frame *caller_ret)
{
	if (rule.kind == PP_RULE_NONE && walker->runtime_step) {
		enum pp_step step = walker->runtime_step(walker, frame, caller_ret);

		if (step != PP_STEP_DECLINED)
			return step;
	}
	if (rule.kind == PP_RULE_NONE)
		rule = find_rule(walker, frame);
	switch (rule.kind) {
	case PP_RULE_NONE:
		walker->stop = PP_STOP_NO_RULE;
		return PP_STEP_NOT_CODE;
	case PP_RULE_SP:
	case PP_RULE_FP:
		return pp_step_by_offset(walker, rule, frame, caller_ret);
	case PP_RULE_CONTEXT_START:
		frame->avma = pp_unwind_frame_pc(frame);
		frame->flags |= PP_FRAME_EXACT_PC;
		return pp_walker_stop(walker, PP_STOP_ROOT);
	case PP_RULE_ROOT:
		return pp_walker_stop(walker, PP_STOP_ROOT);
	case PP_RULE_CFI_ROW:
		return pp_table_step(walker, frame, caller_ret);
	case PP_RULE_GO:
		return pp_go_step(walker, frame, caller_ret);
	case PP_RULE_DAMAGED:
		return pp_walker_stop(walker, PP_STOP_BAD_RULE);
	default:
		return pp_code_step(walker, rule, frame, caller_ret);
	}
}
