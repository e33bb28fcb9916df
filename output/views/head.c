#include "output/views/head.h"

#include "analyze/heap/usage.h"
#include "analyze/input/archive.h"
#include "analyze/model/cpu.h"
#include "output/views/health_notes.h"
#include "output/views/heap_notes.h"

/* The first process that was chosen; or NULL. */
static const struct pp_profile_process *first_process(const struct pp_profile *profile)
{
	for (size_t i = 0; i < profile->processes->len; i++)
		if (pp_profile_process(profile, i)->is_selected)
			return pp_profile_process(profile, i);
	return NULL;
}

static char *format_time(uint64_t time_ns, bool is_iso)
{
	g_autoptr(GDateTime) second = g_date_time_new_from_unix_utc((gint64)(time_ns / 1000000000));
	g_autoptr(GDateTime) utc =
		g_date_time_add(second, (GTimeSpan)(time_ns % 1000000000 / 1000));
	g_autoptr(GDateTime) local = g_date_time_to_local(utc);

	return is_iso ? g_date_time_format(utc, "%FT%T.%fZ")
		      : g_date_time_format(local, "%F %T %Z");
}

static void append_share(GString *text, const char *name, struct pp_amount part,
			 const struct pp_split *split)
{
	g_string_append_printf(text, "%s%s %s", text->len ? ", " : "", name,
			       pp_format_percent(part.weight, split->all.weight).text);
}

static void print_cpu_modes(const struct pp_split *split, const struct pp_terminal *terminal)
{
	const struct pp_amount *modes = split->cpu_mode;
	uint64_t running_ns = split->activity[PP_RUNNING].weight;
	g_autofree char *untold = g_strdup_printf(
		", not known %s", pp_format_percent(modes[PP_IN_EITHER].weight, running_ns).text);

	if (running_ns == 0)
		return;
	if (modes[PP_IN_EITHER].weight == running_ns)
		pp_print_wrapped(terminal, "CPU time  ", "user or kernel: not recorded");
	else
		pp_print_wrapped(terminal, "CPU time  ", "user %s, kernel %s%s",
				 pp_format_percent(modes[PP_IN_USER].weight, running_ns).text,
				 pp_format_percent(modes[PP_IN_KERNEL].weight, running_ns).text,
				 modes[PP_IN_EITHER].weight > 0 ? untold : "");
}

static void print_splits(const struct pp_profile *profile, const struct pp_split *split,
			 const struct pp_terminal *terminal)
{
	g_autoptr(GString) activities = g_string_new(NULL);
	g_autoptr(GString) states = g_string_new(NULL);

	if (profile->mode == PP_MODE_WALL &&
	    split->all.samples > split->activity[PP_ACTIVITY_UNKNOWN].samples) {
		for (unsigned i = 0; i < PP_ACTIVITIES; i++)
			if (i != PP_ACTIVITY_UNKNOWN || split->activity[i].samples > 0)
				append_share(activities, pp_activity_name(i), split->activity[i],
					     split);
		pp_print_wrapped(terminal, "Threads   ", "%s", activities->str);
	}
	print_cpu_modes(split, terminal);
	if (split->managed.samples > 0) {
		append_share(states, "external", split->external, split);
		append_share(states, "managed", split->managed, split);
		if (split->trapped.samples > 0)
			append_share(states, "of which trapped", split->trapped, split);
		pp_print_wrapped(terminal, "Code      ", "%s", states->str);
	}
}

/* Words that follow the rate. A timer fires at most once a kernel tick, whatever was asked for. */
static char *describe_engine(const struct pp_profile *profile, const struct pp_health *health)
{
	const GPtrArray *images = profile->recording->images;
	uint64_t tick_ns = images->len ? ((const struct pp_image *)images->pdata[0])->tick_ns : 0;
	uint64_t most_hz = tick_ns ? 1000000000 / tick_ns : UINT64_MAX;

	if (g_str_equal(health->engine, "runtime"))
		return g_strdup(" by the runtime's own sampler");
	if (g_str_equal(health->engine, "outside"))
		return g_strdup(" from outside");
	if (g_str_equal(health->engine, "timer") && profile->rate_hz > most_hz)
		return g_strdup_printf(" on the timer engine, which gives %s at most",
				       pp_format_count(most_hz).text);
	return g_strdup_printf(" on the %s engine", health->engine);
}

static void print_total(const struct pp_profile *profile, const struct pp_health *health,
			const struct pp_terminal *terminal)
{
	const struct pp_sample_kind *kind = &profile->kind;
	uint64_t weight = health->split.all.weight;
	struct pp_short_text total = pp_format_value(kind->unit, weight);
	g_autofree char *words = pp_profile_words(profile);
	const struct pp_heap_usage *heap = pp_heap_usage_of(profile);
	bool is_held = heap && heap->scope != PP_HEAP_IN_RANGE;
	uint64_t moment_ns =
		heap && heap->scope == PP_HEAP_AT_PEAK ? heap->peak_ns : profile->end_ns;

	pp_print_wrapped(
		terminal, "Sampled   ", "%s %s %s %s, from %s of %s%s",
		weight == 0 && kind->is_time ? "0 ms" : total.text, words, is_held ? "after" : "in",
		pp_format_duration(moment_ns - (is_held ? profile->origin_ns : profile->start_ns))
			.text,
		pp_plural(health->threads, "thread", "threads").text,
		pp_plural(health->processes, "process", "processes").text,
		profile->is_filtered ? ", after filters" : "");
}

static void print_samples(const struct pp_profile *profile, const struct pp_health *health,
			  const struct pp_terminal *terminal)
{
	const struct pp_split *split = &health->split;
	struct pp_short_text all = pp_format_count(split->all.samples);
	struct pp_short_text cut = pp_format_count(split->cut.samples);

	print_total(profile, health, terminal);
	if (profile->measure->is_of_heap) {
		g_autofree char *interval = pp_heap_describe_interval(profile);

		pp_print_wrapped(terminal, "Samples   ", "%s, %s; %s lost, %s cut", all.text,
				 interval,
				 pp_format_count(health->counters[PP_COUNT_LOST_HEAP_SAMPLES]).text,
				 cut.text);
		return;
	}
	if (!profile->kind.is_time) {
		pp_print_wrapped(terminal, "Samples   ", "%s; %s cut", all.text, cut.text);
		return;
	}
	g_autofree char *engine = describe_engine(profile, health);

	pp_print_wrapped(terminal, "Samples   ", "%s at %s Hz%s; %s lost, %s cut", all.text,
			 pp_format_count(profile->rate_hz).text,
			 split->all.samples > 0 ? engine : "",
			 pp_format_count(health->counters[PP_COUNT_LOST_SAMPLES]).text, cut.text);
	print_splits(profile, split, terminal);
}

static struct pp_health_notes *gather_notes(const struct pp_profile *profile,
					    const struct pp_health *health,
					    const struct pp_profile *heap)
{
	struct pp_health_notes *notes = pp_health_notes_create(profile, health);

	if (heap)
		pp_health_notes_merge(notes, heap);
	return notes;
}

static void print_sentences(const struct pp_profile *profile, const struct pp_health *health,
			    const struct pp_profile *heap, const struct pp_terminal *terminal)
{
	g_autoptr(pp_health_notes) notes = gather_notes(profile, health, heap);

	for (size_t i = 0; i < notes->sentences->len; i++)
		pp_print_wrapped(terminal, i < notes->serious ? "Warning   " : "Note      ", "%s",
				 (const char *)notes->sentences->pdata[i]);
}

void pp_print_head(const struct pp_profile *profile, const struct pp_health *health,
		   const struct pp_terminal *terminal)
{
	enum { LABEL_WIDTH = 10, LONGEST_COMMAND = 200 };
	const struct pp_profile_process *process = first_process(profile);

	if (process && *process->command) {
		g_autofree char *clean = pp_text_clean(process->command);
		g_autofree char *command = pp_text_shorten(
			clean, terminal->width ? terminal->width - LABEL_WIDTH : LONGEST_COMMAND);

		fprintf(terminal->out, "Command   %s\n", command);
	}
	print_samples(profile, health, terminal);
	print_sentences(profile, health, NULL, terminal);
}

static void print_heap(const struct pp_profile *heap, const struct pp_terminal *terminal)
{
	const struct pp_heap_usage *usage = pp_heap_usage_of(heap);
	struct pp_heap_amount made = pp_heap_usage_total(usage, PP_HEAP_IN_RANGE);
	g_autofree char *interval = pp_heap_describe_interval(heap);

	pp_print_wrapped(
		terminal, "Heap      ", "%s allocated in %s, %s at the peak, %s not freed; %s, %s",
		pp_format_size(made.bytes).text, pp_plural(made.blocks, "block", "blocks").text,
		pp_format_size(pp_heap_usage_total(usage, PP_HEAP_AT_PEAK).bytes).text,
		pp_format_size(pp_heap_usage_total(usage, PP_HEAP_AT_END).bytes).text,
		pp_plural(made.samples, "sample", "samples").text, interval);
}

void pp_print_info(const struct pp_profile *profile, const struct pp_health *health,
		   const struct pp_profile *heap, const struct pp_terminal *terminal)
{
	const struct pp_profile_process *process = first_process(profile);
	g_autofree char *start = format_time(profile->origin_ns, false);
	uint64_t used_ns = health->cpu_ns + health->unprofiled_cpu_ns + health->unseen_cpu_ns;

	if (process && *process->command)
		pp_print_wrapped(terminal, "Command   ", "%s", process->command);
	if (process && process->images->len > 0) {
		const struct pp_image *image = process->images->pdata[0];

		if (*image->folder)
			pp_print_wrapped(terminal, "Folder    ", "%s", image->folder);
		if (*image->host_name)
			pp_print_wrapped(terminal, "Host      ", "%s", image->host_name);
		/* An archive's files are gone with the folder that they were unpacked in. */
		const char *member = strstr(image->path, "/" PP_ARCHIVE_RECORDINGS);

		pp_print_wrapped(terminal, "File      ", "%s%s", member ? member + 1 : image->path,
				 profile->recording->images->len > 1 ? " and others" : "");
	}
	if (profile->machine != EM_NONE)
		pp_print_wrapped(terminal, "Machine   ", "%s",
				 pp_machine_name(profile->machine).text);
	pp_print_wrapped(terminal, "Started   ", "%s", start);
	pp_print_wrapped(terminal, "Complete  ", "%s", health->is_complete ? "yes" : "no");
	print_samples(profile, health, terminal);
	if (health->cpu_ns > 0)
		pp_print_wrapped(terminal, "CPU       ",
				 "%s by the kernel's count, and %s in the sampler",
				 pp_format_duration(used_ns).text,
				 pp_format_duration(health->sampler_cpu_ns).text);
	if (heap)
		print_heap(heap, terminal);
	print_sentences(profile, health, heap, terminal);
}

static void set_amount(json_t *object, const char *name, enum pp_unit unit, struct pp_amount amount)
{
	pp_json_set_count(object, name, amount.samples);
	pp_json_set_weight(object, name, unit, amount.weight);
}

void pp_json_set_split(json_t *object, const struct pp_sample_kind *kind,
		       const struct pp_split *split)
{
	pp_json_set_count(object, "samples", split->all.samples);
	pp_json_set_weight(object, "weight", kind->unit, split->all.weight);
	set_amount(object, "truncated", kind->unit, split->cut);
	if (kind->is_time) {
		set_amount(object, "managed", kind->unit, split->managed);
		set_amount(object, "external", kind->unit, split->external);
		set_amount(object, "trapped", kind->unit, split->trapped);
	}
	set_amount(object, "stitched", kind->unit, split->stitched);
	set_amount(object, "unstitched", kind->unit, split->unstitched);
	for (unsigned i = 0; kind->is_time && i < PP_ACTIVITIES; i++)
		set_amount(object, pp_activity_name(i), kind->unit, split->activity[i]);
	for (unsigned i = 0; kind->is_time && i < PP_CPU_MODES; i++)
		set_amount(object, pp_cpu_mode_name(i), kind->unit, split->cpu_mode[i]);
}

static void set_counters(json_t *head, const uint64_t *counters)
{
	set_amount(
		head, "lost", PP_UNIT_NANOSECONDS,
		(struct pp_amount){ counters[PP_COUNT_LOST_SAMPLES], counters[PP_COUNT_LOST_NS] });
	pp_json_set_count(head, "lost_records", counters[PP_COUNT_LOST_RECORDS]);
	pp_json_set_count(head, "timer_fallbacks", counters[PP_COUNT_TIMER_FALLBACKS]);
	pp_json_set_count(head, "in_step_threads", counters[PP_COUNT_IN_STEP_THREADS]);
	pp_json_set_us(head, "in_step_cpu_us", counters[PP_COUNT_IN_STEP_NS]);
	pp_json_set_us(head, "stackless_system_us", counters[PP_COUNT_STACKLESS_SYSTEM_NS]);
	pp_json_set_count(head, "unsampled_threads", counters[PP_COUNT_UNSAMPLED_THREADS]);
	set_amount(head, "throttled", PP_UNIT_NANOSECONDS,
		   (struct pp_amount){ counters[PP_COUNT_THROTTLES],
				       counters[PP_COUNT_THROTTLED_NS] });
}

static void append_texts(json_t *array, const GPtrArray *texts, size_t from, size_t to)
{
	for (size_t i = from; i < to; i++)
		json_array_append_new(array, pp_json_text(texts->pdata[i]));
}

json_t *pp_info_json(const struct pp_profile *profile, const struct pp_health *health,
		     const struct pp_profile *heap)
{
	g_autofree char *start = format_time(profile->origin_ns, true);
	g_autoptr(pp_health_notes) notes = gather_notes(profile, health, heap);
	json_t *head = json_object(), *warnings = json_array(), *others = json_array();

	pp_json_set_text(head, "kind", profile->kind.name);
	pp_json_set_text(head, "mode", pp_mode_name(profile->mode));
	pp_json_set_text(head, "engine", health->engine);
	pp_json_set_count(head, "rate_hz", profile->rate_hz);
	if (profile->machine != EM_NONE)
		pp_json_set_text(head, "machine", pp_machine_name(profile->machine).text);
	else
		json_object_set_new(head, "machine", json_null());
	json_object_set_new(head, "complete", json_boolean(health->is_complete));
	json_object_set_new(head, "filtered", json_boolean(profile->is_filtered));
	pp_json_set_text(head, "start", start);
	pp_json_set_us(head, "duration_us", profile->end_ns - profile->start_ns);
	pp_json_set_split(head, &profile->kind, &health->split);
	set_amount(head, "unread", profile->kind.unit, health->unread);
	set_counters(head, health->counters);
	pp_json_set_count(head, "sampled_threads", health->threads);
	pp_json_set_count(head, "unprofiled_processes", health->unprofiled);
	pp_json_set_us(head, "cpu_us", health->cpu_ns);
	pp_json_set_us(head, "unprofiled_cpu_us", health->unprofiled_cpu_ns);
	pp_json_set_us(head, "unseen_cpu_us", health->unseen_cpu_ns);
	pp_json_set_us(head, "sampler_cpu_us", health->sampler_cpu_ns);
	if (heap || profile->measure->is_of_heap)
		json_object_set_new(head, "heap", pp_heap_json(heap ?: profile, health));
	append_texts(warnings, profile->recording->warnings, 0, profile->recording->warnings->len);
	append_texts(warnings, notes->sentences, 0, notes->serious);
	append_texts(others, notes->sentences, notes->serious, notes->sentences->len);
	json_object_set_new(head, "warnings", warnings);
	json_object_set_new(head, "notes", others);
	return head;
}

json_t *pp_head_json(const struct pp_profile *profile, const struct pp_health *health)
{
	return pp_info_json(profile, health, NULL);
}
