/*
 * Firefox Profiler's processed format, which Perfetto reads too. It is streamed, a thread at a
 * time.
 *
 * Firefox Profiler upgrades any older version. Perfetto looks at no version, and knows the file by
 * its first key, "meta". It reads no markers of the unprocessed format, and no stacks of version 66
 * or later. Version 55 is the last in which each thread has all its own tables, as Perfetto's first
 * reader of this format expects.
 */
#include "analyze/runtimes/state_rules.h"
#include "config.h"
#include "output/export/exporter.h"
#include "output/export/firefox_markers.h"
#include "output/export/firefox_samples.h"
#include "output/views/health_notes.h"

enum { PROCESSED_VERSION = 55, GECKO_VERSION = 31 };

/* The threads of a process that had one id, as the main thread has before and after an exec. */
struct firefox_thread {
	const struct pp_profile_thread *last;
	uint64_t start_ns;
	GPtrArray *samples, *markers;
	uint64_t work; /* its time on a CPU, or with another measure its weight */
};

struct firefox_process {
	struct firefox_thread *main; /* or else its first; NULL if none is selected */
	GPtrArray *pauses;	     /* struct pp_gc_pause */
	unsigned namesakes;	     /* earlier processes with its pid */
};

struct firefox_export {
	const struct pp_profile *profile;
	struct firefox_process *processes;
	GPtrArray *threads;
	GHashTable *by_id; /* by thread_key */
};

static void *thread_key(uint32_t process, uint32_t tid)
{
	return GSIZE_TO_POINTER((uint64_t)process << 32 | tid);
}

static void thread_destroy(void *pointer)
{
	struct firefox_thread *thread = pointer;

	g_ptr_array_unref(thread->samples);
	g_ptr_array_unref(thread->markers);
	g_free(thread);
}

static struct firefox_thread *add_thread(struct firefox_export *export,
					 const struct pp_profile_thread *recorded)
{
	void *key = thread_key(recorded->process, recorded->tid);
	struct firefox_thread *thread = g_hash_table_lookup(export->by_id, key);
	struct firefox_process *process = &export->processes[recorded->process];

	if (!thread) {
		thread = g_new(struct firefox_thread, 1);
		*thread = (struct firefox_thread){ .start_ns = recorded->start_ns,
						   .samples = g_ptr_array_new(),
						   .markers = g_ptr_array_new() };
		g_ptr_array_add(export->threads, thread);
		g_hash_table_insert(export->by_id, key, thread);
	}
	thread->last = recorded;
	if (!process->main ||
	    recorded->tid == pp_profile_process(export->profile, recorded->process)->pid)
		process->main = thread;
	return thread;
}

static void add_samples(struct firefox_export *export, GArray *samples)
{
	const struct pp_profile *profile = export->profile;
	g_autofree struct firefox_thread **threads =
		g_new0(struct firefox_thread *, profile->threads->len);

	for (size_t i = 0; i < profile->threads->len; i++)
		if (pp_profile_thread(profile, i)->is_selected)
			threads[i] = add_thread(export, pp_profile_thread(profile, i));
	for (size_t i = 0; i < samples->len; i++) {
		struct pp_sample *sample = &g_array_index(samples, struct pp_sample, i);
		struct firefox_thread **thread = &threads[sample->thread];

		// The holder of a lock need not be a selected thread.
		if (!*thread)
			*thread = add_thread(export, pp_profile_thread(profile, sample->thread));
		g_ptr_array_add((*thread)->samples, sample);
		if (!profile->kind.is_time || sample->activity == PP_RUNNING)
			(*thread)->work += sample->weight;
	}
}

static void add_markers(struct firefox_export *export, GArray *markers)
{
	for (size_t i = 0; i < markers->len; i++) {
		struct pp_firefox_marker *marker =
			&g_array_index(markers, struct pp_firefox_marker, i);
		struct firefox_process *process = &export->processes[marker->process];
		struct firefox_thread *thread =
			g_hash_table_lookup(export->by_id, thread_key(marker->process, marker->tid))
				?: process->main;

		if (thread)
			g_ptr_array_add(thread->markers, marker);
		if (marker->kind == PP_MARKER_PAUSE)
			g_ptr_array_add(process->pauses, (void *)marker->event);
	}
}

static struct firefox_process *list_processes(const struct pp_profile *profile)
{
	struct firefox_process *processes = g_new0(struct firefox_process, profile->processes->len);
	g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);

	for (size_t i = 0; i < profile->processes->len; i++) {
		void *pid = GUINT_TO_POINTER(pp_profile_process(profile, i)->pid);

		processes[i].pauses = g_ptr_array_new();
		processes[i].namesakes = GPOINTER_TO_UINT(g_hash_table_lookup(counts, pid));
		g_hash_table_insert(counts, pid, GUINT_TO_POINTER(processes[i].namesakes + 1));
	}
	return processes;
}

/* Firefox Profiler cannot open a profile without threads, so with no samples they all stay. */
static GPtrArray *choose_threads(const struct firefox_export *export)
{
	GPtrArray *chosen = g_ptr_array_new();

	for (size_t i = 0; i < export->threads->len; i++) {
		struct firefox_thread *thread = export->threads->pdata[i];

		if (thread->samples->len + thread->markers->len > 0 ||
		    export->profile->samples->len == 0)
			g_ptr_array_add(chosen, thread);
	}
	return chosen;
}

/* What the viewer shows under "Profile info". */
static json_t *describe(const struct pp_profile *profile)
{
	g_autoptr(pp_health) health = pp_health_create(profile);
	g_autoptr(pp_health_notes) notes = pp_health_notes_create(profile, health);
	g_autofree char *words = pp_profile_words(profile);
	g_autofree char *sum = g_strdup_printf(
		"%s %s", pp_format_value(profile->kind.unit, health->split.all.weight).text, words);
	json_t *entries =
		json_pack("[{ss ss ss}]", "label", "Sampled", "format", "string", "value", sum);

	for (size_t i = 0; i < notes->sentences->len; i++)
		json_array_append_new(entries, json_pack("{ss ss so}", "label",
							 i < notes->serious ? "Warning" : "Note",
							 "format", "string", "value",
							 pp_json_text(notes->sentences->pdata[i])));
	return json_pack("[{ss so}]", "label", PACKAGE_STRING, "entries", entries);
}

static json_t *meta_json(const struct pp_profile *profile, const GPtrArray *threads)
{
	struct firefox_thread *const *all = (void *)threads->pdata;
	json_t *meta =
		json_pack("{si si si si sb sb sb ss}", "preprocessedProfileVersion",
			  PROCESSED_VERSION, "version", GECKO_VERSION, "processType", 0,
			  "stackwalk", 1, "symbolicated", true, "symbolicationNotSupported", true,
			  "sourceCodeIsNotOnSearchfox", true, "importedFrom", PACKAGE_STRING);
	size_t busiest = 0;

	for (size_t i = 0; i < threads->len; i++)
		busiest = all[i]->work > all[busiest]->work ? i : busiest;
	pp_json_set_text(meta, "product", pp_profile_title(profile));
	json_object_update_new(
		meta, json_pack("{sf sf sf sf so so so s{ss ss ss}}", "interval",
				1e3 / MAX(profile->rate_hz, 1), "startTime",
				(double)profile->origin_ns / 1e6, "profilingStartTime",
				pp_firefox_time(profile, profile->start_ns), "profilingEndTime",
				pp_firefox_time(profile, profile->end_ns + 1000), "categories",
				pp_firefox_categories(), "markerSchema", pp_firefox_marker_schema(),
				"extra", describe(profile), "sampleUnits", "time", "ms",
				"eventDelay", "ms", "threadCPUDelta", "\u00b5s"));
	if (threads->len > 0)
		json_object_set_new(meta, "initialSelectedThreads",
				    json_pack("[I]", (json_int_t)busiest));
	return meta;
}

/* Without the braces, since the tables follow. */
static void write_identity(const struct firefox_export *export, const struct firefox_thread *thread,
			   FILE *out)
{
	const struct pp_profile *profile = export->profile;
	const struct pp_profile_thread *last = thread->last;
	const struct pp_profile_process *process = pp_profile_process(profile, last->process);
	unsigned namesakes = export->processes[last->process].namesakes;
	g_autoptr(json_t) identity = json_pack(
		"{so so ss so sI sb sf sf sf sf s[]}", "name",
		pp_json_text(*last->name ? last->name : process->name), "processName",
		pp_json_text(process->name), "processType", "default", "pid",
		json_sprintf(namesakes ? "%u.%u" : "%u", process->pid, namesakes), "tid",
		(json_int_t)last->tid, "isMainThread", last->tid == process->pid,
		"processStartupTime", pp_firefox_time(profile, process->start_ns),
		"processShutdownTime", pp_firefox_time(profile, process->end_ns), "registerTime",
		pp_firefox_time(profile, thread->start_ns), "unregisterTime",
		pp_firefox_time(profile, MIN(last->end_ns, process->end_ns)), "pausedRanges");

	json_dumpf(identity, out, JSON_COMPACT | JSON_EMBED | JSON_REAL_PRECISION(15));
}

static void write_threads(const struct firefox_export *export, const GPtrArray *threads, FILE *out)
{
	const struct pp_profile *profile = export->profile;
	g_autoptr(pp_firefox_tables) tables = pp_firefox_tables_create(profile);
	uint64_t step_ns = pp_firefox_step(profile);

	for (size_t i = 0; i < threads->len; i++) {
		const struct firefox_thread *thread = threads->pdata[i];
		const struct pp_firefox_samples samples = {
			.samples = thread->samples,
			.pauses = export->processes[thread->last->process].pauses,
			.is_collector = pp_thread_role(thread->last->name) != PP_THREAD_ORDINARY,
			.step_ns = step_ns,
		};

		fputs(i ? ",\n{" : "\n{", out);
		write_identity(export, thread, out);
		pp_firefox_write_samples(profile, &samples, tables, out);
		pp_firefox_write_markers(profile, thread->markers, tables, out);
		pp_firefox_tables_flush(tables, out);
		fputc('}', out);
	}
}

static bool write_firefox(const struct pp_profile *profile, FILE *out, G_GNUC_UNUSED GError **error)
{
	g_autoptr(pp_gc_stats) gc = pp_gc_stats_create(profile);
	g_autoptr(pp_jit_stats) jit = pp_jit_stats_create(profile, NULL, NULL);
	g_autoptr(GArray) markers = pp_firefox_markers(gc, jit);
	g_autoptr(GArray) samples = g_array_copy(profile->samples);
	g_autoptr(GPtrArray) threads = g_ptr_array_new_with_free_func(thread_destroy);
	g_autoptr(GHashTable) by_id = g_hash_table_new(NULL, NULL);
	struct firefox_export export = { profile, list_processes(profile), threads, by_id };

	if (profile->kind.is_time)
		pp_samples_lay_out(samples, profile->threads->len);
	add_samples(&export, samples);
	add_markers(&export, markers);
	g_autoptr(GPtrArray) chosen = choose_threads(&export);

	fputs("{\"meta\":", out);
	pp_json_write(meta_json(profile, chosen), out);
	fputs(",\n\"libs\":", out);
	pp_json_write(pp_firefox_libraries(profile), out);
	fputs(",\n\"threads\":[", out);
	write_threads(&export, chosen, out);
	fputs("]}\n", out);
	for (size_t i = 0; i < profile->processes->len; i++)
		g_ptr_array_unref(export.processes[i].pauses);
	g_free(export.processes);
	return true;
}

const struct pp_exporter pp_exporter_firefox = {
	.name = "firefox",
	.extensions = { ".firefox.json", ".firefox" },
	.default_path = "preprof.firefox.json",
	.write = write_firefox,
};
