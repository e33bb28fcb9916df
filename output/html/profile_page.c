#include "output/html/profile_page.h"

#include "analyze/base/units.h"
#include "analyze/passes/measures.h"
#include "analyze/passes/pipeline.h"
#include "analyze/stats/managed_share.h"
#include "output/html/page_events.h"
#include "output/html/page_heap.h"
#include "output/html/page_tree.h"
#include "output/views/health_notes.h"
#include "output/views/heap_notes.h"

/* What the page shows. Time comes first, since the lanes are of time whatever the measure. */
struct page_contents {
	GArray *profiles;   /* struct pp_profile: shallow copies with the page's own samples */
	GPtrArray *derived; /* those of the originals that were made for the page */
	const struct pp_profile
		*heap;	   /* the original that serves all the heap's measures; or NULL */
	uint32_t *threads; /* the page's number for each thread, or PP_NONE */
};

/* In the order of STATES in samples.js. */
enum lane_state { RUNNING, MANAGED, KERNEL, TRAPPED, RUNNABLE, BLOCKED, UNKNOWN };

static enum lane_state lane_state_of(const struct pp_sample *sample)
{
	if (sample->state == PP_TRAPPED)
		return TRAPPED;
	if (sample->activity == PP_RUNNABLE)
		return RUNNABLE;
	if (sample->activity == PP_BLOCKED)
		return BLOCKED;
	if (pp_sample_cpu_mode(sample) == PP_IN_KERNEL)
		return KERNEL;
	if (sample->state == PP_MANAGED)
		return MANAGED;
	return sample->activity == PP_RUNNING ? RUNNING : UNKNOWN;
}

/* Samples can overlap, which would give a thread more time than a range has. */
static GArray *lay_out(const struct pp_profile *profile)
{
	if (!profile->kind.is_time)
		return g_array_ref(profile->samples);
	GArray *samples = g_array_copy(profile->samples);

	pp_samples_lay_out(samples, profile->threads->len);
	return samples;
}

static const struct pp_profile *shown_at(const struct page_contents *contents, size_t index)
{
	return &g_array_index(contents->profiles, struct pp_profile, index);
}

/* The profile of a measure, or NULL if the page is to do without it. */
static const struct pp_profile *profile_of(struct page_contents *contents,
					   const struct pp_profile *chosen,
					   const struct pp_measure *measure)
{
	if (measure == chosen->measure || (measure->is_of_heap && chosen->measure->is_of_heap))
		return chosen;
	if (measure->is_of_heap && contents->heap)
		return contents->heap;
	g_autoptr(pp_profile) profile = pp_profile_for_measure(chosen, measure);

	if (!profile ||
	    (profile->samples->len == 0 && !profile->kind.is_time && !measure->is_of_heap))
		return NULL;
	g_ptr_array_add(contents->derived, profile);
	return g_steal_pointer(&profile);
}

static void add_measures(struct pp_page *page, struct page_contents *contents,
			 const struct pp_profile *chosen)
{
	json_t *list = json_array();

	for (const struct pp_measure *const *each = pp_measures; *each; each++) {
		const struct pp_measure *measure = *each;
		const struct pp_profile *profile = profile_of(contents, chosen, measure);

		if (!profile)
			continue;
		const struct pp_sample_kind *kind =
			measure->is_of_heap ? &measure->kind : &profile->kind;

		json_array_append_new(list, json_pack("{ss ss sb so}", "name", measure->kind.name,
						      "words", measure->words ?: "", "is_of_heap",
						      measure->is_of_heap, "kind",
						      pp_page_kind_json(kind)));
		if (profile == contents->heap)
			continue;
		struct pp_profile shown = *profile;

		shown.samples =
			measure->is_of_heap ? pp_page_heap_samples(profile) : lay_out(profile);
		g_array_append_val(contents->profiles, shown);
		if (measure->is_of_heap)
			contents->heap = profile;
	}
	pp_page_set(page, "measures", list);
	pp_page_set(page, "measure", json_string(chosen->measure->kind.name));
}

static struct pp_page_column *add_column(struct pp_page *page, const struct pp_profile *profile,
					 const char *stem, const char *suffix)
{
	g_autofree char *name = g_strjoin("_", profile->measure->kind.name, stem, suffix, NULL);

	return pp_page_add_column(page, g_intern_string(name));
}

/*
 * A sample's time is stored as the microseconds since its thread's previous sample. Nanoseconds
 * would be noise, and would compress badly.
 */
static void add_samples(struct pp_page *page, const struct pp_profile *profile,
			const uint32_t *nodes, const uint32_t *numbers)
{
	g_autoptr(GPtrArray) threads = pp_samples_by_thread(profile);
	struct pp_page_column *lengths = add_column(page, profile, "thread_samples", NULL);
	struct pp_page_column *steps = add_column(page, profile, "step", "us");
	struct pp_page_column *weights =
		add_column(page, profile, "weight", pp_unit_words(profile->kind.unit)->suffix);
	struct pp_page_column *stacks = add_column(page, profile, "node", NULL);
	struct pp_page_column *states = add_column(page, profile, "state", NULL);
	struct pp_page_column *cpu_modes = add_column(page, profile, "cpu_mode", NULL);

	for (size_t thread = 0; thread < threads->len; thread++) {
		const GPtrArray *samples = threads->pdata[thread];
		uint64_t last_us = 0;

		if (numbers[thread] != PP_NONE)
			pp_page_put(lengths, samples->len);
		for (size_t i = 0; i < samples->len; i++) {
			const struct pp_sample *sample = samples->pdata[i];
			uint64_t end_us = pp_microseconds(pp_page_time(profile, sample->time_ns));

			pp_page_put(steps, end_us - last_us);
			pp_page_put(weights, sample->weight);
			pp_page_put(stacks, nodes[sample->stack]);
			pp_page_put(states, lane_state_of(sample));
			pp_page_put(cpu_modes, profile->kind.is_time ? pp_sample_cpu_mode(sample)
								     : PP_OFF_CPU);
			last_us = end_us;
		}
	}
}

static void add_processes(struct pp_page *page, const struct pp_profile *profile)
{
	json_t *processes = json_array();

	for (size_t i = 0; i < profile->processes->len; i++) {
		const struct pp_profile_process *process = pp_profile_process(profile, i);

		json_array_append_new(processes,
				      json_pack("{si so so}", "pid", process->pid, "name",
						pp_json_text(process->name), "command",
						pp_json_text(process->command)));
	}
	pp_page_set(page, "processes", processes);
}

/* Those that have a sample in any measure. */
static void add_threads(struct pp_page *page, struct page_contents *contents)
{
	const struct pp_profile *profile = shown_at(contents, 0);
	g_autofree struct pp_split *totals = pp_totals_by_thread(profile);
	g_autofree bool *has_samples = g_new0(bool, profile->threads->len);
	json_t *threads = json_array();

	for (size_t i = 0; i < contents->profiles->len; i++)
		for (size_t j = 0; j < shown_at(contents, i)->samples->len; j++)
			has_samples[pp_profile_sample(shown_at(contents, i), j)->thread] = true;
	contents->threads = g_new(uint32_t, profile->threads->len);
	for (size_t i = 0; i < profile->threads->len; i++) {
		const struct pp_profile_thread *thread = pp_profile_thread(profile, i);
		json_int_t running_ns = totals[i].activity[PP_RUNNING].weight;

		contents->threads[i] = has_samples[i] ? json_array_size(threads) : PP_NONE;
		if (has_samples[i])
			json_array_append_new(threads,
					      json_pack("{si si so sI}", "process", thread->process,
							"tid", thread->tid, "name",
							pp_json_text(thread->name), "running_ns",
							running_ns));
	}
	pp_page_set(page, "threads", threads);
}

static void add_heading(struct pp_page *page, const struct pp_profile *profile,
			const struct pp_profile *heap)
{
	g_autoptr(GDateTime) start =
		g_date_time_new_from_unix_local(profile->origin_ns / 1000000000);
	g_autofree char *date = g_date_time_format(start, "%F %R %Z");
	json_int_t from_ns = pp_page_time(profile, profile->start_ns);
	json_int_t to_ns = pp_page_time(profile, profile->end_ns);

	if (profile->kind.is_time)
		pp_page_add_fact(page, "%s time at %u Hz",
				 profile->mode == PP_MODE_WALL ? "wall" : "CPU", profile->rate_hz);
	else
		pp_page_add_fact(page, "%s", profile->kind.name);
	if (heap) {
		g_autofree char *interval = pp_heap_describe_interval(heap);

		pp_page_add_fact(page, "heap samples: %s", interval);
	}
	pp_page_add_fact(page, "%s%s", pp_format_duration(to_ns - from_ns).text,
			 profile->is_filtered ? ", filtered" : "");
	if (pp_filters_leave_frames_out(&profile->options.filters))
		pp_page_add_fact(page, "frames left out");
	pp_page_add_fact(page, "%s", date);
	pp_page_set(page, "range", json_pack("[II]", from_ns, MAX(to_ns, from_ns + 1000)));
}

static void add_health(struct pp_page *page, const struct pp_profile *profile,
		       const struct page_contents *contents)
{
	g_autoptr(pp_health) health = pp_health_create(profile);
	g_autoptr(pp_health_notes) notes = pp_health_notes_create(profile, health);
	const struct pp_split *split = &health->split;
	g_autofree char *cut_caption = g_strdup_printf("of the %s in cut stacks",
						       pp_unit_words(profile->kind.unit)->quantity);

	pp_page_add_figure(page, "samples", pp_format_count(split->all.samples).text);
	pp_page_add_figure(
		page, "samples lost",
		pp_format_count(
			health->counters[profile->measure->is_of_heap ? PP_COUNT_LOST_HEAP_SAMPLES
								      : PP_COUNT_LOST_SAMPLES])
			.text);
	pp_page_add_figure(page, cut_caption,
			   pp_format_percent(split->cut.weight, split->all.weight).text);
	pp_page_add_figure(page, "processes", pp_format_count(health->processes).text);
	pp_page_add_figure(page, "threads", pp_format_count(health->threads).text);
	pp_page_add_figure(page, "engine", health->engine);
	pp_page_add_figure(page, "recording", health->is_complete ? "complete" : "incomplete");
	for (size_t i = 0; i < contents->derived->len; i++)
		pp_health_notes_merge(notes, contents->derived->pdata[i]);
	for (size_t i = 0; i < notes->serious; i++)
		pp_page_add_warning(page, notes->sentences->pdata[i]);
	for (size_t i = notes->serious; i < notes->sentences->len; i++)
		pp_page_add_note(page, notes->sentences->pdata[i]);
}

static void add_weights(struct pp_page *page, const struct page_contents *contents,
			const struct pp_source_options *quoting)
{
	g_autoptr(GPtrArray) nodes =
		pp_page_add_stacks(page, shown_at(contents, 0), contents->profiles->len, quoting);

	for (size_t i = 0; i < contents->profiles->len; i++) {
		if (shown_at(contents, i)->measure->is_of_heap)
			pp_page_add_heap(page, contents->heap, nodes->pdata[i], contents->threads);
		else
			add_samples(page, shown_at(contents, i), nodes->pdata[i],
				    contents->threads);
	}
}

static void clear_shown(void *profile)
{
	g_array_unref(((struct pp_profile *)profile)->samples);
}

void pp_profile_write_page(const struct pp_profile *profile,
			   const struct pp_source_options *quoting, FILE *out)
{
	g_autoptr(pp_page) page =
		pp_page_create("profile.js", pp_profile_title(profile), &profile->kind);
	g_autoptr(GArray) profiles = g_array_new(false, false, sizeof(struct pp_profile));
	g_autoptr(GPtrArray) derived =
		g_ptr_array_new_with_free_func((GDestroyNotify)pp_profile_destroy);
	struct page_contents contents = { .profiles = profiles, .derived = derived };

	g_array_set_clear_func(profiles, clear_shown);
	add_measures(page, &contents, profile);
	add_heading(page, shown_at(&contents, 0), contents.heap);
	add_health(page, profile, &contents);
	pp_page_set(page, "is_mostly_managed", json_boolean(pp_profile_is_mostly_managed(profile)));
	add_processes(page, profile);
	add_threads(page, &contents);
	add_weights(page, &contents, quoting);
	pp_page_add_events(page, shown_at(&contents, 0));
	pp_page_add_resident(page, profile);
	pp_page_write(page, out);
	g_free(contents.threads);
}
