#include "output/views/health_notes.h"

#include <string.h>

#include "analyze/base/units.h"
#include "analyze/locks/deadlocks.h"
#include "output/views/heap_notes.h"
#include "output/views/left_out_note.h"
#include "output/views/process_notes.h"

/* Longer lists end with a count, and name the view that has them whole. */
enum { MAX_LISTED = 3, MAX_NOTES = 8, MAX_FILES = 4 };

#define SAY(notes, ...) g_ptr_array_add((notes)->sentences, g_strdup_printf(__VA_ARGS__))

static void describe_damage(struct pp_health_notes *notes, const struct pp_health *health)
{
	if (health->damaged.samples)
		SAY(notes, "That cost about %s, worth %s of CPU time.",
		    pp_plural(health->damaged.samples, "sample", "samples").text,
		    pp_format_duration(health->damaged.weight).text);
}

static void describe_losses(struct pp_health_notes *notes, const struct pp_health *health,
			    const struct pp_profile *profile)
{
	const uint64_t *counters = health->counters;
	struct pp_short_text records =
		pp_plural(counters[PP_COUNT_LOST_RECORDS], "record other than a sample was",
			  "records other than samples were");
	uint64_t dropped = counters[PP_COUNT_LOST_SAMPLES] - health->unwritten.samples -
			   health->damaged.samples;
	uint64_t dropped_ns =
		counters[PP_COUNT_LOST_NS] - health->unwritten.weight - health->damaged.weight;

	if (dropped && !profile->measure->is_of_heap)
		SAY(notes,
		    "%s lost, worth %s: they came faster than they could be written. A lower rate "
		    "(-F) helps.",
		    pp_plural(dropped, "sample was", "samples were").text,
		    pp_format_duration(dropped_ns).text);
	if (counters[PP_COUNT_LOST_RECORDS])
		SAY(notes, "%s lost, so names, threads or events may be missing.", records.text);
	if (counters[PP_COUNT_UNSAMPLED_THREADS] && !profile->measure->is_of_heap)
		SAY(notes,
		    "%s could not be sampled, for a time or at all: the signal was blocked, or no "
		    "timer was to be had.",
		    pp_plural(counters[PP_COUNT_UNSAMPLED_THREADS], "thread", "threads").text);
	pp_describe_lost_processes(notes->sentences, profile);
}

static char *note_text(const struct pp_record *note)
{
	struct pp_bytes bytes = note->note.text;
	g_autofree char *text = g_strndup(bytes.size ? bytes.data : "", bytes.size);
	int number = (int)MIN(note->note.error, INT_MAX);

	if (g_str_has_suffix(text, "."))
		text[strlen(text) - 1] = '\0';
	/*
	 * The library's notes start in lower case, since it also prints them after "preprof: ".
	 * They are capitalized here, unless they start with a program's name.
	 */
	if (!g_regex_match_simple("^(pre)?(perf|prof)\\b|^node\\b", text, G_REGEX_RAW, 0))
		text[0] = g_ascii_toupper(text[0]);
	if (number == 0)
		return g_strconcat(text, ".", NULL);
	return g_strdup_printf("%s (%s).", text, g_strerror(number));
}

/* A note that many processes have is given once. That of a recording which stopped is serious. */
static void describe_notes(struct pp_health_notes *notes, const struct pp_profile *profile,
			   bool of_stopped)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct pp_record record;

	for (size_t i = 0; i < profile->processes->len; i++) {
		const struct pp_profile_process *process = pp_profile_process(profile, i);

		for (size_t j = 0; process->is_selected && j < process->images->len; j++) {
			const struct pp_image *image = process->images->pdata[j];
			/* Where the library stepped out, the outside sampler may have gone on. */
			bool goes_on = j + 1 < process->images->len &&
				       pp_image_is_outside(process->images->pdata[j + 1]);

			if ((image->ending == PP_ENDING_STOPPED && !goes_on) != of_stopped)
				continue;
			if (of_stopped && g_hash_table_add(seen, g_strdup("")))
				SAY(notes,
				    "The recording of %s (%u) stopped before the program did.",
				    process->name, process->pid);
			for (size_t at = 0; pp_image_next_event(image, &at, &record);) {
				if (record.type != PP_RECORD_NOTE)
					continue;
				g_autofree char *text = note_text(&record);

				if (g_hash_table_add(seen, g_strdup(text)) &&
				    g_hash_table_size(seen) <= MAX_NOTES)
					g_ptr_array_add(notes->sentences, g_steal_pointer(&text));
			}
		}
	}
	if (g_hash_table_size(seen) > MAX_NOTES)
		SAY(notes, "There are %s; --pid shows those of one process.",
		    pp_plural(g_hash_table_size(seen) - MAX_NOTES, "more note", "more notes").text);
}

/* "12.3% of the time", or of whatever the profile measures. */
static struct pp_short_text share_of(const struct pp_profile *profile,
				     const struct pp_health *health, struct pp_amount part)
{
	struct pp_short_text share = pp_format_percent(part.weight, health->split.all.weight);

	g_strlcat(share.text, " of the ", sizeof(share.text));
	g_strlcat(share.text, pp_unit_words(profile->kind.unit)->quantity, sizeof(share.text));
	return share;
}

/* "12.3% of the time is spent" */
static struct pp_short_text spent_share(const struct pp_profile *profile,
					const struct pp_health *health, struct pp_amount part)
{
	struct pp_short_text words = share_of(profile, health, part);

	g_strlcat(words.text, profile->measure->is_of_heap ? " is allocated" : " is spent",
		  sizeof(words.text));
	return words;
}

static void describe_cuts(struct pp_health_notes *notes, const struct pp_health *health,
			  const struct pp_profile *profile)
{
	static const char *const reasons[] = {
		[PP_STOP_FULL] = "too deep",
		[PP_STOP_OFF_STACK] = "led out of the stack",
		[PP_STOP_NO_ADVANCE] = "led in a circle",
		[PP_STOP_NO_RULE] = "in code with no unwind table or frame pointer",
		[PP_STOP_BAD_RULE] = "with an unwind table that could not be followed",
		[PP_STOP_UNSEEN] = "never seen, shown as [not sampled]",
	};
	g_autoptr(GString) list = g_string_new(NULL);

	for (size_t stop = PP_STOP_FULL; stop < G_N_ELEMENTS(reasons); stop++)
		if (health->stops[stop].samples > 0)
			g_string_append_printf(list, "%s%s %s", list->len ? "; " : "",
					       pp_format_count(health->stops[stop].samples).text,
					       reasons[stop]);
	if (list->len > 0)
		SAY(notes, "%s cut (%s), under [truncated]: %s.",
		    pp_plural(health->split.cut.samples, "stack is", "stacks are").text,
		    share_of(profile, health, health->split.cut).text, list->str);
	if (health->unplaced.weight > health->split.all.weight / 20)
		SAY(notes,
		    "%s is shown as [waiting for a CPU]: threads were ready to run, and the kernel "
		    "does not tell where they stood.",
		    share_of(profile, health, health->unplaced).text);
	if (health->unread.samples > 0)
		SAY(notes,
		    "%s frames of an interpreter that could not be read (%s), shown as [unread "
		    "...].",
		    pp_plural(health->unread.samples, "stack has", "stacks have").text,
		    share_of(profile, health, health->unread).text);
}

static void describe_tasks(struct pp_health_notes *notes, const struct pp_health *health,
			   const struct pp_profile *profile)
{
	const struct pp_split *split = &health->split;

	if (split->stitched.samples > 0)
		SAY(notes,
		    "%s is shown under the tasks that await it; --physical shows the threads' own "
		    "stacks.",
		    share_of(profile, health, split->stitched).text);
	if (split->unstitched.samples > 0)
		SAY(notes,
		    "%s (%s) ran in tasks with no known caller, and so kept the thread's own "
		    "stack.",
		    pp_plural(split->unstitched.samples, "sample", "samples").text,
		    share_of(profile, health, split->unstitched).text);
}

/* CPU time that the kernel counted and that no sample, loss or unprofiled child accounts for. */
static void describe_gap(struct pp_health_notes *notes, const struct pp_health *health)
{
	enum { MIN_GAP_NS = 50000000 };
	uint64_t known_ns = health->sampled_cpu_ns + health->counters[PP_COUNT_LOST_NS];
	uint64_t used_ns = health->cpu_ns + health->unseen_cpu_ns;

	if (used_ns <= known_ns + MAX(MIN_GAP_NS, used_ns / 10))
		return;
	g_autofree char *cause = g_strdup_printf(
		": %s went into %s", pp_format_duration(health->unseen_cpu_ns).text,
		health->has_outside ? "processes before preprof had found them, or as they ended"
				    : "loading and ending processes, where preprof cannot sample");

	SAY(notes, "The samples stand for only %s of the %s of CPU time that was used%s.",
	    pp_format_duration(health->sampled_cpu_ns).text, pp_format_duration(used_ns).text,
	    health->unseen_cpu_ns > (used_ns - known_ns) / 4 ? cause : "");
}

static void describe_no_samples(struct pp_health_notes *notes, const struct pp_health *health,
				const struct pp_profile *profile)
{
	/* `preprof record` has only the raw samples. */
	if (health->split.all.samples > 0 || health->sampled_cpu_ns > 0 || profile->is_filtered)
		return;
	if (g_str_equal(health->engine, "runtime"))
		SAY(notes,
		    "This trace has no samples; `preprof gc` and `preprof jit` read its events.");
	else if (profile->mode == PP_MODE_CPU && notes->serious == 0 &&
		 health->unfinished + health->unprofiled == 0)
		SAY(notes, "The program used too little CPU time for a sample. If it was waiting, "
			   "--mode wall shows where.");
}

/* `auto` leaves the timer once it has seen this, so a little of it is to be expected. */
static void describe_in_step(struct pp_health_notes *notes, const struct pp_health *health)
{
	enum { MIN_NS = 200000000 };
	uint64_t in_step_ns = health->counters[PP_COUNT_IN_STEP_NS];

	if (in_step_ns < MAX(MIN_NS, health->cpu_ns / 20))
		return;
	SAY(notes,
	    "%s in step with the kernel's tick, at which the timer samples, so shares within %s of "
	    "CPU time may be far off. %s",
	    pp_plural(health->counters[PP_COUNT_IN_STEP_THREADS], "thread ran", "threads ran").text,
	    pp_format_duration(in_step_ns).text,
	    health->counters[PP_COUNT_TIMER_FALLBACKS] ? "Record where perf events are allowed."
						       : "Record with --engine perf.");
}

static void describe_stackless_system_time(struct pp_health_notes *notes,
					   const struct pp_health *health)
{
	uint64_t system_ns = health->counters[PP_COUNT_STACKLESS_SYSTEM_NS];

	if (system_ns > health->cpu_ns / 100)
		SAY(notes,
		    "%s of system time is shown as [not sampled], since on this kernel a sample "
		    "there could interrupt the call. Linux 5.9 gives it a stack, or 5.16 on arm64.",
		    pp_format_duration(system_ns).text);
}

static void describe_sampling(struct pp_health_notes *notes, const struct pp_health *health,
			      const struct pp_profile *profile)
{
	const uint64_t *counters = health->counters;
	const GPtrArray *images = profile->recording->images;
	uint64_t fallbacks = counters[PP_COUNT_TIMER_FALLBACKS];
	unsigned modes = 0;
	bool was_paused = false;

	for (size_t i = 0; i < images->len; i++) {
		modes |= ((const struct pp_image *)images->pdata[i])->modes;
		was_paused |= ((const struct pp_image *)images->pdata[i])->was_paused;
	}
	if (modes == (1U << PP_MODE_CPU | 1U << PP_MODE_WALL))
		SAY(notes, "This mixes CPU mode with wall mode, so part of it has no waits. "
			   "--state running compares like with like.");
	if (was_paused) {
		SAY(notes, "Sampling was paused for %s of the time.%s", modes ? "part" : "all",
		    modes ? "" : " Each capture by `preprof collect` has a file of its own.");
	} else {
		describe_gap(notes, health);
		describe_no_samples(notes, health, profile);
	}
	if (fallbacks)
		SAY(notes,
		    "%s refused a perf event and fell back to the timer, which fires at most once "
		    "a kernel tick. There are fewer samples, and work that keeps step with the "
		    "tick "
		    "gets a wrong share.",
		    pp_plural(fallbacks, "thread was", "threads were").text);
	describe_in_step(notes, health);
	describe_stackless_system_time(notes, health);
	if (counters[PP_COUNT_THROTTLES] || counters[PP_COUNT_THROTTLED_NS])
		SAY(notes, "The cgroup's CPU limit throttled the program %s, for %s in all.",
		    pp_plural(counters[PP_COUNT_THROTTLES], "time", "times").text,
		    pp_format_duration(counters[PP_COUNT_THROTTLED_NS]).text);
}

static const struct pp_unnamed *unnamed_at(const struct pp_health *health, size_t index)
{
	return &g_array_index(health->unnamed, struct pp_unnamed, index);
}

static struct pp_short_text unnamed_share(const struct pp_health *health, size_t index)
{
	return pp_format_percent(unnamed_at(health, index)->self.weight, health->split.all.weight);
}

/* Name the modules after `first` that have the same problem and advice, and mark them reported. */
static void append_alike(GString *sentence, const struct pp_health *health,
			 const struct pp_profile *profile, size_t first, bool *is_reported)
{
	struct pp_symbols_status status =
		pp_profile_module(profile, unnamed_at(health, first)->module)->symbols;
	size_t count = 0;

	for (size_t i = first + 1; i < health->unnamed->len; i++) {
		if (unnamed_at(health, i)->module == PP_NONE)
			continue;
		const struct pp_profile_module *module =
			pp_profile_module(profile, unnamed_at(health, i)->module);

		if (g_strcmp0(module->symbols.problem, status.problem) != 0 ||
		    g_strcmp0(module->symbols.advice, status.advice) != 0)
			continue;
		is_reported[i] = true;
		if (++count <= MAX_LISTED)
			g_string_append_printf(sentence, "%s%s (%s)",
					       count > 1 ? ", " : ". Likewise ", module->name,
					       unnamed_share(health, i).text);
	}
	if (count > MAX_LISTED)
		g_string_append_printf(sentence, " and %zu more, which --modules lists",
				       count - MAX_LISTED);
}

static void describe_module(struct pp_health_notes *notes, const struct pp_health *health,
			    const struct pp_profile *profile, size_t index, bool *is_reported)
{
	const struct pp_profile_module *module =
		pp_profile_module(profile, unnamed_at(health, index)->module);
	g_autoptr(GString) sentence = g_string_new(module->path);

	struct pp_amount self = unnamed_at(health, index)->self;

	g_string_append_printf(sentence, " %s, so ",
			       module->symbols.problem ?: "has code with no symbol");
	if (self.samples > 0)
		g_string_append_printf(sentence, "%s in unnamed frames",
				       spent_share(profile, health, self).text);
	else
		g_string_append_printf(sentence, "some callers are unnamed frames%s",
				       profile->measure->is_of_heap ? "" : ", with no self time");
	if (module->symbols.advice)
		g_string_append_printf(sentence, ": %s", module->symbols.advice);
	append_alike(sentence, health, profile, index, is_reported);
	SAY(notes, "%s.", sentence->str);
}

static struct pp_short_text where_unnamed(const struct pp_health *health,
					  const struct pp_profile *profile, size_t index)
{
	struct pp_amount self = unnamed_at(health, index)->self;

	return self.samples > 0 ? spent_share(profile, health, self)
				: (struct pp_short_text){ "Some callers are" };
}

static void describe_symbols(struct pp_health_notes *notes, const struct pp_health *health,
			     const struct pp_profile *profile)
{
	g_autofree bool *is_reported = g_new0(bool, health->unnamed->len);
	size_t files = 0;

	for (size_t i = 0; i < health->unnamed->len; i++) {
		if (unnamed_at(health, i)->module == PP_NONE)
			SAY(notes,
			    "%s in code of no known file, shown as [unknown]: JIT code that "
			    "nothing "
			    "described, as in a capture with no rundown, or a library that was "
			    "gone "
			    "too soon.",
			    where_unnamed(health, profile, i).text);
		else if (!is_reported[i] && ++files <= MAX_FILES)
			describe_module(notes, health, profile, i, is_reported);
	}
	if (files > MAX_FILES)
		SAY(notes, "%s symbols; `preprof report --modules` has the list.",
		    pp_plural(files - MAX_FILES, "more file lacks", "more files lack").text);
}

void pp_describe_recorded_notes(GPtrArray *sentences, const struct pp_profile *profile)
{
	describe_notes(&(struct pp_health_notes){ .sentences = sentences }, profile, false);
	for (size_t i = 0; i < profile->advice->len; i++)
		g_ptr_array_add(sentences, g_strdup(profile->advice->pdata[i]));
}

static void describe_deadlocks(struct pp_health_notes *notes, const struct pp_profile *profile)
{
	const GArray *deadlocks = profile->locks->deadlocks;
	size_t count = 0;

	for (size_t i = 0; i < deadlocks->len; i++) {
		const struct pp_deadlock *deadlock =
			&g_array_index(deadlocks, struct pp_deadlock, i);

		if (pp_deadlock_is_selected(profile, deadlock) && ++count <= MAX_LISTED)
			g_ptr_array_add(notes->sentences, pp_deadlock_describe(profile, deadlock));
	}
	if (count > MAX_LISTED)
		SAY(notes, "There are %zu deadlocks in all; `preprof locks` lists them.", count);
}

struct pp_health_notes *pp_health_notes_create(const struct pp_profile *profile,
					       const struct pp_health *health)
{
	struct pp_health_notes *notes = g_new0(struct pp_health_notes, 1);

	notes->sentences = g_ptr_array_new_with_free_func(g_free);
	if (profile->recording->is_damaged)
		SAY(notes,
		    "Part of the recording is missing: a file is damaged, or writing it failed.");
	if (profile->measure->is_of_heap)
		pp_describe_heap_losses(notes->sentences, profile, health);
	else
		describe_damage(notes, health);
	describe_notes(notes, profile, true);
	describe_losses(notes, health, profile);
	describe_deadlocks(notes, profile);
	notes->serious = notes->sentences->len;
	if (pp_filters_leave_frames_out(&profile->options.filters))
		g_ptr_array_add(notes->sentences, pp_describe_left_out(profile, true));
	pp_describe_shutdowns(notes->sentences, profile);
	pp_describe_heap(notes->sentences, profile);
	describe_cuts(notes, health, profile);
	describe_tasks(notes, health, profile);
	if (profile->kind.is_time)
		describe_sampling(notes, health, profile);
	if (!g_str_equal(health->engine, "outside"))
		pp_describe_outside(notes->sentences, profile);
	pp_describe_recorded_notes(notes->sentences, profile);
	describe_symbols(notes, health, profile);
	return notes;
}

void pp_health_notes_merge(struct pp_health_notes *notes, const struct pp_profile *other)
{
	g_autoptr(pp_health) health = pp_health_create(other);
	g_autoptr(pp_health_notes) more = pp_health_notes_create(other, health);

	for (size_t i = 0; i < more->sentences->len; i++) {
		const char *sentence = more->sentences->pdata[i];

		if (!g_ptr_array_find_with_equal_func(notes->sentences, sentence, g_str_equal,
						      NULL))
			g_ptr_array_insert(notes->sentences,
					   i < more->serious ? (int)notes->serious++ : -1,
					   g_strdup(sentence));
	}
}

void pp_health_notes_destroy(struct pp_health_notes *notes)
{
	g_ptr_array_unref(notes->sentences);
	g_free(notes);
}
