#include "analyze/passes/runtime_frames.h"

#include "analyze/runtimes/state_rules.h"

static bool is_interpreter_plumbing(const struct pp_state_rule *rule,
				    const struct pp_profile_module *module, const char *name)
{
	if (pp_patterns_match("_start|main", name) ||
	    pp_patterns_match(rule->shown_functions, name))
		return false;
	// A program that has the interpreter linked in keeps its own functions.
	return pp_is_interpreter_file(rule, module->name) ||
	       pp_patterns_match(rule->own_functions, name);
}

static void mark_if_read(const struct pp_state_rule **rules, const struct pp_function *native,
			 const struct pp_function *neighbor, bool *is_read)
{
	const struct pp_state_rule *rule =
		native->kind == PP_FUNCTION_NATIVE ? rules[native->module] : NULL;

	if (rule && rule->versions && rule->id == neighbor->runtime)
		is_read[native->module] = true;
}

/*
 * A rule may name functions to hide. An interpreter's own also make way for those of the script, if
 * some stack has these.
 */
static void hide_plumbing(struct pp_profile *profile)
{
	g_autofree const struct pp_state_rule **rules = pp_rules_by_module(profile);
	g_autofree bool *is_read = g_new0(bool, profile->modules->len + 1);

	for (uint32_t stack = 1; stack < profile->stacks.count; stack++) {
		uint32_t parent = pp_stacks_parent(&profile->stacks, stack);

		if (parent == PP_EMPTY_STACK)
			continue;
		const struct pp_function *caller = pp_profile_leaf_function(profile, parent);
		const struct pp_function *callee = pp_profile_leaf_function(profile, stack);

		mark_if_read(rules, caller, callee, is_read);
		mark_if_read(rules, callee, caller, is_read);
	}
	for (size_t i = 0; i < profile->functions->len; i++) {
		struct pp_function *function = pp_profile_function(profile, i);
		const struct pp_state_rule *rule =
			function->kind == PP_FUNCTION_NATIVE ? rules[function->module] : NULL;

		if (rule &&
		    (pp_patterns_match(rule->hidden_functions, function->name) ||
		     (is_read[function->module] &&
		      is_interpreter_plumbing(rule, pp_profile_module(profile, function->module),
					      function->name))))
			function->hiding = PP_HIDDEN;
	}
	// Symbols would name the interpreter's functions, which are not the ones that are missing.
	for (size_t i = 0; i < profile->modules->len; i++) {
		struct pp_profile_module *module = pp_profile_module(profile, i);

		if (rules[i] && !is_read[i] && pp_is_interpreter_file(rules[i], module->name) &&
		    module->symbols.level >= PP_SYMBOLS_EXPORTED)
			module->symbols.advice = NULL;
	}
}

/*
 * The runtime of `caller` if that is .NET or Mono, which name every method but not every stub.
 * Otherwise PP_RUNTIME_OTHER.
 */
static enum pp_runtime_id runtime_with_stubs(const struct pp_profile *profile,
					     const struct pp_function *caller)
{
	if (caller->kind == PP_FUNCTION_NATIVE) {
		const char *module = pp_profile_module(profile, caller->module)->name;
		bool is_precompiled =
			g_str_has_suffix(module, ".dll.so") || g_str_has_suffix(module, ".exe.so");

		return is_precompiled ? PP_RUNTIME_MONO : PP_RUNTIME_OTHER;
	}
	return caller->runtime == PP_RUNTIME_CORECLR || caller->runtime == PP_RUNTIME_MONO
		       ? caller->runtime
		       : PP_RUNTIME_OTHER;
}

/* The runtime of the innermost frame that is shown. */
static enum pp_runtime_id shown_runtime(const struct pp_profile *profile, uint32_t stack)
{
	while (stack != PP_EMPTY_STACK &&
	       pp_profile_leaf_function(profile, stack)->hiding != PP_SHOWN)
		stack = pp_stacks_parent(&profile->stacks, stack);
	return stack == PP_EMPTY_STACK ? PP_RUNTIME_OTHER
				       : pp_profile_leaf_function(profile, stack)->runtime;
}

/*
 * A word for the unnamed code that counts for a function of this runtime when that has called it;
 * or NULL. An interpreter's JIT names nothing, and LLVM leaves out its stubs.
 */
static const char *owner_of_unnamed(enum pp_runtime_id runtime)
{
	return runtime == PP_RUNTIME_GDB_JIT ? "unnamed" : pp_interpreted_language(runtime);
}

/* The stack's innermost frame, as a stub if nobody has named it and `callers` end in a method. */
static uint32_t label_if_stub(struct pp_profile *profile, uint32_t stack, uint32_t callers)
{
	struct pp_stack_node node = pp_stacks_node(&profile->stacks, stack);
	const struct pp_function *function = pp_profile_leaf_function(profile, stack);

	if (function->kind != PP_FUNCTION_SYNTHETIC || !function->is_unnamed ||
	    node.parent == PP_EMPTY_STACK)
		return node.frame;
	enum pp_runtime_id runtime =
		runtime_with_stubs(profile, pp_profile_leaf_function(profile, node.parent));
	struct pp_frame frame = *pp_profile_frame(profile, node.frame);
	struct pp_function stub = {
		.name = runtime == PP_RUNTIME_MONO ? "[Mono stub]" : "[.NET stub]",
		.module = PP_NONE,
		.kind = PP_FUNCTION_JIT,
		.runtime = runtime,
		.is_stub = true,
	};
	const char *language = owner_of_unnamed(shown_runtime(profile, callers));
	g_autofree char *name = language ? g_strdup_printf("[%s JIT code]", language) : NULL;

	if (language) {
		stub.name = name;
		stub.runtime = shown_runtime(profile, callers);
		stub.hiding = PP_HIDDEN;
	}
	if (stub.runtime == PP_RUNTIME_OTHER)
		return node.frame;
	frame.function = pp_profile_add_function(profile, &stub);
	return pp_profile_add_frame(profile, &frame);
}

static void label_stubs(struct pp_profile *profile)
{
	uint32_t count = profile->stacks.count;
	g_autofree uint32_t *labelled = g_new0(uint32_t, count);

	for (uint32_t stack = 1; stack < count; stack++) {
		struct pp_stack_node node = pp_stacks_node(&profile->stacks, stack);
		uint32_t frame = label_if_stub(profile, stack, labelled[node.parent]);

		labelled[stack] =
			frame == node.frame && labelled[node.parent] == node.parent
				? stack
				: pp_stacks_push(&profile->stacks, labelled[node.parent], frame);
	}
	for (size_t i = 0; i < profile->samples->len; i++)
		pp_profile_sample(profile, i)->stack =
			labelled[pp_profile_sample(profile, i)->stack];
}

static bool may_have_stubs(const struct pp_image *image)
{
	for (unsigned runtime = 0; runtime <= PP_RUNTIME_LAST; runtime++)
		if ((image->runtimes & 1U << runtime) &&
		    (runtime == PP_RUNTIME_CORECLR || runtime == PP_RUNTIME_MONO ||
		     owner_of_unnamed(runtime)))
			return true;
	return false;
}

/*
 * V8's built-in functions are its stubs, though they lie in node's own file. Those that each
 * interpret one bytecode are the work of the function that they run.
 */
static void hide_builtins(struct pp_profile *profile)
{
	bool has_javascript = false;

	for (size_t i = 0; i < profile->functions->len; i++)
		has_javascript |= pp_profile_function(profile, i)->runtime == PP_RUNTIME_NODE;
	for (size_t i = 0; has_javascript && i < profile->functions->len; i++) {
		struct pp_function *function = pp_profile_function(profile, i);

		if (function->kind == PP_FUNCTION_NATIVE &&
		    g_str_has_prefix(function->name, "Builtins_"))
			function->hiding = g_str_has_suffix(function->name, "Handler")
						   ? PP_HIDDEN
						   : PP_HIDDEN_UNLESS_LEAF;
	}
}

void pp_mark_runtime_frames(struct pp_profile *profile)
{
	const GPtrArray *images = profile->recording->images;
	bool has_stubs = false;

	hide_plumbing(profile);
	hide_builtins(profile);
	for (size_t i = 0; i < images->len; i++)
		has_stubs |= may_have_stubs(images->pdata[i]);
	if (has_stubs)
		label_stubs(profile);
}
