#include "analyze/passes/states.h"

#include <fnmatch.h>

#include "analyze/base/units.h"
#include "analyze/runtimes/gc_log.h"
#include "analyze/runtimes/state_rules.h"

/* What the rules say of a function. */
enum {
	IS_MANAGED = 1 << 0,
	IS_RUNTIME = 1 << 1,
	IS_SYSTEM = 1 << 2,
	IS_OURS = 1 << 3,
	IS_TRAP = 1 << 4,
	IS_NAMED_TRAP = 1 << 5, /* by the user */
	IS_RELAY = 1 << 6,
};

struct function_traits {
	const struct pp_state_rule *rule; /* of its library */
	uint8_t flags;
};

/* Where a stack's leaf is, relative to its innermost managed frame. */
enum stack_position {
	NEVER_MANAGED,
	IN_MANAGED,
	IN_SIGNAL_RETURN, /* one C library frame later: perhaps a signal trampoline */
	IN_RUNTIME,
	UNDER_RUNTIME, /* in the C library, called by the runtime */
	IN_NATIVE,
};

/* What is known of a stack. Each stack's facts follow from its parent's and its own leaf. */
struct stack_facts {
	uint8_t position;	  /* enum stack_position */
	uint8_t rule;		  /* with `is_from_runtime` */
	bool is_from_runtime : 1; /* the innermost frame outside the C library is a runtime's */
	bool is_trapped : 1, is_named_trap : 1, is_pause_wait : 1, is_own_wait : 1;
};

struct state_classifier {
	struct pp_profile *profile;
	struct function_traits *traits; /* by function */
	struct stack_facts *facts;	/* by stack */
	GHashTable *pauses;		/* by image */
	struct pp_sample *latest;	/* by thread */
	uint8_t *roles;			/* by thread: enum pp_thread_role */
};

static uint8_t module_flags(const struct pp_profile_module *module)
{
	for (size_t r = 0; r < pp_state_rule_count; r++) {
		if (pp_patterns_match(pp_state_rules[r].managed_libraries, module->name))
			return IS_MANAGED;
		if (pp_patterns_match(pp_state_rules[r].relay_libraries, module->name))
			return IS_RELAY;
	}
	if (module->is_preprof)
		return IS_OURS;
	return pp_patterns_match(pp_system_libraries, module->name) ? IS_SYSTEM : 0;
}

static uint8_t function_flags(const struct pp_state_rule *rule, const char *name)
{
	if (pp_patterns_match(rule->native_functions, name))
		return 0;
	if (!pp_patterns_match(rule->runtime_functions, name)) {
		if (pp_patterns_match(rule->managed_functions, name))
			return IS_MANAGED;
		if (rule->runtime_functions)
			return 0;
	}
	return IS_RUNTIME | (pp_patterns_match(rule->traps, name) ? IS_TRAP : 0);
}

static struct function_traits *traits_by_function(const struct pp_profile *profile)
{
	struct function_traits *all = g_new0(struct function_traits, profile->functions->len + 1);
	g_autofree const struct pp_state_rule **rules = pp_rules_by_module(profile);
	g_autofree uint8_t *flags = g_new(uint8_t, profile->modules->len + 1);

	for (size_t i = 0; i < profile->modules->len; i++)
		flags[i] = module_flags(pp_profile_module(profile, i));
	for (size_t i = 0; i < profile->functions->len; i++) {
		const struct pp_function *function = pp_profile_function(profile, i);
		struct function_traits *traits = &all[i];

		if (function->kind == PP_FUNCTION_JIT)
			traits->flags = IS_MANAGED;
		else if (function->kind == PP_FUNCTION_ANNOTATION)
			traits->flags = IS_OURS;
		else if (function->module != PP_NONE)
			*traits = (struct function_traits){ rules[function->module],
							    flags[function->module] };
		if (traits->rule)
			traits->flags = function_flags(traits->rule, function->plain_name);
	}
	return all;
}

void pp_mark_managed_functions(struct pp_profile *profile)
{
	g_autofree struct function_traits *traits = traits_by_function(profile);

	for (size_t i = 0; i < profile->functions->len; i++) {
		struct pp_function *function = pp_profile_function(profile, i);
		// Of a runtime that names its code, the rule lists what runs that: an interpreter's
		// loop or V8's built-ins. Of one that compiles ahead of time, it lists the code.
		bool runs_others = traits[i].rule && traits[i].rule->id != PP_RUNTIME_OTHER;

		function->is_managed =
			(traits[i].flags & IS_MANAGED) && !function->is_stub && !runs_others;
	}
}

static void mark_named_traps(struct state_classifier *classifier, const char *pattern)
{
	bool is_found = false;

	for (size_t i = 0; i < classifier->profile->functions->len; i++) {
		const char *name = pp_profile_function(classifier->profile, i)->name;

		if (g_str_equal(pattern, name) || fnmatch(pattern, name, 0) == 0) {
			classifier->traits[i].flags |= IS_NAMED_TRAP;
			is_found = true;
		}
	}
	if (!is_found)
		pp_profile_advise(classifier->profile, "No sample is under the trap function '%s'.",
				  pattern);
}

static void enter_runtime(struct stack_facts *facts, const struct pp_state_rule *rule,
			  const char *caller)
{
	if (facts->position == IN_MANAGED)
		facts->is_own_wait = pp_patterns_match(rule->own_waits, caller);
	if (facts->position != NEVER_MANAGED && facts->position != IN_NATIVE)
		facts->position = IN_RUNTIME;
	facts->rule = rule - pp_state_rules;
	facts->is_from_runtime = true;
}

static void enter_system(struct stack_facts *facts, const char *name)
{
	const struct pp_state_rule *rule = &pp_state_rules[facts->rule];

	facts->is_trapped |= facts->is_from_runtime && pp_patterns_match(rule->lock_waits, name);
	if (facts->position == IN_RUNTIME || facts->position == UNDER_RUNTIME) {
		facts->position = UNDER_RUNTIME;
		facts->is_pause_wait |= pp_patterns_match(rule->pause_waits, name);
	} else if (facts->position != NEVER_MANAGED) {
		facts->position = facts->position == IN_MANAGED ? IN_SIGNAL_RETURN : IN_NATIVE;
	}
}

static const char *leaf_name(const struct pp_profile *profile, uint32_t stack)
{
	if (stack == PP_EMPTY_STACK)
		return "";
	return pp_profile_leaf_function(profile, stack)->name;
}

static struct stack_facts facts_of(const struct state_classifier *classifier, uint32_t stack)
{
	const struct pp_profile *profile = classifier->profile;
	uint32_t parent = pp_stacks_parent(&profile->stacks, stack);
	struct function_traits traits =
		classifier->traits[pp_profile_leaf(profile, stack)->function];
	struct stack_facts facts = classifier->facts[parent];

	if ((traits.flags & IS_RELAY) && facts.position == IN_SIGNAL_RETURN)
		return facts;
	if (traits.flags & IS_MANAGED)
		facts = (struct stack_facts){ .position = IN_MANAGED };
	else if (traits.flags & IS_RUNTIME)
		enter_runtime(&facts, traits.rule, leaf_name(profile, parent));
	else if (traits.flags & IS_SYSTEM)
		enter_system(&facts, leaf_name(profile, stack));
	else if (!(traits.flags & IS_OURS) && facts.position != NEVER_MANAGED)
		facts.position = IN_NATIVE;
	facts.is_from_runtime &= (traits.flags & (IS_RUNTIME | IS_SYSTEM | IS_OURS)) != 0;
	facts.is_trapped |= (traits.flags & IS_TRAP) != 0;
	facts.is_named_trap |= (traits.flags & IS_NAMED_TRAP) != 0;
	return facts;
}

static const GArray *pauses_of(struct state_classifier *classifier, const struct pp_image *image)
{
	GArray *pauses = g_hash_table_lookup(classifier->pauses, image);

	if (!pauses) {
		pauses = pp_gc_pauses_of(image);
		g_hash_table_insert(classifier->pauses, (void *)image, pauses);
	}
	return pauses;
}

/* How many pauses have ended before this time. */
static size_t pauses_before(const GArray *pauses, uint64_t time_ns)
{
	size_t low = 0, high = pauses->len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (g_array_index(pauses, struct pp_gc_pause, middle).end_ns < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool has_pause_in(const GArray *pauses, uint64_t from_ns, uint64_t until_ns)
{
	size_t next = pauses_before(pauses, from_ns);

	return next < pauses->len &&
	       g_array_index(pauses, struct pp_gc_pause, next).start_ns <= until_ns;
}

/*
 * Whether a blocked sample was waiting for a GC pause to end. Such a wait lies within the pause,
 * but a sample's ends are known only to the sampling period, or worse on a busy machine. So half of
 * the sample must lie in pauses, give or take SLACK_NS, and it must not span more than MAX_PAUSES
 * of them.
 */
static bool waits_for_pause(const GArray *pauses, const struct pp_sample *sample)
{
	enum { MAX_PAUSES = 3, SLACK_NS = 10000000 };
	uint64_t start_ns = pp_sample_start(sample), paused_ns = 0;
	size_t first = pauses_before(pauses, start_ns);

	if (sample->weight <= SLACK_NS)
		return has_pause_in(pauses, start_ns - MIN(start_ns, SLACK_NS),
				    sample->time_ns + SLACK_NS);

	for (size_t i = first; i < pauses->len; i++) {
		const struct pp_gc_pause *pause = &g_array_index(pauses, struct pp_gc_pause, i);

		if (pause->start_ns > sample->time_ns)
			break;
		if (i - first == MAX_PAUSES)
			return false;
		paused_ns += MIN(pause->end_ns, sample->time_ns) - MAX(pause->start_ns, start_ns);
	}
	return paused_ns + SLACK_NS >= sample->weight / 2 && paused_ns > 0;
}

static bool is_held_by_pause(struct state_classifier *classifier, const struct pp_sample *sample,
			     struct stack_facts facts)
{
	if ((facts.position != IN_RUNTIME && facts.position != UNDER_RUNTIME) ||
	    facts.is_own_wait || !pp_state_rules[facts.rule].pause_waits)
		return false;
	const GArray *pauses = pauses_of(
		classifier, pp_profile_thread(classifier->profile, sample->thread)->image);

	if (sample->activity == PP_BLOCKED)
		return facts.is_pause_wait && (sample->flags & PP_SAMPLE_UNTIMED_WAIT) &&
		       waits_for_pause(pauses, sample);
	// After the pause, a thread that was trapped on this stack stays so until it gets a CPU.
	return has_pause_in(pauses, sample->time_ns, sample->time_ns) ||
	       (facts.is_pause_wait && classifier->latest[sample->thread].stack == sample->stack &&
		classifier->latest[sample->thread].state == PP_TRAPPED);
}

static enum pp_state state_of(struct state_classifier *classifier, const struct pp_sample *sample)
{
	struct stack_facts facts = classifier->facts[sample->stack];
	bool is_held = is_held_by_pause(classifier, sample, facts);

	if (pp_sample_is_unplaced(sample))
		return PP_NO_STATE;
	// .NET's flags also cover its background collector, which runs no managed code.
	if (sample->mark != PP_MARK_NONE && facts.position == NEVER_MANAGED &&
	    !facts.is_named_trap && classifier->roles[sample->thread] != PP_THREAD_ORDINARY)
		return PP_EXTERNAL;
	if (is_held || sample->mark == PP_MARK_TRAPPED || facts.is_named_trap)
		return PP_TRAPPED;
	// The runtime's own threads also stop at its traps, and do not count. But a thread takes an
	// interpreter's lock only to run managed code, and a cut stack may have lost its managed
	// frames.
	if (facts.is_trapped && (facts.position != NEVER_MANAGED || sample->stop != PP_STOP_ROOT ||
				 pp_state_rules[facts.rule].is_interpreter))
		return PP_TRAPPED;
	if (sample->mark != PP_MARK_NONE)
		return sample->mark == PP_MARK_MANAGED ? PP_MANAGED : PP_EXTERNAL;
	// Outside a system call, it is a page fault that blocks a thread.
	if (sample->activity == PP_BLOCKED && (sample->flags & PP_SAMPLE_HAS_SYSCALL))
		return PP_EXTERNAL;
	if (facts.position == IN_RUNTIME && (pp_state_rules[facts.rule].is_interpreter ||
					     pp_state_rules[facts.rule].runtime_functions))
		return PP_MANAGED;
	return facts.position == IN_MANAGED ? PP_MANAGED : PP_EXTERNAL;
}

static void advise_wall_mode(struct state_classifier *classifier)
{
	enum { LONG_PAUSE_NS = 100000000, MIN_TOTAL_NS = 50000000, MIN_PERCENT = 5 };
	const GPtrArray *images = classifier->profile->recording->images;
	uint64_t total_ns = 0, longest_ns = 0;
	bool matters = false;

	for (size_t i = 0; i < images->len; i++) {
		const struct pp_image *image = images->pdata[i];
		const GArray *pauses = pauses_of(classifier, image);
		uint64_t paused_ns = 0;

		for (size_t p = 0; p < pauses->len; p++) {
			const struct pp_gc_pause *pause =
				&g_array_index(pauses, struct pp_gc_pause, p);

			paused_ns += pause->end_ns - pause->start_ns;
			longest_ns = MAX(longest_ns, pause->end_ns - pause->start_ns);
		}
		total_ns += paused_ns;
		matters |= paused_ns >= MIN_TOTAL_NS &&
			   paused_ns >= (image->last_ns - image->first_ns) / 100 * MIN_PERCENT;
	}
	if (matters || longest_ns >= LONG_PAUSE_NS)
		pp_profile_advise(classifier->profile,
				  "Garbage collection paused the program for %s, up to %s at a "
				  "time. A stopped thread uses no CPU: record with --mode wall to "
				  "see where threads were held.",
				  pp_format_duration(total_ns).text,
				  pp_format_duration(longest_ns).text);
}

void pp_states_classify(struct pp_profile *profile, char *const *trap_functions)
{
	g_autofree struct function_traits *traits = traits_by_function(profile);
	g_autofree struct stack_facts *facts = g_new0(struct stack_facts, profile->stacks.count);
	g_autofree struct pp_sample *latest = g_new0(struct pp_sample, profile->threads->len + 1);
	g_autoptr(GHashTable) pauses =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	g_autofree uint8_t *roles = g_new(uint8_t, profile->threads->len + 1);
	struct state_classifier classifier = { profile, traits, facts, pauses, latest, roles };
	unsigned all_flags = 0;

	for (size_t i = 0; i < profile->threads->len; i++)
		roles[i] = pp_thread_role(pp_profile_thread(profile, i)->name);
	for (; trap_functions && *trap_functions; trap_functions++)
		mark_named_traps(&classifier, *trap_functions);
	for (size_t i = 0; i < profile->functions->len; i++)
		all_flags |= traits[i].flags;
	// With no frame of a runtime or of a trap anywhere, every stack's facts stay zero.
	if (all_flags & ~(IS_SYSTEM | IS_OURS))
		for (uint32_t stack = 1; stack < profile->stacks.count; stack++)
			facts[stack] = facts_of(&classifier, stack);
	for (size_t i = 0; i < profile->samples->len; i++) {
		struct pp_sample *sample = pp_profile_sample(profile, i);

		sample->state = state_of(&classifier, sample);
		if (sample->state != PP_NO_STATE)
			latest[sample->thread] = *sample;
	}
	if (profile->mode == PP_MODE_CPU)
		advise_wall_mode(&classifier);
}
