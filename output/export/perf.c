/* The perf export: perf.data with the samples' physical stacks, and a jitdump for each process. */
#include <errno.h>

#include "analyze/model/cpu.h"
#include "format/readers/perf_data.h"
#include "output/base/file.h"
#include "output/base/text.h"
#include "output/export/exporter.h"
#include "output/export/perf_process.h"

/* Above Linux's highest process id. perf tells processes apart by id alone, and ours may repeat. */
enum { ID_STEP = 1 << 22 };

struct perf_export_process {
	uint32_t id_offset;
	struct pp_perf_process *addresses;
};

struct perf_export_thread {
	GPtrArray *raw_samples; /* struct pp_sample, in time order */
	size_t next;
	bool is_named;
};

struct perf_export {
	const struct pp_profile *profile;
	struct pp_perf_target *target;
	struct perf_export_process *processes;
	struct perf_export_thread *threads;
	struct pp_perf_kept kept; /* of the sample that is being written */
};

/* The sample that a filtered, and perhaps clipped, one came from. Call it in order of time. */
static const struct pp_sample *raw_sample(struct perf_export_thread *thread, uint64_t time_ns)
{
	for (;; thread->next++) {
		const struct pp_sample *raw = thread->raw_samples->pdata[thread->next];
		bool is_last = thread->next + 1 == thread->raw_samples->len;

		if (raw->time_ns >= time_ns || is_last) {
			thread->next += !is_last && raw->time_ns == time_ns;
			return raw;
		}
	}
}

/* NULL unless frames are left out. Inlined native functions are perf's own to show or not. */
static const struct pp_perf_kept *find_kept(const struct perf_export *job, uint32_t stack)
{
	const struct pp_profile *profile = job->profile;

	if (!pp_filters_leave_frames_out(&profile->options.filters))
		return NULL;
	g_hash_table_remove_all(job->kept.svmas);
	g_hash_table_remove_all(job->kept.plain_names);
	for (; stack != PP_EMPTY_STACK; stack = pp_stacks_parent(&profile->stacks, stack)) {
		const struct pp_function *function = pp_profile_leaf_function(profile, stack);

		if (function->kind == PP_FUNCTION_NATIVE)
			g_hash_table_add(
				job->kept.svmas,
				GSIZE_TO_POINTER(pp_profile_leaf(profile, stack)->address));
		else
			g_hash_table_add(job->kept.plain_names, (void *)function->plain_name);
	}
	return &job->kept;
}

static void write_sample(const struct perf_export *job, const struct pp_sample *sample,
			 GArray *chain)
{
	const struct pp_profile_thread *known = pp_profile_thread(job->profile, sample->thread);
	const struct pp_profile_process *owner = pp_profile_process(job->profile, known->process);
	const struct perf_export_process *process = &job->processes[known->process];
	struct perf_export_thread *thread = &job->threads[sample->thread];
	struct pp_perf_id id = { owner->pid + process->id_offset, known->tid + process->id_offset,
				 sample->time_ns - job->target->clock_offset_ns };
	uint64_t time_ns = sample->time_ns - known->image->clock_offset_ns;
	uint64_t avma =
		pp_perf_process_chain(process->addresses, known->image, raw_sample(thread, time_ns),
				      time_ns, find_kept(job, sample->stack), chain);

	if (!thread->is_named) {
		g_autofree char *name = pp_text_clean(*known->name ? known->name : owner->name);

		pp_perf_data_name_thread(job->target->out,
					 (struct pp_perf_id){ id.pid, id.tid, id.time_ns - 1 },
					 name);
		thread->is_named = true;
	}
	pp_perf_data_sample(job->target->out, id, sample->weight, avma,
			    (const uint64_t *)(void *)chain->data, chain->len);
}

static bool write_samples(FILE *out, const void *data, GError **error)
{
	const struct perf_export *job = data;
	const struct pp_profile *profile = job->profile;
	g_autoptr(GArray) chain = g_array_new(false, false, sizeof(uint64_t));
	// perf assumes the CPU that it runs on, unless the file names another.
	const char *arch =
		profile->machine == PP_OWN_MACHINE ? NULL : pp_machine_uname(profile->machine);

	job->target->out = out;
	pp_perf_data_begin(out);
	for (size_t i = 0; i < profile->samples->len && !ferror(out); i++)
		write_sample(job, pp_profile_sample(profile, i), chain);
	if (pp_perf_data_finish(out, profile->mode == PP_MODE_WALL ? "wall-clock" : "cpu-clock",
				profile->rate_hz, arch))
		return true;
	g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(errno),
		    "cannot write %s/perf.data: %s", job->target->final_folder, g_strerror(errno));
	return false;
}

static void prepare_processes(const struct perf_export *job)
{
	g_autoptr(GHashTable) uses = g_hash_table_new(NULL, NULL);

	for (size_t i = 0; i < job->profile->processes->len; i++) {
		const struct pp_profile_process *process = pp_profile_process(job->profile, i);
		void *pid = GUINT_TO_POINTER(process->pid);
		unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(uses, pid));

		job->processes[i] = (struct perf_export_process){
			count * ID_STEP,
			pp_perf_process_create(job->target, process->pid + count * ID_STEP),
		};
		g_hash_table_insert(uses, pid, GUINT_TO_POINTER(count + process->is_selected));
	}
}

/* Each image's threads are adjacent in the profile. */
static void prepare_threads(const struct perf_export *job)
{
	const struct pp_profile *profile = job->profile;

	for (size_t first = 0; first < profile->threads->len;) {
		const struct pp_image *image = pp_profile_thread(profile, first)->image;
		struct perf_export_thread *threads = &job->threads[first];

		for (size_t i = 0; i < image->threads->len; i++, first++)
			threads[i].raw_samples = g_ptr_array_new();
		for (size_t i = 0; i < image->samples->len; i++) {
			struct pp_sample *raw = &g_array_index(image->samples, struct pp_sample, i);

			g_ptr_array_add(threads[raw->thread].raw_samples, raw);
		}
	}
}

static bool write_perf(const struct pp_profile *profile, const char *folder,
		       const char *final_folder, GError **error)
{
	const GPtrArray *images = profile->recording->images;
	g_autofree struct perf_export_process *processes =
		g_new0(struct perf_export_process, profile->processes->len);
	g_autofree struct perf_export_thread *threads =
		g_new0(struct perf_export_thread, profile->threads->len);
	g_autofree char *path = g_build_filename(folder, "perf.data", NULL);
	struct pp_perf_target target = { .symbolizer = profile->symbolizer,
					 .final_folder = final_folder };
	g_autoptr(GHashTable) svmas = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
	struct perf_export job = { profile, &target, processes, threads, { svmas, names } };

	if (!profile->kind.is_time) {
		g_set_error(error, PP_READ_ERROR, 0,
			    "the perf format holds only time, not '%s'; choose another format",
			    profile->kind.name);
		return false;
	}
	// All times are put on the clock of the first image.
	if (images->len > 0)
		target.clock_offset_ns =
			((const struct pp_image *)images->pdata[0])->clock_offset_ns;
	prepare_processes(&job);
	prepare_threads(&job);
	bool is_written = pp_file_write(path, PP_PRIVATE, write_samples, &job, error);

	for (size_t i = 0; i < profile->processes->len; i++) {
		is_written =
			is_written && pp_perf_process_write(processes[i].addresses, folder, error);
		pp_perf_process_destroy(processes[i].addresses);
	}
	for (size_t i = 0; i < profile->threads->len; i++)
		g_ptr_array_unref(threads[i].raw_samples);
	return is_written;
}

const struct pp_exporter pp_exporter_perf = {
	.name = "perf",
	.default_path = "preprof.perf",
	.is_binary = true,
	.write_folder = write_perf,
};
