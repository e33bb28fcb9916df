#include "analyze/passes/libc_frames.h"

#include "analyze/runtimes/state_rules.h"

static const char cancellation_functions[] =
	"__syscall_cancel*|__internal_syscall_cancel*|__GI___syscall_cancel*";

static bool is_libcs(const bool *is_system, const struct pp_function *function)
{
	return function->kind == PP_FUNCTION_NATIVE && is_system[function->module];
}

static struct pp_function *leaf_of(struct pp_profile *profile, uint32_t stack)
{
	return pp_profile_function(profile, pp_profile_leaf(profile, stack)->function);
}

static void hide_unnamed_leaves(struct pp_profile *profile, const bool *is_system, uint32_t stack)
{
	uint32_t called = stack;

	for (; called != PP_EMPTY_STACK; called = pp_stacks_parent(&profile->stacks, called)) {
		const struct pp_function *function = leaf_of(profile, called);

		if (function->kind == PP_FUNCTION_ANNOTATION)
			continue;
		if (!is_libcs(is_system, function))
			return;
		if (!function->is_unnamed)
			break;
	}
	for (; called != PP_EMPTY_STACK && stack != called;
	     stack = pp_stacks_parent(&profile->stacks, stack))
		leaf_of(profile, stack)->hiding = PP_HIDDEN;
}

void pp_mark_libc_frames(struct pp_profile *profile)
{
	g_autofree bool *is_system = g_new0(bool, profile->modules->len + 1);

	for (size_t i = 0; i < profile->modules->len; i++)
		is_system[i] =
			pp_patterns_match(pp_system_libraries, pp_profile_module(profile, i)->name);
	for (size_t i = 0; i < profile->functions->len; i++) {
		struct pp_function *function = pp_profile_function(profile, i);

		if (is_libcs(is_system, function) &&
		    pp_patterns_match(cancellation_functions, function->name))
			function->hiding = PP_HIDDEN;
	}
	for (size_t i = 0; i < profile->samples->len; i++) {
		const struct pp_sample *sample = pp_profile_sample(profile, i);

		if (sample->flags & PP_SAMPLE_HAS_SYSCALL)
			hide_unnamed_leaves(profile, is_system, sample->stack);
	}
}
