#include "analyze/passes/stitch.h"

#include "format/stream/records.h"

enum chain_status { UNSEEN, ON_PATH, CHAINED, IN_CYCLE };

/* The stack of a task's parents, down to the task itself. */
struct task_chain {
	uint32_t stack;
	uint16_t length; /* up to two more than the limit */
	uint8_t status;
};

struct pp_stitcher {
	struct pp_profile *profile;
	const struct pp_task *tasks;
	struct task_chain *chains;
	GArray *path;
};

struct pp_stitcher *pp_stitcher_create(struct pp_profile *profile, const GArray *tasks)
{
	struct pp_stitcher stitcher = { profile, (const void *)tasks->data,
					g_new0(struct task_chain, tasks->len),
					g_array_new(false, false, sizeof(uint32_t)) };

	return g_memdup2(&stitcher, sizeof(stitcher));
}

void pp_stitcher_destroy(struct pp_stitcher *stitcher)
{
	g_free(stitcher->chains);
	g_array_unref(stitcher->path);
	g_free(stitcher);
}

uint32_t pp_task_frame(struct pp_profile *profile, const char *name)
{
	struct pp_frame frame = *pp_profile_frame(profile, pp_profile_add_label(profile, name));

	frame.is_stitched = true;
	return pp_profile_add_frame(profile, &frame);
}

/* The chain of a child of `chain`. At the limit, the child replaces the last task. */
static struct task_chain lengthen(struct pp_profile *profile, struct task_chain chain,
				  uint32_t frame)
{
	if (chain.status != CHAINED || frame == PP_NONE)
		return chain;
	if (chain.length > PP_STITCH_MAX_CHAIN) {
		chain.stack = pp_stacks_parent(&profile->stacks, chain.stack);
		chain.length--;
	} else if (chain.length == PP_STITCH_MAX_CHAIN) {
		chain.stack = pp_stacks_push(&profile->stacks, chain.stack,
					     pp_task_frame(profile, PP_TASK_ELISION));
		chain.length++;
	}
	return (struct task_chain){ pp_stacks_push(&profile->stacks, chain.stack, frame),
				    chain.length + 1, CHAINED };
}

/* `task` may be PP_NONE. Each task is worked out once. */
static struct task_chain chain_of(struct pp_stitcher *stitcher, uint32_t task)
{
	struct task_chain chain = { .stack = PP_EMPTY_STACK, .status = CHAINED };
	GArray *path = g_array_set_size(stitcher->path, 0);

	for (; task != PP_NONE && stitcher->chains[task].status == UNSEEN;
	     task = stitcher->tasks[task].parent) {
		stitcher->chains[task].status = ON_PATH;
		g_array_append_val(path, task);
	}
	if (task != PP_NONE)
		chain = stitcher->chains[task];
	if (chain.status == ON_PATH)
		chain.status = IN_CYCLE;
	for (size_t i = path->len; i-- > 0;) {
		task = g_array_index(path, uint32_t, i);
		chain = lengthen(stitcher->profile, chain, stitcher->tasks[task].frame);
		stitcher->chains[task] = chain;
	}
	return chain;
}

/* The same frames, under `root`. */
static uint32_t put_under(struct pp_stitcher *stitcher, uint32_t root, uint32_t stack)
{
	struct pp_stacks *stacks = &stitcher->profile->stacks;

	pp_stacks_list(stacks, stack, stitcher->path);
	stack = pp_stacks_push(stacks, PP_EMPTY_STACK, root);
	for (size_t i = 0; i < stitcher->path->len; i++)
		stack = pp_stacks_push(stacks, stack, g_array_index(stitcher->path, uint32_t, i));
	return stack;
}

/*
 * How many boundaries, from the innermost, have their parent at the next one. There the parent runs
 * its child itself, and its frames are true callers. Any other frames lower down are not: they are
 * the scheduler's, or those of a finished child that has resumed its parent.
 */
static size_t count_nested(const struct pp_stitcher *stitcher, const struct pp_boundary *boundaries,
			   size_t count)
{
	size_t nested = 0;

	while (nested + 1 < count && boundaries[nested + 1].task != PP_NONE &&
	       boundaries[nested + 1].task == stitcher->tasks[boundaries[nested].task].parent)
		nested++;
	return nested;
}

void pp_stitch(struct pp_stitcher *stitcher, const GArray *frames, const GArray *boundaries,
	       struct pp_sample *sample)
{
	struct pp_stacks *stacks = &stitcher->profile->stacks;
	const struct pp_boundary *inner = (const void *)boundaries->data;

	if (inner->task == PP_NONE || chain_of(stitcher, inner->task).status == IN_CYCLE) {
		sample->flags |= PP_SAMPLE_UNSTITCHED;
		return;
	}
	size_t left = 1 + count_nested(stitcher, inner, boundaries->len);
	uint32_t stack = chain_of(stitcher, stitcher->tasks[inner[left - 1].task].parent).stack;
	uint32_t at = inner[left - 1].first;

	// A walk that was cut below the boundary has lost nothing but the scheduler.
	if (at > 0)
		sample->stop = PP_STOP_ROOT;
	else if (sample->stop != PP_STOP_ROOT)
		stack = put_under(stitcher, g_array_index(frames, uint32_t, at++), stack);
	for (;; at++) {
		for (; left > 0 && inner[left - 1].first <= at; left--) {
			uint32_t frame = stitcher->tasks[inner[left - 1].task].frame;

			if (!inner[left - 1].is_on_stack && frame != PP_NONE)
				stack = pp_stacks_push(stacks, stack, frame);
		}
		if (at >= frames->len)
			break;
		stack = pp_stacks_push(stacks, stack, g_array_index(frames, uint32_t, at));
	}
	sample->stack = stack;
	sample->flags |= PP_SAMPLE_STITCHED;
}
