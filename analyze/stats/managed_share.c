#include "analyze/stats/managed_share.h"

#include "analyze/runtimes/state_rules.h"

/* What a stack has in it. The later outweighs the earlier. */
enum stack_content { ONLY_LABELS, NATIVE_CODE, RUNTIME_CODE, MANAGED_CODE, CONTENTS };

static bool has_managed_function(const struct pp_profile *profile)
{
	for (size_t i = 0; i < profile->functions->len; i++)
		if (pp_profile_function(profile, i)->is_managed)
			return true;
	return false;
}

static enum stack_content content_of(const struct pp_function *function,
				     const struct pp_state_rule *const *rules)
{
	if (function->is_managed)
		return MANAGED_CODE;
	if (function->is_stub || (function->module != PP_NONE && rules[function->module] &&
				  rules[function->module]->id != PP_RUNTIME_OTHER))
		return RUNTIME_CODE;
	return pp_function_is_label(function) ? ONLY_LABELS : NATIVE_CODE;
}

bool pp_profile_is_mostly_managed(const struct pp_profile *profile)
{
	enum { LEAST_PERCENT = 10 };

	if (!profile->kind.is_time || pp_filters_leave_frames_out(&profile->options.filters) ||
	    !has_managed_function(profile))
		return false;
	g_autofree const struct pp_state_rule **rules = pp_rules_by_module(profile);
	g_autofree uint8_t *contents = g_new0(uint8_t, profile->stacks.count);
	double weights[CONTENTS] = { 0 }, all = 0, in_native = 0;

	for (uint32_t stack = 1; stack < profile->stacks.count; stack++)
		contents[stack] = MAX(contents[pp_stacks_parent(&profile->stacks, stack)],
				      content_of(pp_profile_leaf_function(profile, stack), rules));
	for (size_t i = 0; i < profile->samples->len; i++) {
		const struct pp_sample *sample = pp_profile_sample(profile, i);
		const struct pp_function *leaf = pp_profile_leaf_function(profile, sample->stack);

		// Idle threads say nothing of what the program is written in.
		if (sample->activity == PP_BLOCKED || contents[sample->stack] == ONLY_LABELS)
			continue;
		all += sample->weight;
		weights[contents[sample->stack]] += sample->weight;
		in_native += leaf->is_managed || pp_function_is_label(leaf) ? 0 : sample->weight;
	}
	return weights[MANAGED_CODE] > weights[NATIVE_CODE] &&
	       100 * MIN(weights[MANAGED_CODE], in_native) >= LEAST_PERCENT * all;
}

struct pp_amount *pp_totals_by_managed_caller(const struct pp_profile *profile)
{
	struct pp_amount *amounts = g_new0(struct pp_amount, profile->functions->len + 1);
	g_autofree uint32_t *callers = g_new(uint32_t, profile->stacks.count);

	callers[PP_EMPTY_STACK] = profile->functions->len;
	for (uint32_t stack = 1; stack < profile->stacks.count; stack++) {
		uint32_t function = pp_profile_leaf(profile, stack)->function;

		callers[stack] = pp_profile_function(profile, function)->is_managed
					 ? function
					 : callers[pp_stacks_parent(&profile->stacks, stack)];
	}
	for (size_t i = 0; i < profile->samples->len; i++) {
		const struct pp_sample *sample = pp_profile_sample(profile, i);

		pp_amount_add(&amounts[callers[sample->stack]], pp_amount_of(sample));
	}
	return amounts;
}
