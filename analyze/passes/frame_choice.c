#include "analyze/passes/frame_choice.h"

#include "analyze/passes/regexes.h"
#include "analyze/stats/totals.h"

static bool is_chosen_module(const GPtrArray *patterns, const struct pp_profile *profile,
			     uint32_t module, bool *is_used)
{
	return module != PP_NONE &&
	       pp_regexes_test_module(patterns, pp_profile_module(profile, module), is_used);
}

/* A pattern that finds nothing is most likely mistyped. */
static void warn_of_unused(struct pp_profile *profile, const char *option, char *const *patterns,
			   const bool *is_used, const char *what)
{
	// The profile from which this one is derived has said so, or has had a use for it.
	if (profile->is_derived || profile->samples->len == 0)
		return;
	for (size_t i = 0; patterns && patterns[i]; i++)
		if (!is_used[i])
			pp_recording_warn(profile->recording, "%s '%s' matches no %s", option,
					  patterns[i], what);
}

static void choose_functions(struct pp_profile *profile)
{
	const struct pp_filters *given = &profile->options.filters;
	g_autoptr(GPtrArray) modules = pp_regexes_parse("", given->only_modules, NULL);
	g_autoptr(GPtrArray) typed = pp_regexes_parse("", given->hide, NULL);
	g_autoptr(GPtrArray) hidden = pp_regexes_for_functions(typed, profile);
	g_autofree bool *used_modules = g_new0(bool, modules->len + 1);
	g_autofree bool *used_hidden = g_new0(bool, hidden->len + 1);
	g_autofree bool *has_samples = pp_functions_with_samples(profile);
	bool has_managed = false;

	for (size_t i = 0; i < profile->functions->len; i++) {
		struct pp_function *function = pp_profile_function(profile, i);

		if (!has_samples[i] || pp_function_is_label(function))
			continue;
		bool is_hidden = pp_regexes_test(hidden, function->name, used_hidden);

		if (function->plain_name != function->name)
			is_hidden |= pp_regexes_test(hidden, function->plain_name, used_hidden);
		function->is_left_out =
			(modules->len > 0 &&
			 !is_chosen_module(modules, profile, function->module, used_modules)) ||
			(given->only_managed && !function->is_managed) || is_hidden;
		has_managed |= function->is_managed;
	}
	warn_of_unused(profile, "--only-module", given->only_modules, used_modules,
		       "module; `preprof report --modules` lists them");
	warn_of_unused(profile, "--hide", given->hide, used_hidden, "function");
	if (given->only_managed && !has_managed && !profile->is_derived &&
	    profile->samples->len > 0)
		pp_recording_warn(profile->recording, "--only-managed finds no managed function");
}

void pp_frames_choose(struct pp_profile *profile)
{
	if (!pp_filters_leave_frames_out(&profile->options.filters))
		return;
	choose_functions(profile);
	for (size_t i = 0; i < profile->frames->len; i++) {
		struct pp_frame *frame = pp_profile_frame(profile, i);

		frame->is_left_out = pp_profile_function(profile, frame->function)->is_left_out ||
				     (profile->options.filters.no_inline && frame->is_inlined);
	}
}

/* An inlined frame that has lost all the frames into which it was inlined stands for them. */
static uint32_t kept_frame(struct pp_profile *profile, uint32_t stack)
{
	struct pp_stack_node node = pp_stacks_node(&profile->stacks, stack);
	struct pp_frame frame = *pp_profile_frame(profile, node.frame);

	for (uint32_t at = node.parent; frame.is_inlined && at != PP_EMPTY_STACK;
	     at = pp_stacks_parent(&profile->stacks, at)) {
		if (!pp_profile_leaf(profile, at)->is_left_out)
			break;
		if (!pp_profile_leaf(profile, at)->is_inlined) {
			frame.is_inlined = false;
			return pp_profile_add_frame(profile, &frame);
		}
	}
	return node.frame;
}

/* The new stacks join the old in one tree, so those that are not changed keep their numbers. */
static uint32_t *map_stacks(struct pp_profile *profile, uint32_t label)
{
	struct pp_stacks *stacks = &profile->stacks;
	uint32_t count = stacks->count;
	uint32_t *kept = g_new0(uint32_t, count);
	g_autofree bool *has_code = g_new0(bool, count);

	for (uint32_t stack = 1; stack < count; stack++) {
		uint32_t parent = pp_stacks_parent(stacks, stack);

		kept[stack] = kept[parent];
		has_code[stack] = has_code[parent];
		if (pp_profile_leaf(profile, stack)->is_left_out)
			continue;
		has_code[stack] |= !pp_function_is_label(pp_profile_leaf_function(profile, stack));
		kept[stack] = kept[parent] == parent ? stack
						     : pp_stacks_push(stacks, kept[parent],
								      kept_frame(profile, stack));
	}
	for (uint32_t stack = 1; stack < count; stack++)
		if (!has_code[stack] && pp_profile_leaf(profile, stack)->is_left_out)
			kept[stack] = pp_stacks_push(stacks, kept[stack], label);
	return kept;
}

void pp_frames_leave_out(struct pp_profile *profile)
{
	if (!pp_filters_leave_frames_out(&profile->options.filters))
		return;
	struct pp_left_out *left_out = &profile->left_out;
	uint32_t label = pp_profile_add_label(profile, PP_LEFT_OUT_LABEL);

	left_out->kept_stacks = map_stacks(profile, label);
	if (profile->kind.is_time)
		left_out->whole_stacks = g_new(uint32_t, profile->samples->len);
	for (size_t i = 0; i < profile->samples->len; i++) {
		struct pp_sample *sample = pp_profile_sample(profile, i);
		uint32_t kept = left_out->kept_stacks[sample->stack];

		if (left_out->whole_stacks)
			left_out->whole_stacks[i] = sample->stack;
		if (pp_stacks_frame(&profile->stacks, kept) == label)
			left_out->bare_weight += sample->weight;
		else if (pp_profile_leaf(profile, sample->stack)->is_left_out)
			left_out->moved_weight += sample->weight;
		left_out->all_weight += sample->weight;
		sample->stack = kept;
	}
}
