#include "outside/sampling/stacks.h"

#include "outside/sampling/interpreted.h"

enum { FIRST_STACK_BYTES = 8 << 10, SPARE_STACK_BYTES = 512, MAX_WALKS = 6 };

/* How much of the time may go to reading the mappings: when a stack needs it, and in any case. */
enum { PARTS_WHEN_NEEDED = 8, PARTS_ALWAYS = 2000 };

/* The context of a struct pp_target. */
struct walk_source {
	struct pp_sampled_image *image;
	bool is_still;
};

static bool find_object(void *context, uint64_t avma, struct pp_object *object_ret)
{
	const struct walk_source *source = context;
	const struct pp_code_module *module = pp_code_map_module(source->image->code, avma);

	if (module)
		*object_ret = module->object;
	return module != NULL;
}

static void want_tables(void *context, uint64_t avma)
{
	const struct walk_source *source = context;
	struct pp_code_module *module = pp_code_map_module(source->image->code, avma);

	if (module)
		module->wants_tables = true;
}

/* Code and the tables through which it calls change seldom, unlike stacks, the heap and .bss. */
static bool is_steady(struct pp_code_map *code, uint64_t avma)
{
	const struct pp_code_module *module = pp_code_map_module(code, avma);

	return module ? avma - module->bias < module->binary->data_end_svma
		      : pp_code_map_mapping(code, avma) != NULL;
}

static bool view(void *context, uint64_t avma, struct pp_view *view_ret)
{
	const struct walk_source *source = context;
	struct pp_sampled_image *image = source->image;
	const struct pp_code_mapping *mapping = pp_code_map_mapping(image->code, avma);

	if (mapping && mapping->module) {
		const struct pp_view *all = &mapping->module->object.image;
		struct pp_cursor code = pp_view_cursor(all, avma);

		*view_ret = (struct pp_view){ code.at, avma,
					      MIN(code.left, mapping->mapped.end_avma - avma) };
		if (view_ret->size >= sizeof(uint64_t))
			return true;
	}
	return (source->is_still || is_steady(image->code, avma)) &&
	       pp_remote_view(image->run->remote, avma, view_ret);
}

static enum pp_step step_by_runtime(struct pp_walker *walker, struct pp_unwind_frame *frame,
				    struct pp_unwind_frame *caller_ret)
{
	const struct walk_source *source = walker->space.memory.target->context;

	return source->is_still ? pp_interpreted_step(source->image, walker, frame, caller_ret)
				: PP_STEP_DECLINED;
}

/* This also has each frame's module written. */
static bool are_all_in_code(struct pp_code_map *code, const struct pp_walk *walk)
{
	bool is_all_code = true;

	for (uint32_t i = walk->shared; i < walk->depth; i++)
		is_all_code &= pp_code_map_module(code, walk->frames[i]) ||
			       pp_code_map_mapping(code, walk->frames[i]);
	return is_all_code;
}

/* Only perf tells of new code, and even then not of a library that is loaded where another was. */
static bool learns_of_code(const struct walk_source *source, const struct pp_walk *walk)
{
	struct pp_code_map *code = source->image->code;
	bool is_all_code = are_all_in_code(code, walk);

	if (pp_interpreted_find(source->image, walk, source->is_still)) {
		source->image->unwinder->runtime_step = step_by_runtime;
		return true;
	}
	if (pp_code_map_load_tables(code))
		return true;
	if (!source->is_still)
		return false;
	if (!pp_code_map_is_current(code, walk->frames, walk->depth))
		return pp_code_map_read(code);
	return pp_code_map_read_within(code, is_all_code && walk->stop == PP_STOP_ROOT
						     ? PARTS_ALWAYS
					     : is_all_code ? PARTS_WHEN_NEEDED * PARTS_WHEN_NEEDED
							   : PARTS_WHEN_NEEDED);
}

struct pp_unwinder *pp_unwinder_of(struct pp_sampled_image *image)
{
	if (!image->unwinder)
		image->unwinder = g_aligned_alloc0(1, sizeof(struct pp_unwinder),
						   _Alignof(struct pp_unwinder));
	return image->unwinder;
}

static void walk_stack(struct pp_outside_thread *thread, const struct pp_regs *regs,
		       struct pp_view stack, bool is_still, struct pp_stream_sample *sample)
{
	struct pp_sampled_image *image = thread->image;
	struct walk_source source = { image, is_still };
	struct pp_target target = { .find_object = find_object,
				    .view = view,
				    .lacks_table = want_tables,
				    .context = &source,
				    .stack = stack,
				    .method = image->run->settings.unwind,
				    .hides_data = !is_still };

	if (!thread->walk) {
		thread->walk = g_malloc(pp_walk_size());
		*thread->walk = (struct pp_walk){ 0 };
	}
	image->code->tid = thread->task.tid;
	for (int walks = 1;; walks++) {
		target.generation = image->code->generation;
		pp_unwind(pp_unwinder_of(image), &target, regs, thread->walk);
		if (walks == MAX_WALKS || !learns_of_code(&source, thread->walk))
			break;
		thread->walk->depth = 0;
	}
	sample->frames = thread->walk->frames;
	sample->depth = thread->walk->depth;
	sample->stop = thread->walk->stop;
	sample->flags |= thread->walk->by_frame_pointer ? PP_SAMPLE_BY_FRAME_POINTER : 0;
	pp_interpreted_annotate(thread, &target, regs, is_still, sample);
}

void pp_stack_of_still(struct pp_outside_thread *thread, const struct pp_regs *regs,
		       struct pp_stream_sample *sample)
{
	struct pp_remote *remote = thread->image->run->remote;
	uint64_t sp = regs->value[PP_REG_SP];

	pp_remote_begin(remote, thread->task.tid);

	struct pp_view stack = pp_remote_stack(remote, sp, thread->stack_bytes ?: FIRST_STACK_BYTES,
					       &thread->habit);

	/* An empty stack may also be one that has not been touched yet. */
	bool is_readable = stack.size > 0 || errno == EFAULT;

	if (is_readable)
		walk_stack(thread, regs, stack, true, sample);
	pp_remote_end(remote);
	if (!is_readable)
		return;

	uint64_t root_sp = pp_walk_sp(thread->walk, 0);

	thread->stack_bytes = root_sp - sp < G_MAXINT32 ? root_sp - sp + SPARE_STACK_BYTES : 0;
}

void pp_stack_of_stopped(struct pp_outside_thread *thread, const struct pp_stopped *stopped,
			 struct pp_stream_sample *sample)
{
	thread->thread_pointer = stopped->thread_pointer;
	pp_stack_of_still(thread, &stopped->regs, sample);
}

bool pp_stack_of_perf(struct pp_outside_thread *thread, const struct pp_perf_record *record,
		      struct pp_stream_sample *sample_ret)
{
	if (!record->regs.known)
		return false;
	/* In an exec or an exit, the registers are of code that has gone. */
	if (record->is_in_kernel &&
	    (!pp_code_map_mapping(thread->image->code, record->regs.value[PP_REG_PC]) ||
	     record->stack.size == 0))
		return false;
	*sample_ret = (struct pp_stream_sample){
		.time_ns = record->time_ns,
		.weight = record->period_ns,
		.flags = PP_SAMPLE_FROM_PERF | (record->is_in_kernel ? PP_SAMPLE_IN_KERNEL : 0),
	};
	pp_remote_begin(thread->image->run->remote, thread->task.tid);
	walk_stack(thread, &record->regs, record->stack, false, sample_ret);
	return true;
}
