#include "analyze/passes/runtime_advice.h"

#include "analyze/runtimes/state_rules.h"

/* Most builds and tests run a shell. An interpreter with no reader needs this share for a note. */
enum { LEAST_PERCENT = 2 };

/* Whether the function shows that the runtime in its module is running a program. */
static bool is_at_work(const struct pp_state_rule *rule, const struct pp_profile_module *module,
		       const char *function)
{
	if (!rule->language)
		return rule->advice && pp_patterns_match(rule->libraries, module->name);
	if (rule->managed_functions)
		return pp_patterns_match(rule->managed_functions, function);
	return pp_is_interpreter_file(rule, module->name) ||
	       pp_patterns_match(rule->signature, function);
}

/* For each stack, the runtimes that are at work in it; NULL if there is none in any. */
static pp_rule_set *rules_by_stack(const struct pp_profile *profile)
{
	g_autofree const struct pp_state_rule **rules = pp_rules_by_module(profile);
	g_autofree pp_rule_set *by_function = g_new0(pp_rule_set, profile->functions->len + 1);
	pp_rule_set all = 0;

	for (size_t i = 0; i < profile->functions->len; i++) {
		const struct pp_function *function = pp_profile_function(profile, i);
		const struct pp_state_rule *rule =
			function->kind == PP_FUNCTION_NATIVE ? rules[function->module] : NULL;

		if (rule &&
		    is_at_work(rule, pp_profile_module(profile, function->module), function->name))
			all |= by_function[i] = 1U << (rule - pp_state_rules);
	}
	if (!all)
		return NULL;
	pp_rule_set *by_stack = g_new0(pp_rule_set, profile->stacks.count);

	for (uint32_t stack = 1; stack < profile->stacks.count; stack++)
		by_stack[stack] = by_stack[pp_stacks_parent(&profile->stacks, stack)] |
				  by_function[pp_profile_leaf(profile, stack)->function];
	return by_stack;
}

static void advise_on_interpreter(struct pp_profile *profile, const struct pp_image *image,
				  const struct pp_state_rule *rule)
{
	g_autofree char *word = g_ascii_strdown(rule->language, -1);
	struct pp_record record;

	for (size_t at = 0; pp_image_next_event(image, &at, &record);) {
		struct pp_bytes version = record.runtime.version;

		if (record.type != PP_RECORD_RUNTIME || record.runtime.id != rule->id)
			continue;
		if (!record.runtime.is_read)
			pp_profile_advise(
				profile,
				"%s%s%.*s was not read, so the interpreter's own functions "
				"are shown. preprof reads %s.",
				rule->language, version.size > 0 ? " " : "", (int)version.size,
				version.size > 0 ? (const char *)version.data : "", rule->versions);
		return;
	}
	pp_profile_advise(
		profile,
		"%s functions have no names here, since the interpreter was not read. They "
		"need `%s` in PREPROF_RUNTIMES if that is set, and an interpreter that "
		"exports its C API.",
		rule->language, word);
}

static void advise_on_image(struct pp_profile *profile, const struct pp_image *image,
			    pp_rule_set sampled)
{
	unsigned with_code = 0;
	GHashTableIter functions;
	void *function;

	g_hash_table_iter_init(&functions, image->functions);
	while (g_hash_table_iter_next(&functions, NULL, &function))
		with_code |= 1U << ((const struct pp_function_record *)function)->runtime;
	for (size_t i = 0; i < image->code->len; i++)
		with_code |= 1U << g_array_index(image->code, struct pp_code, i).runtime;
	for (size_t i = 0; i < pp_state_rule_count; i++) {
		const struct pp_state_rule *rule = &pp_state_rules[i];

		if (!(sampled & 1U << i) || rule->id == PP_RUNTIME_OTHER ||
		    (with_code & 1U << rule->id))
			continue;
		if (rule->language)
			advise_on_interpreter(profile, image, rule);
		// From outside, a recorded note gives the very cause.
		else if (image->engine != PP_ENGINE_OUTSIDE || rule->id != PP_RUNTIME_CORECLR)
			pp_profile_advise(profile, "%s", rule->advice);
	}
}

static void advise_on_images(struct pp_profile *profile, const pp_rule_set *by_stack)
{
	g_autofree pp_rule_set *by_thread = g_new0(pp_rule_set, profile->threads->len + 1);
	g_autoptr(GHashTable) by_image = g_hash_table_new(NULL, NULL);
	const GPtrArray *images = profile->recording->images;

	for (size_t i = 0; i < profile->samples->len; i++)
		by_thread[pp_profile_sample(profile, i)->thread] |=
			by_stack[pp_profile_sample(profile, i)->stack];
	for (size_t i = 0; i < profile->threads->len; i++) {
		void *image = (void *)pp_profile_thread(profile, i)->image;
		pp_rule_set found = GPOINTER_TO_UINT(g_hash_table_lookup(by_image, image));

		g_hash_table_insert(by_image, image, GUINT_TO_POINTER(found | by_thread[i]));
	}
	for (size_t i = 0; i < images->len; i++) {
		pp_rule_set found =
			GPOINTER_TO_UINT(g_hash_table_lookup(by_image, images->pdata[i]));

		if (found)
			advise_on_image(profile, images->pdata[i], found);
	}
}

/* Waiting does not count, or the shell that started a program would have half of its wall time. */
static void advise_on_readerless(struct pp_profile *profile, const pp_rule_set *by_stack)
{
	double weights[8 * sizeof(pp_rule_set)] = { 0 }, total = 0;

	for (size_t i = 0; i < profile->samples->len; i++) {
		const struct pp_sample *sample = pp_profile_sample(profile, i);

		if (sample->activity == PP_BLOCKED)
			continue;
		total += sample->weight;
		for (pp_rule_set left = by_stack[sample->stack]; left; left &= left - 1)
			weights[__builtin_ctz(left)] += sample->weight;
	}
	for (size_t i = 0; i < pp_state_rule_count; i++)
		if (pp_state_rules[i].id == PP_RUNTIME_OTHER &&
		    weights[i] > total * LEAST_PERCENT / 100)
			pp_profile_advise(
				profile,
				"preprof does not read the interpreter of %s, so that "
				"interpreter's own functions are shown in place of the script's.",
				pp_state_rules[i].language);
}

void pp_advise_on_runtimes(struct pp_profile *profile)
{
	g_autofree pp_rule_set *by_stack = rules_by_stack(profile);

	if (!by_stack)
		return;
	advise_on_images(profile, by_stack);
	advise_on_readerless(profile, by_stack);
}
