/*
 * Finds the interpreters among the objects that stacks pass through, and is the annotator that runs
 * their readers. Async-signal-safe.
 */
#include "preload/signal_safe/base/loader.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/capture/runtime_steps.h"
#include "preload/signal_safe/interpreters/cpython_frames.h"
#include "preload/signal_safe/interpreters/cpython_jit.h"
#include "preload/signal_safe/interpreters/cpython_layout.h"
#include "preload/signal_safe/interpreters/hotspot_frames.h"
#include "preload/signal_safe/interpreters/hotspot_layout.h"
#include "preload/signal_safe/interpreters/hotspot_step.h"
#include "preload/signal_safe/interpreters/perl.h"
#include "preload/signal_safe/interpreters/php.h"
#include "preload/signal_safe/interpreters/reader.h"
#include "preload/signal_safe/interpreters/ruby_frames.h"
#include "preload/signal_safe/interpreters/ruby_layout.h"
#include "preload/signal_safe/interpreters/weave.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/host_signals.h"
#include "preload/signal_safe/state/record_queue.h"
#include "preload/signal_safe/state/runtimes.h"

static const struct pp_interpreter_reader readers[] = {
	{ PP_RUNTIME_CPYTHON, "Py_GetVersion", pp_cpython_identify, pp_cpython_read,
	  pp_cpython_step },
	{ PP_RUNTIME_PHP, "zend_call_function", pp_php_identify, pp_php_read, pp_php_step },
	{ PP_RUNTIME_RUBY, "rb_profile_frames", pp_ruby_identify, pp_ruby_read, pp_ruby_step },
	{ PP_RUNTIME_PERL, "Perl_runops_standard", pp_perl_identify, pp_perl_read, NULL },
	{ PP_RUNTIME_HOTSPOT, "gHotSpotVMStructs", pp_hotspot_identify, pp_hotspot_read,
	  pp_hotspot_step },
};

static struct interpreter_slot {
	_Atomic uint64_t start_avma;			    /* of its object; 0 while it is free */
	const struct pp_interpreter_reader *_Atomic reader; /* NULL until the rest is filled in */
	struct pp_interpreter interpreter;
} slots[4];

#define FOR_EACH_SLOT(slot)                                                                        \
	for (struct interpreter_slot * (slot) = slots; (slot) < slots + PP_COUNT_OF(slots);        \
	     (slot)++)

static void run_readers(struct pp_annotation *annotation)
{
	const struct pp_walk *walk = annotation->walk;

	FOR_EACH_SLOT(slot)
	{
		const struct pp_interpreter_reader *reader = slot->reader;
		const struct pp_extent *object = &slot->interpreter.object;

		if (reader && (walk->stop != PP_STOP_ROOT ||
			       pp_place_in_code(walk, (int32_t)walk->depth - 1, object->avma,
						object->size) != PP_PLACE_NONE))
			reader->read(&slot->interpreter, annotation);
	}
}

static void run_readers_with(struct pp_annotation *annotation, struct pp_readable_pages *pages)
{
	const struct pp_target *given = annotation->memory.target;
	struct pp_target target = *given;

	target.context = pages;
	annotation->memory.target = &target;
	run_readers(annotation);
	annotation->memory.target = given;
}

static __attribute__((noinline)) void run_readers_carefully(struct pp_annotation *annotation)
{
	_Atomic uint64_t avmas[64] = { 0 };

	run_readers_with(annotation, &(struct pp_readable_pages){ avmas, PP_COUNT_OF(avmas) });
}

/*
 * Testing a page costs a system call, and a reader needs a page or two for each frame. So a page is
 * tested when it is first met, which keeps out wild pointers, and trusted from then on. Only a
 * stale pointer to one that has since been unmapped can fault. The sample's guard catches that, and
 * the thread then tests each page in each sample.
 */
static _Atomic uint64_t trusted_avmas[4096];
static struct pp_readable_pages trusted_pages = { trusted_avmas, PP_COUNT_OF(trusted_avmas) };

static void annotate(struct pp_annotation *annotation)
{
	if (annotation->memory.target->view != pp_view_own_memory)
		run_readers(annotation);
	else if (annotation->thread->capture.is_careful || !pp_faults_are_caught)
		run_readers_carefully(annotation);
	else
		run_readers_with(annotation, &trusted_pages);
}

/* A walk is given a stack to read in place on the same terms as a reader is given trusted pages. */
static enum pp_step step(struct pp_walker *walker, struct pp_unwind_frame *frame,
			 struct pp_unwind_frame *caller_ret)
{
	const struct pp_target *given = walker->space.memory.target;
	struct pp_target target = *given;
	enum pp_step result = PP_STEP_DECLINED;

	if (target.view == pp_view_own_memory && target.stack.size > 0)
		target.context = &trusted_pages;
	walker->space.memory.target = &target;
	FOR_EACH_SLOT(slot)
	{
		const struct pp_interpreter_reader *reader = slot->reader;

		if (reader && reader->step && result == PP_STEP_DECLINED)
			result = reader->step(&slot->interpreter, walker, frame, caller_ret);
	}
	walker->space.memory.target = given;
	return result;
}

/* Two handlers may find one object at once, and a forked child finds each again. */
static struct interpreter_slot *claim_slot(uint64_t start_avma)
{
	FOR_EACH_SLOT(slot)
	{
		if (slot->start_avma == start_avma)
			return slot;
	}
	FOR_EACH_SLOT(slot)
	{
		uint64_t other_avma = 0;

		if (atomic_compare_exchange_strong(&slot->start_avma, &other_avma, start_avma) ||
		    other_avma == start_avma)
			return slot;
	}
	return NULL;
}

static void begin_reading(const struct pp_interpreter_reader *reader,
			  const struct pp_interpreter *interpreter)
{
	struct interpreter_slot *slot = claim_slot(interpreter->object.avma);

	if (!slot)
		return;
	slot->interpreter = *interpreter;
	slot->reader = reader;
	pp_annotator_enable(PP_ANNOTATOR_INTERPRETERS, annotate);
	if (reader->step)
		pp_runtime_step_enable(PP_STEPPER_INTERPRETERS, step);
}

/* NULL for nearly every object, so this is all that most programs pay for the readers. */
static const struct pp_interpreter_reader *reader_of(const struct pp_elf *elf)
{
	const char *exports[PP_COUNT_OF(readers)];

	for (size_t i = 0; i < PP_COUNT_OF(readers); i++)
		exports[i] = readers[i].export;
	size_t index = pp_elf_first_export(elf, exports, PP_COUNT_OF(readers));

	return index < PP_COUNT_OF(readers) ? &readers[index] : NULL;
}

static bool identify(struct pp_extent object)
{
	_Atomic uint64_t avmas[16] = { 0 };
	struct pp_readable_pages pages = { avmas, PP_COUNT_OF(avmas) };
	struct pp_target target = { .view = pp_view_own_memory, .context = &pages };
	struct pp_memory memory = { .target = &target };
	struct pp_elf elf;
	const struct pp_interpreter_reader *reader =
		pp_elf_open(&memory, object.avma, &elf) ? reader_of(&elf) : NULL;

	if (!reader || !pp_runtime_is_wanted(reader->runtime))
		return false;
	struct pp_interpreter found = { .object = object };
	enum pp_identity identity = reader->identify(&elf, &found);

	if (identity == PP_IS_OTHER_OBJECT)
		return false;
	pp_queue_put(&(struct pp_record){ .type = PP_RECORD_RUNTIME,
					  .runtime = { reader->runtime, identity == PP_IS_READABLE,
						       pp_text_bytes(found.version) } });
	if (identity == PP_IS_READABLE)
		begin_reading(reader, &found);
	return identity == PP_IS_READABLE;
}

static void release_slot(struct interpreter_slot *slot)
{
	slot->reader = NULL;
	slot->start_avma = 0;
}

/* The slots of interpreters that have been unloaded are released too. */
static void module_found(uint64_t start_avma, uint64_t end_avma)
{
	FOR_EACH_SLOT(slot)
	{
		const struct pp_extent *object = &slot->interpreter.object;
		struct pp_loaded_object now;

		if (slot->reader && (!pp_loader_find(object->avma + object->size - 1, &now) ||
				     now.start_avma != object->avma))
			release_slot(slot);
	}
	if (identify((struct pp_extent){ start_avma, end_avma - start_avma }))
		return;
	FOR_EACH_SLOT(slot)
	{
		if (slot->start_avma == start_avma)
			release_slot(slot);
	}
}

const struct pp_component pp_component_interpreters = { .module_found = module_found };
