#include "analyze/passes/async_api.h"

#include <string.h>

#include "analyze/model/address_map.h"
#include "analyze/passes/stitch.h"
#include "format/stream/records.h"

struct api_stitching {
	struct pp_profile *profile;
	const struct pp_image *image;
	GArray *tasks;
	GHashTable *by_id; /* one more than the task */
	struct pp_address_map *mappings;
	GArray *frames, *boundaries;
};

static uint32_t find_task(const struct api_stitching *job, uint64_t id)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(job->by_id, GSIZE_TO_POINTER(id))) - 1;
}

static uint32_t add_task(struct api_stitching *job, uint64_t id, const char *name)
{
	struct pp_task task = { PP_NONE, pp_task_frame(job->profile, name) };

	g_array_append_val(job->tasks, task);
	g_hash_table_insert(job->by_id, GSIZE_TO_POINTER(id), GUINT_TO_POINTER(job->tasks->len));
	return job->tasks->len - 1;
}

static void read_tasks(struct api_stitching *job)
{
	g_autoptr(GArray) parent_ids = g_array_new(false, false, sizeof(uint64_t));
	struct pp_record record;

	for (size_t at = 0; pp_image_next_event(job->image, &at, &record);) {
		uint64_t id = record.task.id;
		struct pp_bytes text = record.task.name;

		if (record.type != PP_RECORD_TASK || id == 0 || find_task(job, id) != PP_NONE)
			continue;
		g_autofree char *name = text.size > 0 ? g_strndup(text.data, text.size) : NULL;

		add_task(job, id, name && *name ? name : "[unnamed task]");
		g_array_append_val(parent_ids, record.task.parent_id);
	}
	for (size_t i = 0; i < parent_ids->len; i++) {
		uint64_t id = g_array_index(parent_ids, uint64_t, i);
		uint32_t parent = find_task(job, id);

		if (parent == PP_NONE && id != 0)
			parent = add_task(job, id, "[unknown task]");
		g_array_index(job->tasks, struct pp_task, i).parent = parent;
	}
}

static const struct pp_frame *frame_at(const struct api_stitching *job, size_t position)
{
	return pp_profile_frame(job->profile, g_array_index(job->frames, uint32_t, position));
}

static const struct pp_function *function_at(const struct api_stitching *job, size_t position)
{
	return pp_profile_function(job->profile, frame_at(job, position)->function);
}

static uint64_t annotation_at(const struct api_stitching *job, size_t position)
{
	return function_at(job, position)->kind == PP_FUNCTION_ANNOTATION
		       ? frame_at(job, position)->address
		       : 0;
}

/*
 * Where the task's own frames begin, given the RESUMER annotation at `end`. The physical frame
 * before that should be the scheduler's; PP_NONE if it is another function's. The frames inlined
 * into it are the scheduler's only as far as they match those at the call that resumed the task.
 * The rest are of a callback that was inlined there, and belong to the task.
 */
static uint32_t skip_resumer(const struct api_stitching *job, size_t end, uint64_t time_ns)
{
	uint64_t avma = pp_annotation_value(annotation_at(job, end)), until_ns = PP_FOREVER;
	size_t start = end - 1, same = 0;

	while (start > 0 && (frame_at(job, start)->is_inlined || annotation_at(job, start)))
		start--;
	const struct pp_function *function = function_at(job, start);
	const struct pp_mapping *mapping =
		pp_address_map_find(job->mappings, avma, time_ns, &until_ns);

	if (function->kind != PP_FUNCTION_NATIVE)
		return function->kind == PP_FUNCTION_JIT && !mapping ? end : PP_NONE;
	if (!mapping)
		return PP_NONE;
	const struct pp_source_frame *site;
	size_t count = pp_binary_lookup(pp_profile_module(job->profile, function->module)->binary,
					avma - mapping->bias, &site);

	while (same < count &&
	       g_str_equal(site[same].function, function_at(job, MIN(start + same, end))->name))
		same++;
	return same > 0 ? MIN(start + same, end) : PP_NONE;
}

/* A coroutine's task is often named after its function, which is then not shown twice. */
static bool is_on_stack(const struct api_stitching *job, const struct pp_boundary *boundary)
{
	uint32_t frame = g_array_index(job->tasks, struct pp_task, boundary->task).frame;
	uint32_t task = pp_profile_frame(job->profile, frame)->function;

	for (size_t at = boundary->first; at < job->frames->len; at++) {
		const struct pp_function *function = function_at(job, at);

		if (function->kind != PP_FUNCTION_ANNOTATION && function->hiding == PP_SHOWN)
			return function->name == pp_profile_function(job->profile, task)->name;
	}
	return false;
}

static void find_boundaries(struct api_stitching *job, uint64_t time_ns)
{
	uint32_t first = 0;

	g_array_set_size(job->boundaries, 0);
	for (size_t at = 0; at < job->frames->len; at++) {
		uint64_t annotation = annotation_at(job, at);

		if (pp_annotation_kind(annotation) != PP_ANNOTATION_TASK)
			continue;
		// If the scheduler's frames cannot be told from the task's, all are kept.
		if (at >= 2 &&
		    pp_annotation_kind(annotation_at(job, at - 1)) == PP_ANNOTATION_RESUMER) {
			uint32_t found = skip_resumer(job, at - 1, time_ns);

			first = found == PP_NONE ? first : MAX(first, found);
		}
		struct pp_boundary boundary = {
			.task = find_task(job, pp_annotation_value(annotation)), .first = first
		};

		boundary.is_on_stack = boundary.task != PP_NONE && is_on_stack(job, &boundary);
		g_array_prepend_val(job->boundaries, boundary);
	}
}

static void stitch_samples(struct api_stitching *job, const GPtrArray *samples)
{
	g_autoptr(pp_stitcher) stitcher = pp_stitcher_create(job->profile, job->tasks);
	// The result depends on the stack alone, so it is copied from the first sample that had it.
	g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);

	for (size_t i = 0; i < samples->len; i++) {
		struct pp_sample *sample = samples->pdata[i];
		const struct pp_sample *model =
			g_hash_table_lookup(done, GUINT_TO_POINTER(sample->stack));

		if (model) {
			sample->stack = model->stack;
			sample->flags |= model->flags & (PP_SAMPLE_STITCHED | PP_SAMPLE_UNSTITCHED);
			sample->stop = model->stop == PP_STOP_ROOT ? PP_STOP_ROOT : sample->stop;
			continue;
		}
		g_hash_table_insert(done, GUINT_TO_POINTER(sample->stack), sample);
		pp_stacks_list(&job->profile->stacks, sample->stack, job->frames);
		find_boundaries(job, sample->time_ns - job->image->clock_offset_ns);
		if (job->boundaries->len > 0)
			pp_stitch(stitcher, job->frames, job->boundaries, sample);
	}
}

bool pp_async_stitch_api(const struct pp_async_image *work)
{
	if (!pp_image_has_annotation(work->image, PP_ANNOTATION_TASK))
		return false;
	g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct pp_task));
	g_autoptr(GArray) frames = g_array_new(false, false, sizeof(uint32_t));
	g_autoptr(GArray) boundaries = g_array_new(false, false, sizeof(struct pp_boundary));
	g_autoptr(GHashTable) by_id = g_hash_table_new(NULL, NULL);
	g_autoptr(pp_address_map) mappings = pp_address_map_create(work->image->mappings);
	struct api_stitching job = { work->profile, work->image, tasks,	    by_id,
				     mappings,	    frames,	 boundaries };

	read_tasks(&job);
	stitch_samples(&job, work->samples);
	return true;
}
