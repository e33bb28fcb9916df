#include "analyze/passes/runtime_frames.h"

#include <fnmatch.h>
#include <string.h>

#define PYTHON_EVALUATOR "_PyEval_EvalFrameDefault"

static bool is_interpreter_plumbing(const struct pp_profile_module *module, const char *name)
{
	// The stack's root, and the work that no line of Python accounts for.
	static const char *const kept[] = {
		"_start",	 "main",     "Py_InitializeFromConfig",
		"Py_FinalizeEx", "take_gil", "gc_collect_main",
		"_Py_Finalize",	 "collect",  NULL,
	};

	if (g_strv_contains(kept, name))
		return false;
	// A program that has the interpreter linked in keeps its own functions.
	return strstr(module->name, "python") || g_str_has_prefix(name, "Py") ||
	       g_str_has_prefix(name, "_Py");
}

static bool is_python(const struct pp_profile *profile, uint32_t stack)
{
	return stack != PP_EMPTY_STACK &&
	       pp_profile_leaf_function(profile, stack)->runtime == PP_RUNTIME_CPYTHON;
}

/*
 * The evaluator that runs the innermost Python function, if that is next to it; else NULL. A
 * function that was read follows the evaluator, and a trampoline calls it.
 */
static const struct pp_function *evaluator_at(const struct pp_profile *profile, uint32_t stack)
{
	uint32_t parent = pp_stacks_parent(&profile->stacks, stack);

	if (is_python(profile, stack)) {
		for (stack = parent;
		     stack != PP_EMPTY_STACK && pp_profile_leaf(profile, stack)->is_inlined;)
			stack = pp_stacks_parent(&profile->stacks, stack);
	} else if (!is_python(profile, parent)) {
		return NULL;
	}
	if (stack == PP_EMPTY_STACK)
		return NULL;
	const struct pp_function *function = pp_profile_leaf_function(profile, stack);
	bool is_evaluator = function->kind == PP_FUNCTION_NATIVE &&
			    g_str_has_prefix(function->name, PYTHON_EVALUATOR);

	return is_evaluator ? function : NULL;
}

/* For each module, whether it is CPython and has Python functions to show in place of its own. */
static bool *find_interpreters(const struct pp_profile *profile)
{
	bool *is_interpreter = g_new0(bool, profile->modules->len + 1);
	bool has_python = false;

	for (size_t i = 0; i < profile->functions->len; i++)
		has_python |= pp_profile_function(profile, i)->runtime == PP_RUNTIME_CPYTHON;
	for (uint32_t stack = 1; has_python && stack < profile->stacks.count; stack++) {
		const struct pp_function *evaluator = evaluator_at(profile, stack);

		if (evaluator)
			is_interpreter[evaluator->module] = true;
	}
	return is_interpreter;
}

/* The version of a runtime, if the image recorded one; else NULL. */
static char *version_of(const struct pp_image *image, enum pp_runtime_id runtime)
{
	struct pp_record record;

	for (size_t at = 0; pp_image_next_event(image, &at, &record);)
		if (record.type == PP_RECORD_RUNTIME && record.runtime.id == runtime &&
		    record.runtime.version.size > 0)
			return g_strndup(record.runtime.version.data, record.runtime.version.size);
	return NULL;
}

/* How to tell that a runtime was at work, and what to say if it described no code. */
static const struct runtime_signature {
	enum pp_runtime_id runtime;
	const char *module, *function; /* patterns */
	const char *advice;
} signatures[] = {
	{ PP_RUNTIME_CPYTHON, "*", PYTHON_EVALUATOR,
	  "Python functions have no names here. They need `python` in PREPROF_RUNTIMES if that is "
	  "set, and an interpreter that exports its C API." },
	{ PP_RUNTIME_HOTSPOT, "libjvm.so", "*",
	  "Java methods have no names here. They need `java` in PREPROF_RUNTIMES if that is set, "
	  "and a version of the JVM that preprof knows." },
	{ PP_RUNTIME_CORECLR, "libcoreclr.so", "*",
	  ".NET methods have no names here. They need `dotnet` in PREPROF_RUNTIMES if that is set, "
	  "a version that preprof knows, a writable output folder, no limit on the size of files, "
	  "and no DOTNET_PerfMapEnabled=0." },
};

/* Bit i stands for signatures[i]. There is a set for each stack, so it is kept small. */
typedef uint8_t signature_set;
_Static_assert(G_N_ELEMENTS(signatures) <= 8 * sizeof(signature_set), "widen signature_set");

static signature_set signatures_in(const struct pp_profile *profile,
				   const struct pp_function *function)
{
	signature_set found = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(signatures) && function->kind == PP_FUNCTION_NATIVE;
	     i++)
		if (!fnmatch(signatures[i].module,
			     pp_profile_module(profile, function->module)->name, 0) &&
		    !fnmatch(signatures[i].function, function->name, 0))
			found |= 1U << i;
	return found;
}

/*
 * The signature_set of each image: the runtimes that its samples were in. Empty sets are left out.
 */
static GHashTable *find_sampled_runtimes(const struct pp_profile *profile)
{
	g_autofree signature_set *by_function = g_new(signature_set, profile->functions->len + 1);
	g_autofree signature_set *by_stack = g_new0(signature_set, profile->stacks.count);
	g_autofree signature_set *by_thread = g_new0(signature_set, profile->threads->len + 1);
	GHashTable *by_image = g_hash_table_new(NULL, NULL);
	unsigned all = 0;

	for (size_t i = 0; i < profile->functions->len; i++)
		all |= by_function[i] = signatures_in(profile, pp_profile_function(profile, i));
	if (!all)
		return by_image;
	for (uint32_t stack = 1; stack < profile->stacks.count; stack++)
		by_stack[stack] = by_stack[pp_stacks_parent(&profile->stacks, stack)] |
				  by_function[pp_profile_leaf(profile, stack)->function];
	for (size_t i = 0; i < profile->samples->len; i++)
		by_thread[pp_profile_sample(profile, i)->thread] |=
			by_stack[pp_profile_sample(profile, i)->stack];
	for (size_t i = 0; i < profile->threads->len; i++) {
		void *image = (void *)pp_profile_thread(profile, i)->image;
		unsigned found = GPOINTER_TO_UINT(g_hash_table_lookup(by_image, image));

		if (by_thread[i])
			g_hash_table_insert(by_image, image,
					    GUINT_TO_POINTER(found | by_thread[i]));
	}
	return by_image;
}

static void advise_on_image(struct pp_profile *profile, const struct pp_image *image,
			    signature_set sampled)
{
	unsigned with_code = 0;
	GHashTableIter functions;
	void *function;

	g_hash_table_iter_init(&functions, image->functions);
	while (g_hash_table_iter_next(&functions, NULL, &function))
		with_code |= 1U << ((const struct pp_function_record *)function)->runtime;
	for (size_t i = 0; i < image->code->len; i++)
		with_code |= 1U << g_array_index(image->code, struct pp_code, i).runtime;
	for (size_t i = 0; i < G_N_ELEMENTS(signatures); i++) {
		const struct runtime_signature *signature = &signatures[i];

		if (!(sampled & 1U << i) || (with_code & 1U << signature->runtime))
			continue;
		g_autofree char *version = version_of(image, signature->runtime);

		if (signature->runtime == PP_RUNTIME_CPYTHON && version)
			pp_profile_advise(
				profile,
				"Python %s was not read, so the interpreter's own functions "
				"are shown. preprof reads the releases of CPython from 3.8 "
				"to 3.15.",
				version);
		else
			pp_profile_advise(profile, "%s", signature->advice);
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

/* Whether the innermost frame that is shown is a Python function's. */
static bool is_in_python(const struct pp_profile *profile, uint32_t stack)
{
	while (stack != PP_EMPTY_STACK &&
	       pp_profile_leaf_function(profile, stack)->hiding != PP_SHOWN)
		stack = pp_stacks_parent(&profile->stacks, stack);
	return is_python(profile, stack);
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

	// CPython's JIT names nothing. Its code is the function's own, and so is the time.
	if (is_in_python(profile, callers)) {
		stub.name = "[Python JIT code]";
		stub.runtime = PP_RUNTIME_CPYTHON;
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

void pp_mark_runtime_frames(struct pp_profile *profile)
{
	g_autofree bool *is_interpreter = find_interpreters(profile);
	g_autoptr(GHashTable) sampled = find_sampled_runtimes(profile);
	const GPtrArray *images = profile->recording->images;
	unsigned runtimes = 0;

	for (size_t i = 0; i < profile->functions->len; i++) {
		struct pp_function *function = pp_profile_function(profile, i);

		if (function->kind == PP_FUNCTION_NATIVE && is_interpreter[function->module] &&
		    is_interpreter_plumbing(pp_profile_module(profile, function->module),
					    function->name))
			function->hiding = PP_HIDDEN;
	}
	for (size_t i = 0; i < images->len; i++)
		runtimes |= ((const struct pp_image *)images->pdata[i])->runtimes;
	if (runtimes &
	    (1U << PP_RUNTIME_CORECLR | 1U << PP_RUNTIME_MONO | 1U << PP_RUNTIME_CPYTHON))
		label_stubs(profile);
	for (size_t i = 0; i < images->len; i++)
		advise_on_image(profile, images->pdata[i],
				GPOINTER_TO_UINT(g_hash_table_lookup(sampled, images->pdata[i])));
}
