#include "analyze/passes/async_dotnet.h"

#include <string.h>

#include "analyze/passes/async_dotnet_chains.h"
#include "analyze/passes/stitch.h"
#include "analyze/runtimes/dotnet_tasks.h"
#include "analyze/runtimes/event_selection.h"
#include "analyze/runtimes/jit_frames.h"

/* With this many samples in tasks and no boundary in any, the runtime's frame names must differ. */
enum { ENOUGH_SAMPLES = 10 };

struct dotnet_stitching {
	const struct pp_async_image *work;
	const struct pp_dotnet_tasks *log;
	GArray *tasks; /* struct pp_task: those of the log, then those that stand for gaps */
	GArray *frames, *boundaries;
};

static const struct pp_dotnet_task *logged(const struct dotnet_stitching *job, uint32_t task)
{
	return &g_array_index(job->log->tasks, struct pp_dotnet_task, task);
}

/*
 * Events name a state machine without its class, but the names of JIT code have both. Returns a
 * table from a state machine's name to one more than its method's frame, or to 0 if two classes
 * have a machine of that name.
 */
static GHashTable *frames_by_machine(const struct pp_async_image *work)
{
	GHashTable *frames = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) methods =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	g_autoptr(pp_jit_namer) namer = pp_jit_namer_create(work->profile, false);
	g_autoptr(GArray) named = g_array_new(false, false, sizeof(uint32_t));

	for (size_t i = 0; i < work->image->code->len; i++) {
		const struct pp_code *code = &g_array_index(work->image->code, struct pp_code, i);

		if (code->runtime != PP_RUNTIME_CORECLR || !strstr(code->name, "::MoveNext"))
			continue;
		pp_jit_namer_name(namer, code, code->span.start_avma, g_array_set_size(named, 0));
		struct pp_frame frame = {
			.function =
				pp_profile_frame(work->profile, g_array_index(named, uint32_t, 0))
					->function,
			.is_stitched = true,
		};
		g_autofree char *machine = NULL;
		g_autofree char *method = pp_state_machine_method(
			pp_profile_function(work->profile, frame.function)->name, &machine);
		const char *earlier = method ? g_hash_table_lookup(methods, machine) : NULL;

		if (earlier && !g_str_equal(earlier, method)) {
			g_hash_table_insert(frames, g_strdup(machine), NULL);
		} else if (method && !earlier) {
			g_hash_table_insert(
				frames, g_strdup(machine),
				GUINT_TO_POINTER(pp_profile_add_frame(work->profile, &frame) + 1));
			g_hash_table_insert(methods, g_strdup(machine), g_strdup(method));
		}
	}
	return frames;
}

static uint32_t frame_of(struct pp_profile *profile, GHashTable *by_name,
			 const struct pp_dotnet_task *task)
{
	if (task->kind == PP_DOTNET_UNWRAP)
		return PP_NONE;
	uint32_t known = GPOINTER_TO_UINT(g_hash_table_lookup(by_name, task->name));

	if (!known) {
		g_autofree char *name = pp_state_machine_short_name(task->name);

		known = 1 + pp_task_frame(profile, *name ? name : "[unknown task]");
		g_hash_table_insert(by_name, g_strdup(task->name), GUINT_TO_POINTER(known));
	}
	return known - 1;
}

static void make_tasks(struct dotnet_stitching *job)
{
	struct pp_profile *profile = job->work->profile;
	g_autoptr(GHashTable) by_name = frames_by_machine(job->work);
	uint32_t count = job->log->tasks->len;
	uint32_t unknown = pp_task_frame(profile, "[unknown task]");
	uint32_t unrecorded = pp_task_frame(profile, "[unrecorded calls]");

	g_array_set_size(job->tasks, count);
	for (uint32_t i = 0; i < count; i++) {
		const struct pp_dotnet_task *known = logged(job, i);
		struct pp_task task = { known->parent, frame_of(profile, by_name, known) };
		// Methods that called down to an adopted task never waited, and so have no events.
		struct pp_task gap = { known->parent, known->is_adopted ? unrecorded : unknown };

		if (known->is_adopted || (task.parent == PP_NONE && known->may_have_lost_parent &&
					  known->kind != PP_DOTNET_UNNAMED))
			task.parent = g_array_append_val(job->tasks, gap)->len - 1;
		g_array_index(job->tasks, struct pp_task, i) = task;
	}
}

static uint32_t function_at(const struct dotnet_stitching *job, size_t position)
{
	return pp_profile_frame(job->work->profile, g_array_index(job->frames, uint32_t, position))
		->function;
}

static enum pp_async_role role_at(const struct dotnet_stitching *job, size_t position)
{
	return job->work->roles[function_at(job, position)];
}

static const struct pp_function *details_at(const struct dotnet_stitching *job, size_t position)
{
	return pp_profile_function(job->work->profile, function_at(job, position));
}

/*
 * The role of a frame, given its neighbours. In hot code the JIT inlines
 * AsyncStateMachineBox.MoveNext into its caller, so the boundary has no frame. It is then known by
 * a plumbing frame that calls a state machine and is not under the call that starts one.
 */
static enum pp_async_role role_in_stack(const struct dotnet_stitching *job, size_t position)
{
	enum pp_async_role role = role_at(job, position);

	if (role != PP_ASYNC_PLUMBING || position + 1 == job->frames->len ||
	    role_at(job, position + 1) != PP_ASYNC_NONE)
		return role;
	size_t at = position;

	while (at > 0 && role_at(job, at) == PP_ASYNC_PLUMBING)
		at--;
	if (role_at(job, at) != PP_ASYNC_NONE && role_at(job, at) != PP_ASYNC_PLUMBING)
		return role;
	g_autofree char *machine = NULL;
	g_autofree char *method =
		pp_state_machine_method(details_at(job, position + 1)->name, &machine);

	return method ? PP_ASYNC_RESUMES_METHOD : role;
}

static bool mentions(const char *function, const char *machine)
{
	const char *found = strstr(function, machine);

	return found && !g_ascii_isalnum(found[strlen(machine)]);
}

/* Whether the frames from the boundary up to `end` are those of the task. */
static bool agrees(const struct dotnet_stitching *job, const struct pp_dotnet_task *task,
		   enum pp_async_role role, struct pp_boundary *boundary, size_t end)
{
	size_t at = boundary->first;

	if (role == PP_ASYNC_RUNS_DELEGATE) {
		boundary->is_on_stack = true;
		return task->kind == PP_DOTNET_DELEGATE;
	}
	if (role != PP_ASYNC_RESUMES_METHOD || task->kind != PP_DOTNET_METHOD)
		return false;
	// A box is named after its state machine too, unless its code is shared by several.
	bool is_box_named = mentions(details_at(job, at)->name, task->name);

	while (at < end && (role_at(job, at) != PP_ASYNC_NONE || details_at(job, at)->is_stub))
		at++;
	boundary->is_on_stack = at < end && mentions(details_at(job, at)->name, task->name);
	return boundary->is_on_stack || is_box_named;
}

/*
 * Whether the task's logical callers are known. No event tells a root task from one whose awaiter
 * was not recorded. But a task that awaits other code is at the root of that code's stacks in any
 * case, so its own samples are put there too.
 */
static bool has_place(const struct pp_dotnet_task *task)
{
	return task->parent != PP_NONE ||
	       (task->has_child_with_code && !task->may_have_lost_parent);
}

static void find_boundaries(struct dotnet_stitching *job, uint32_t run)
{
	size_t end = job->frames->len;

	g_array_set_size(job->boundaries, 0);
	for (size_t at = end; at-- > 0;) {
		enum pp_async_role role = role_in_stack(job, at);
		struct pp_boundary boundary = { .task = PP_NONE, .first = at };

		if (role <= PP_ASYNC_PLUMBING)
			continue;
		if (run != PP_NONE) {
			struct pp_dotnet_run found =
				g_array_index(job->log->runs, struct pp_dotnet_run, run);
			const struct pp_dotnet_task *task = logged(job, found.task);

			if (agrees(job, task, role, &boundary, end) && has_place(task))
				boundary.task = found.task;
			run = found.outer;
		}
		// One resumption may go through several of a box's methods.
		while (at > 0 && role == PP_ASYNC_RESUMES_METHOD && role_at(job, at - 1) == role)
			at--;
		boundary.first = end = at;
		g_array_append_val(job->boundaries, boundary);
		if (boundary.task == PP_NONE)
			return;
	}
}

static bool is_named(const struct dotnet_stitching *job)
{
	for (size_t at = 0; at < job->frames->len; at++)
		if (details_at(job, at)->kind == PP_FUNCTION_SYNTHETIC &&
		    details_at(job, at)->is_unnamed)
			return false;
	return true;
}

/*
 * When the sample's stack was seen. The end of a wait is noticed late, when the thread may already
 * be in another task, so its middle is used.
 */
static uint64_t time_of_stack(const struct pp_sample_kind *kind, const struct pp_sample *sample)
{
	bool is_wait = sample->activity == PP_BLOCKED || sample->activity == PP_RUNNABLE;

	return sample->time_ns - (kind->is_time && is_wait ? sample->weight / 2 : 0);
}

/* That time for each of the samples, on the image's clock. */
static uint64_t *times_of_stacks(const struct pp_async_image *work)
{
	uint64_t *times_ns = g_new(uint64_t, work->samples->len);

	for (size_t i = 0; i < work->samples->len; i++)
		times_ns[i] = time_of_stack(&work->profile->kind, work->samples->pdata[i]) -
			      work->image->clock_offset_ns;
	return times_ns;
}

static void stitch_samples(struct dotnet_stitching *job, const uint64_t *times_ns)
{
	const struct pp_async_image *work = job->work;
	g_autoptr(pp_stitcher) stitcher = pp_stitcher_create(work->profile, job->tasks);
	size_t in_tasks = 0, with_boundaries = 0;
	bool has_names = false; // false for a capture with no rundown, which needs no advice

	for (size_t i = 0; i < work->samples->len; i++) {
		struct pp_sample *sample = work->samples->pdata[i];

		if (pp_sample_is_unplaced(sample))
			continue;
		uint32_t run = pp_dotnet_run_at(
			job->log, pp_profile_thread(work->profile, sample->thread)->tid,
			times_ns[i]);

		if (sample->flags & (PP_SAMPLE_STITCHED | PP_SAMPLE_UNSTITCHED))
			continue;
		pp_stacks_list(&work->profile->stacks, sample->stack, job->frames);
		find_boundaries(job, run);
		in_tasks += run != PP_NONE;
		has_names = has_names || (run != PP_NONE && is_named(job));
		with_boundaries += job->boundaries->len > 0;
		if (job->boundaries->len > 0)
			pp_stitch(stitcher, job->frames, job->boundaries, sample);
		else if (run != PP_NONE)
			sample->flags |= PP_SAMPLE_UNSTITCHED;
	}
	if (in_tasks >= ENOUGH_SAMPLES && with_boundaries == 0 && has_names)
		pp_profile_advise(
			work->profile,
			"No frame of this .NET runtime has a name by which preprof knows a resumed "
			"task, so its stacks are physical. preprof was made for .NET 10.");
}

bool pp_async_stitch_dotnet(const struct pp_async_image *work)
{
	bool is_asked = false;
	struct pp_record record;

	// Most recordings have no task events, and need not be decoded to find that out.
	for (size_t at = 0; !is_asked && pp_image_next_event(work->image, &at, &record);)
		is_asked = record.type == PP_RECORD_NETTRACE &&
			   (record.nettrace.event_kinds & PP_EVENTS_TASKS);
	if (!is_asked)
		return false;
	g_autoptr(pp_nettrace) trace = pp_image_nettrace(work->image, NULL);
	g_autoptr(pp_dotnet_tasks) log = pp_dotnet_tasks_read(trace);
	g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct pp_task));
	g_autoptr(GArray) frames = g_array_new(false, false, sizeof(uint32_t));
	g_autoptr(GArray) boundaries = g_array_new(false, false, sizeof(struct pp_boundary));
	struct dotnet_stitching job = { work, log, tasks, frames, boundaries };
	g_autofree uint64_t *times_ns = times_of_stacks(work);
	bool has_chains = pp_async_stitch_dotnet_chains(work, trace, times_ns);

	make_tasks(&job);
	stitch_samples(&job, times_ns);
	return has_chains || log->tasks->len > 0;
}
