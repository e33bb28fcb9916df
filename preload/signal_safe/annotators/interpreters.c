#include "preload/signal_safe/annotators/interpreters.h"

#include "preload/signal_safe/base/loader.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/capture/annotate.h"
#include "preload/signal_safe/capture/runtime_steps.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/host_signals.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"

struct pp_interpreters pp_own_interpreters;

/*
 * Testing a page costs a system call, and a reader needs a page or two for each frame. So a page is
 * tested when it is first met, which keeps out wild pointers, and trusted from then on. Only a
 * stale pointer to one that has since been unmapped can fault. The sample's guard catches that, and
 * the thread then tests each page in each sample.
 */
static _Atomic uint64_t trusted_avmas[4096];
static struct pp_readable_pages trusted_pages = { trusted_avmas, PP_COUNT_OF(trusted_avmas) };

static void read_with(struct pp_annotation *annotation, void *context)
{
	const struct pp_target *given = annotation->memory.target;
	struct pp_target target = *given;

	target.context = context;
	annotation->memory.target = &target;
	pp_interpreters_read(&pp_own_interpreters, annotation);
	annotation->memory.target = given;
}

static __attribute__((noinline)) void read_carefully(struct pp_annotation *annotation)
{
	struct pp_own_scan scan;

	read_with(annotation, pp_own_scan_begin(&scan));
}

static void annotate(struct pp_annotation *annotation)
{
	struct pp_thread *thread = pp_annotated_thread(annotation);
	struct pp_reader_thread sampled = { thread->tid, thread->pthread, thread->stack_start_avma,
					    thread->stack_end_avma, thread->interpreter_hint };

	annotation->thread = &sampled;
	if (annotation->memory.target->view != pp_view_own_memory)
		pp_interpreters_read(&pp_own_interpreters, annotation);
	else if (thread->capture.is_careful || !pp_faults_are_caught)
		read_carefully(annotation);
	else
		read_with(annotation, &trusted_pages);
	annotation->thread = NULL;
	thread->interpreter_hint = sampled.hint;
}

static enum pp_step step_with(void *context, struct pp_walker *walker,
			      struct pp_unwind_frame *frame, struct pp_unwind_frame *caller_ret)
{
	const struct pp_target *given = walker->space.memory.target;
	struct pp_target target = *given;

	target.context = context;
	walker->space.memory.target = &target;
	enum pp_step result = pp_interpreters_step(&pp_own_interpreters, walker, frame, caller_ret);

	walker->space.memory.target = given;
	return result;
}

static __attribute__((noinline)) enum pp_step step_carefully(struct pp_walker *walker,
							     struct pp_unwind_frame *frame,
							     struct pp_unwind_frame *caller_ret)
{
	struct pp_own_scan scan;

	return step_with(pp_own_scan_begin(&scan), walker, frame, caller_ret);
}

/* A walk is given a stack to read in place on the same terms as a reader is given trusted pages. */
static enum pp_step step(struct pp_walker *walker, struct pp_unwind_frame *frame,
			 struct pp_unwind_frame *caller_ret)
{
	const struct pp_target *target = walker->space.memory.target;

	if (target->view == pp_view_own_memory && target->stack.size > 0)
		return step_with(&trusted_pages, walker, frame, caller_ret);
	if (target->view == pp_view_own_memory && !target->context)
		return step_carefully(walker, frame, caller_ret);
	return pp_interpreters_step(&pp_own_interpreters, walker, frame, caller_ret);
}

static void put(void *context, const struct pp_record *record)
{
	(void)context;
	pp_queue_put(record);
}

static void become_owner(void)
{
	const struct pp_reader_owner owner = {
		.map = pp_map,
		.unmap = pp_unmap,
		.put = put,
		.settings = &pp_process.settings,
		.pid = pp_process.pid,
		.has_seen_start = pp_process.fork_depth == 0 && !pp_process.settings.paused,
	};

	pp_interpreters_set_owner(&pp_own_interpreters, &owner);
}

/* An object that has just been found may have come to the place of an interpreter's. */
static bool is_loaded(void *replaced_avma, struct pp_extent object)
{
	struct pp_loaded_object now;

	return object.avma != *(const uint64_t *)replaced_avma &&
	       pp_loader_find(object.avma + object.size - 1, &now) && now.start_avma == object.avma;
}

static void module_found(uint64_t start_avma, uint64_t end_avma)
{
	struct pp_own_scan scan;
	struct pp_target target = { .view = pp_view_own_memory,
				    .context = pp_own_scan_begin(&scan) };
	struct pp_memory memory = { .target = &target };
	struct pp_elf elf;
	const struct pp_interpreter_reader *reader =
		pp_elf_open(&memory, start_avma, &elf) ? pp_reader_of(&elf) : NULL;

	pp_interpreters_prune(&pp_own_interpreters, is_loaded,
			      &(uint64_t){ reader ? 0 : start_avma });
	if (!reader)
		return;
	become_owner();
	if (!pp_interpreters_add(&pp_own_interpreters, reader, &elf,
				 (struct pp_extent){ start_avma, end_avma - start_avma })) {
		pp_interpreters_prune(&pp_own_interpreters, is_loaded, &start_avma);
		return;
	}
	pp_annotator_enable(PP_ANNOTATOR_INTERPRETERS, annotate);
	if (reader->step)
		pp_runtime_step_enable(PP_STEPPER_INTERPRETERS, step);
}

static void after_fork(void)
{
	if (!pp_own_interpreters.process.owner.put)
		return;
	become_owner();
	pp_interpreters_after_fork(&pp_own_interpreters);
}

const struct pp_component pp_component_interpreters = { .module_found = module_found,
							.after_fork = after_fork };
