#include "analyze/passes/filter.h"

#include <string.h>

#include "analyze/base/moment.h"
#include "analyze/base/units.h"
#include "analyze/passes/regexes.h"
#include "analyze/passes/reshape.h"

struct pp_filter {
	const struct pp_filters *given;
	GHashTable *pids;
	GPtrArray *commands, *focus, *ignore; /* GRegex */
	unsigned states, activities;	      /* a bit for each that is wanted; 0 for all */
	unsigned cpu_modes; /* likewise; they are parts of an activity, and so add to those */
	bool by_process, by_thread;
};

#define REFUSE(error, ...)                                                                         \
	(g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, __VA_ARGS__), false)

typedef bool word_parser(struct pp_filter *filter, const char *word, GError **error);

/* Each value is a list of words, with commas or spaces between them. */
static bool parse_words(struct pp_filter *filter, char *const *values, word_parser *parse,
			GError **error)
{
	for (; values && *values; values++) {
		g_auto(GStrv) words = g_strsplit_set(*values, ", \t\r\n", -1);
		size_t count = 0;

		for (char **word = words; *word; word++) {
			if (**word && !parse(filter, *word, error))
				return false;
			count += **word != '\0';
		}
		if (count == 0)
			return parse(filter, *values, error);
	}
	return true;
}

static bool parse_pid(struct pp_filter *filter, const char *word, GError **error)
{
	guint64 pid;

	if (!g_ascii_string_to_unsigned(word, 10, 0, UINT32_MAX, &pid, NULL))
		return REFUSE(error, "--pid: '%s' is not a process id; --command takes names",
			      word);
	g_hash_table_add(filter->pids, GUINT_TO_POINTER(pid));
	return true;
}

static bool parse_state(struct pp_filter *filter, const char *word, GError **error)
{
	for (unsigned state = 0; state < PP_STATES; state++)
		if (g_ascii_strcasecmp(word, pp_state_name(state)) == 0) {
			filter->states |= 1U << state;
			if (state == PP_MANAGED) // which includes trapped
				filter->states |= 1U << PP_TRAPPED;
			return true;
		}
	for (unsigned activity = 0; activity < PP_ACTIVITIES; activity++)
		if (g_ascii_strcasecmp(word, pp_activity_name(activity)) == 0) {
			filter->activities |= 1U << activity;
			return true;
		}
	for (unsigned mode = 0; mode < PP_IN_EITHER; mode++)
		if (g_ascii_strcasecmp(word, pp_cpu_mode_name(mode)) == 0) {
			filter->cpu_modes |= 1U << mode;
			return true;
		}
	return REFUSE(error,
		      "--state: '%s' is not managed, external, trapped, running, runnable, "
		      "blocked, user or kernel",
		      word);
}

static bool parse_group(struct pp_filter *filter, const char *word, GError **error)
{
	if (g_ascii_strcasecmp(word, "process") == 0)
		filter->by_process = true;
	else if (g_ascii_strcasecmp(word, "thread") == 0)
		filter->by_thread = true;
	else
		return REFUSE(error, "--group-by: '%s' is neither process nor thread", word);
	return true;
}

static bool are_patterns(const char *option, char *const *values, GError **error)
{
	g_autoptr(GPtrArray) regexes = pp_regexes_parse(option, values, error);

	// As a shell variable that is not set leaves it.
	if (values && g_strv_contains((const char *const *)values, ""))
		return regexes && REFUSE(error, "%s: the pattern is empty", option);
	return regexes != NULL;
}

static bool parse_moment(const char *option, const char *text, uint64_t start_ns, uint64_t end_ns,
			 uint64_t *time_ns, GError **error)
{
	return !text || pp_moment_parse(text, start_ns, end_ns, time_ns) ||
	       REFUSE(error,
		      "%s: '%s' is not a time such as 2.5s (from the start), -10s (from the end) "
		      "or 14:03:20",
		      option, text);
}

struct pp_filter *pp_filter_create(const struct pp_filters *filters, GError **error)
{
	g_autoptr(pp_filter) filter = g_new(struct pp_filter, 1);
	uint64_t unused_ns;

	*filter = (struct pp_filter){
		.given = filters,
		.pids = g_hash_table_new(NULL, NULL),
	};
	if (parse_words(filter, filters->pids, parse_pid, error) &&
	    parse_words(filter, filters->states, parse_state, error) &&
	    parse_words(filter, (char *[]){ filters->group_by, NULL }, parse_group, error) &&
	    (filter->commands = pp_regexes_parse("--command", filters->commands, error)) &&
	    (filter->focus = pp_regexes_parse("--focus", filters->focus, error)) &&
	    (filter->ignore = pp_regexes_parse("--ignore", filters->ignore, error)) &&
	    are_patterns("--only-module", filters->only_modules, error) &&
	    are_patterns("--hide", filters->hide, error) &&
	    parse_moment("--from", filters->from, 0, 0, &unused_ns, error) &&
	    parse_moment("--to", filters->to, 0, 0, &unused_ns, error))
		return g_steal_pointer(&filter);
	return NULL;
}

void pp_filter_destroy(struct pp_filter *filter)
{
	g_hash_table_unref(filter->pids);
	g_clear_pointer(&filter->commands, g_ptr_array_unref);
	g_clear_pointer(&filter->focus, g_ptr_array_unref);
	g_clear_pointer(&filter->ignore, g_ptr_array_unref);
	g_free(filter);
}

static bool matches(const GPtrArray *regexes, const char *text)
{
	return pp_regexes_test(regexes, text, NULL);
}

/* A process is known by its last command. What it ran before an exec can be chosen on its own. */
static bool wants_image(const struct pp_filter *filter, const struct pp_profile_process *process,
			const struct pp_image *image)
{
	if (g_hash_table_size(filter->pids) > 0 &&
	    !g_hash_table_contains(filter->pids, GUINT_TO_POINTER(process->pid)))
		return false;
	if (filter->commands->len == 0 || matches(filter->commands, process->command) ||
	    (*process->title && matches(filter->commands, process->title)))
		return true;
	g_autofree char *command =
		image && !image->is_fork ? pp_arguments_join_masked(image->arguments) : NULL;

	return command && matches(filter->commands, command);
}

static bool is_named(const char *wanted, const char *name)
{
	enum { LONGEST_NAME = 15 }; /* the kernel cuts a thread's name to this */

	return g_str_equal(wanted, name) || g_pattern_match_simple(wanted, name) ||
	       (strlen(name) == LONGEST_NAME && g_str_has_prefix(wanted, name));
}

static bool wants_thread(char *const *wanted, const struct pp_raw_thread *thread)
{
	for (char *const *each = wanted; each && *each; each++) {
		g_autofree char *word = g_strstrip(g_strdup(*each));
		guint64 tid;

		if (g_ascii_string_to_unsigned(word, 10, 0, UINT32_MAX, &tid, NULL) &&
		    tid == thread->tid)
			return true;
		if (is_named(*each, thread->name) || (*word && is_named(word, thread->name)))
			return true;
		for (const GSList *name = thread->earlier_names; name; name = name->next)
			if (is_named(word, name->data))
				return true;
	}
	return !wanted;
}

static void select_threads(const struct pp_filter *filter, struct pp_profile *profile)
{
	bool has_process = false, has_thread = false;

	for (size_t i = 0; i < profile->processes->len; i++) {
		struct pp_profile_process *process = pp_profile_process(profile, i);

		process->is_selected = wants_image(filter, process, NULL);
		has_process |= process->is_selected;
	}
	for (size_t i = 0; i < profile->threads->len;) {
		const struct pp_image *image = pp_profile_thread(profile, i)->image;
		struct pp_profile_process *process =
			pp_profile_process(profile, pp_profile_thread(profile, i)->process);
		bool is_wanted = wants_image(filter, process, image);

		process->is_selected |= is_wanted;
		has_process |= is_wanted;
		for (size_t j = 0; j < image->threads->len; j++, i++) {
			pp_profile_thread(profile, i)->is_selected =
				is_wanted && wants_thread(filter->given->threads,
							  &g_array_index(image->threads,
									 struct pp_raw_thread, j));
			has_thread |= pp_profile_thread(profile, i)->is_selected;
		}
	}
	if (!has_process && (filter->given->pids || filter->given->commands))
		pp_recording_warn(profile->recording,
				  "no process matches; `preprof report --processes` lists them");
	else if (!has_thread && filter->given->threads)
		pp_recording_warn(profile->recording,
				  "no thread matches; `preprof report --threads` lists them");
}

bool pp_filter_select(const struct pp_filter *filter, struct pp_profile *profile, GError **error)
{
	const struct pp_filters *given = filter->given;
	uint64_t start_ns = profile->origin_ns, end_ns = profile->end_ns;
	uint64_t from_ns = start_ns, to_ns = end_ns;

	if (!parse_moment("--from", given->from, start_ns, end_ns, &from_ns, error) ||
	    !parse_moment("--to", given->to, start_ns, end_ns, &to_ns, error))
		return false;
	if (given->states && !profile->kind.is_time)
		return REFUSE(error, "--state applies to time, and not to '%s'",
			      profile->kind.name);
	if (given->from && given->to && from_ns > to_ns)
		return REFUSE(error, "--from %s is later than --to %s", given->from, given->to);
	if (from_ns > end_ns || to_ns < start_ns)
		pp_recording_warn(profile->recording,
				  "that time is outside the recording, which lasts %s",
				  pp_format_duration(end_ns - start_ns).text);
	profile->from_ns = given->from ? from_ns : 0;
	profile->to_ns = given->to ? to_ns : PP_FOREVER;
	profile->start_ns = CLAMP(from_ns, start_ns, end_ns);
	profile->end_ns = CLAMP(to_ns, profile->start_ns, end_ns);
	profile->is_filtered = given->pids || given->commands || given->threads || given->states ||
			       given->focus || given->ignore || given->from || given->to;
	select_threads(filter, profile);
	return true;
}

bool pp_filter_keeps_name(const struct pp_filter *filter, const char *name)
{
	return (filter->focus->len == 0 || matches(filter->focus, name)) &&
	       !matches(filter->ignore, name);
}

enum { FOCUSED = 1, IGNORED = 2 };

static uint8_t match_name(const GPtrArray *focus, const GPtrArray *ignore, const char *name)
{
	return (focus->len == 0 || matches(focus, name) ? FOCUSED : 0) |
	       (matches(ignore, name) ? IGNORED : 0);
}

/* For each stack, which kinds of pattern any of its functions matches. NULL without patterns. */
static uint8_t *match_stacks(const struct pp_filter *filter, const struct pp_profile *profile)
{
	if (filter->focus->len == 0 && filter->ignore->len == 0)
		return NULL;
	g_autoptr(GPtrArray) focus = pp_regexes_for_functions(filter->focus, profile);
	g_autoptr(GPtrArray) ignore = pp_regexes_for_functions(filter->ignore, profile);
	g_autofree uint8_t *by_function = g_new(uint8_t, profile->functions->len);
	uint8_t *by_stack = g_new0(uint8_t, profile->stacks.count);

	for (size_t i = 0; i < profile->functions->len; i++) {
		const struct pp_function *function = pp_profile_function(profile, i);

		by_function[i] = match_name(focus, ignore, function->name);
		if (function->plain_name != function->name)
			by_function[i] |= match_name(focus, ignore, function->plain_name);
	}
	for (uint32_t stack = 1; stack < profile->stacks.count; stack++)
		by_stack[stack] = by_stack[pp_stacks_parent(&profile->stacks, stack)] |
				  by_function[pp_profile_leaf(profile, stack)->function];
	return by_stack;
}

/* Whether the sample is in the range. One that stands for an interval is shortened to it. */
static bool clip(const struct pp_sample_kind *kind, struct pp_sample *sample, uint64_t from_ns,
		 uint64_t to_ns)
{
	if (!kind->is_interval)
		return sample->time_ns >= from_ns && sample->time_ns < to_ns;
	uint64_t start_ns = MAX(pp_sample_start(sample), from_ns);
	uint64_t end_ns = MIN(sample->time_ns, to_ns);

	sample->time_ns = end_ns;
	sample->weight = end_ns - start_ns;
	return end_ns > start_ns;
}

static bool wants_sample(const struct pp_filter *filter, const uint8_t *matched,
			 const struct pp_sample *sample)
{
	return (!filter->states || (filter->states & 1U << sample->state)) &&
	       (!(filter->activities | filter->cpu_modes) ||
		(filter->activities & 1U << sample->activity) ||
		(filter->cpu_modes & 1U << pp_sample_cpu_mode(sample))) &&
	       (!matched || matched[sample->stack] == FOCUSED);
}

bool *pp_filter_test_samples(const struct pp_filter *filter, const struct pp_profile *profile)
{
	g_autofree uint8_t *matched = match_stacks(filter, profile);
	bool *is_wanted = g_new(bool, profile->samples->len);

	for (size_t i = 0; i < profile->samples->len; i++)
		is_wanted[i] = wants_sample(filter, matched, pp_profile_sample(profile, i));
	return is_wanted;
}

static void warn_of_untold_time(const struct pp_filter *filter, struct pp_profile *profile)
{
	uint64_t running_ns = 0, untold_ns = 0;

	if (!filter->cpu_modes || (filter->activities & 1U << PP_RUNNING))
		return;
	for (size_t i = 0; i < profile->samples->len; i++) {
		const struct pp_sample *sample = pp_profile_sample(profile, i);

		running_ns += sample->activity == PP_RUNNING ? sample->weight : 0;
		untold_ns += pp_sample_cpu_mode(sample) == PP_IN_EITHER ? sample->weight : 0;
	}
	if (untold_ns > 0)
		pp_recording_warn(profile->recording,
				  "--state leaves out %s of the CPU time, of which the recording "
				  "does not say whether it was user or kernel time",
				  pp_format_percent(untold_ns, running_ns).text);
}

static void drop_samples(const struct pp_filter *filter, struct pp_profile *profile)
{
	g_autofree uint8_t *matched = match_stacks(filter, profile);
	bool has_range =
		(filter->given->from || filter->given->to) && !profile->measure->is_of_heap;
	size_t count = 0;

	warn_of_untold_time(filter, profile);
	if (has_range && profile->kind.is_time)
		pp_samples_lay_out(profile->samples, profile->threads->len);
	for (size_t i = 0; i < profile->samples->len; i++) {
		struct pp_sample sample = *pp_profile_sample(profile, i);

		if (!wants_sample(filter, matched, &sample))
			continue;
		if (!has_range || clip(&profile->kind, &sample, profile->from_ns, profile->to_ns))
			*pp_profile_sample(profile, count++) = sample;
	}
	if (count == 0 && profile->samples->len > 0)
		pp_recording_warn(
			profile->recording, "the filters leave none of %s%s",
			profile->measure->is_of_heap
				? "the heap's samples"
				: pp_plural(profile->samples->len, "sample", "samples").text,
			profile->mode == PP_MODE_CPU && filter->activities && !filter->cpu_modes &&
					!(filter->activities & 1U << PP_RUNNING)
				? "; waits are recorded only with --mode wall"
				: "");
	g_array_set_size(profile->samples, count);
}

void pp_filter_apply(const struct pp_filter *filter, struct pp_profile *profile)
{
	if (profile->is_filtered)
		drop_samples(filter, profile);
	pp_group_stacks(profile, filter->by_process, filter->by_thread);
}
