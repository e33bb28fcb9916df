#include "analyze/passes/async_dotnet_chains.h"

#include <stdlib.h>
#include <string.h>

#include "analyze/model/address_map.h"
#include "analyze/passes/stitch.h"
#include "analyze/runtimes/dotnet_resumptions.h"
#include "analyze/runtimes/jit_frames.h"

struct chain_stitching {
	const struct pp_async_image *work;
	const struct pp_dotnet_resumptions *resumptions;
	GArray *tasks;	       /* struct pp_task: a run of them for each chain that is used */
	uint32_t *first_tasks; /* by resumption: one more than the start of its run, or 0 */
	GArray *frames;
};

static const struct pp_dotnet_resumption *resumption_at(const struct chain_stitching *job,
							uint32_t index)
{
	return &g_array_index(job->resumptions->all, struct pp_dotnet_resumption, index);
}

static uint32_t resumption_of(const struct chain_stitching *job, const struct pp_sample *sample,
			      uint64_t time_ns)
{
	if (sample->flags & (PP_SAMPLE_STITCHED | PP_SAMPLE_UNSTITCHED))
		return PP_NONE;
	return pp_dotnet_resumption_at(job->resumptions,
				       pp_profile_thread(job->work->profile, sample->thread)->tid,
				       time_ns);
}

/* The frame of the method at an address. The runtime's own continuations have the address 0. */
static uint32_t name_awaiter(struct pp_profile *profile, struct pp_jit_namer *namer,
			     const struct pp_address_map *code_map, uint64_t avma, uint64_t time_ns)
{
	uint64_t until_ns = PP_FOREVER;
	const struct pp_code *code = pp_address_map_find(code_map, avma, time_ns, &until_ns);

	if (!code)
		return avma ? pp_task_frame(profile, "[unknown task]") : PP_NONE;
	g_autoptr(GArray) named = g_array_new(false, false, sizeof(uint32_t));

	pp_jit_namer_name(namer, code, avma, named);
	struct pp_frame frame = {
		.function = pp_profile_frame(profile, g_array_index(named, uint32_t, 0))->function,
		.is_stitched = true,
	};

	return pp_profile_add_frame(profile, &frame);
}

/* Only the chains that have a sample are named, since there may be millions. */
static void make_tasks(struct chain_stitching *job, const uint64_t *times_ns)
{
	const struct pp_async_image *work = job->work;
	g_autoptr(pp_jit_namer) namer = pp_jit_namer_create(work->profile, false);
	g_autoptr(pp_address_map) code_map = pp_address_map_create(work->image->code);
	struct pp_task cut = { PP_NONE, pp_task_frame(work->profile, "[unrecorded calls]") };

	g_array_append_val(job->tasks, cut);
	for (size_t i = 0; i < work->samples->len; i++) {
		uint32_t index = resumption_of(job, work->samples->pdata[i], times_ns[i]);

		if (index == PP_NONE || job->first_tasks[index])
			continue;
		const struct pp_dotnet_resumption *resumption = resumption_at(job, index);
		const GArray *chain = resumption->chain;
		uint32_t root = chain->len == PP_DOTNET_LONGEST_CHAIN ? 0 : PP_NONE;

		job->first_tasks[index] = job->tasks->len + 1;
		for (size_t link = 0; link < chain->len; link++) {
			struct pp_task task = {
				link + 1 < chain->len ? job->tasks->len + 1 : root,
				name_awaiter(work->profile, namer, code_map,
					     g_array_index(chain, uint64_t, link),
					     resumption->time_ns),
			};

			g_array_append_val(job->tasks, task);
		}
	}
}

static uint32_t function_at(const struct chain_stitching *job, size_t position)
{
	return pp_profile_frame(job->work->profile, g_array_index(job->frames, uint32_t, position))
		->function;
}

/* N of "Continuation_Wrapper_N", or -1. */
static int wrapper_of(const struct pp_function *function)
{
	static const char stem[] = ".Continuation_Wrapper_";
	const char *found = strstr(function->name, stem);

	return found ? (int)strtol(found + strlen(stem), NULL, 10) : -1;
}

/*
 * The task of the chain that is `function`, or PP_NONE. In a recursion the wrapper tells which,
 * since each method of the chain is resumed through the next one.
 */
static uint32_t find_task(const struct chain_stitching *job, uint32_t index, uint32_t function,
			  int wrapper)
{
	const struct pp_dotnet_resumption *resumption = resumption_at(job, index);
	uint32_t first = job->first_tasks[index] - 1, found = PP_NONE;

	for (uint32_t link = 0; link < resumption->chain->len; link++) {
		uint32_t frame = g_array_index(job->tasks, struct pp_task, first + link).frame;

		if (frame == PP_NONE ||
		    pp_profile_frame(job->work->profile, frame)->function != function ||
		    (wrapper >= 0 &&
		     (int)((resumption->first_wrapper + link) % PP_DOTNET_WRAPPERS) != wrapper))
			continue;
		if (found != PP_NONE)
			return PP_NONE;
		found = first + link;
	}
	return found;
}

/* The innermost boundary of the stack in hand. Its task is PP_NONE unless the chain has it. */
static struct pp_boundary find_boundary(const struct chain_stitching *job, uint32_t resumption)
{
	const struct pp_profile *profile = job->work->profile;
	uint32_t resumed = PP_NONE;

	for (size_t at = job->frames->len; at-- > 0;) {
		uint32_t function = function_at(job, at);
		enum pp_async_role role = job->work->roles[function];

		if (role == PP_ASYNC_NONE && !pp_profile_function(profile, function)->is_stub)
			resumed = function;
		if (role == PP_ASYNC_RUNS_DELEGATE)
			break;
		if (role > PP_ASYNC_PLUMBING)
			return (struct pp_boundary){
				find_task(job, resumption, resumed,
					  wrapper_of(pp_profile_function(profile, function))),
				at, true
			};
	}
	return (struct pp_boundary){ .task = PP_NONE };
}

bool pp_async_stitch_dotnet_chains(const struct pp_async_image *work,
				   const struct pp_nettrace *trace, const uint64_t *times_ns)
{
	g_autoptr(pp_dotnet_resumptions) resumptions = pp_dotnet_resumptions_read(trace);

	if (resumptions->all->len == 0)
		return false;
	g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct pp_task));
	g_autoptr(GArray) frames = g_array_new(false, false, sizeof(uint32_t));
	g_autoptr(GArray) boundaries = g_array_new(false, false, sizeof(struct pp_boundary));
	g_autofree uint32_t *first_tasks = g_new0(uint32_t, resumptions->all->len);
	struct chain_stitching job = { work, resumptions, tasks, first_tasks, frames };

	make_tasks(&job, times_ns);
	g_autoptr(pp_stitcher) stitcher = pp_stitcher_create(work->profile, tasks);

	for (size_t i = 0; i < work->samples->len; i++) {
		struct pp_sample *sample = work->samples->pdata[i];
		uint32_t resumption = resumption_of(&job, sample, times_ns[i]);

		if (resumption == PP_NONE)
			continue;
		pp_stacks_list(&work->profile->stacks, sample->stack, frames);
		struct pp_boundary boundary = find_boundary(&job, resumption);

		if (boundary.task != PP_NONE)
			pp_stitch(stitcher, frames,
				  g_array_append_val(g_array_set_size(boundaries, 0), boundary),
				  sample);
	}
	return true;
}
