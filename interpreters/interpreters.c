#include "interpreters/interpreters.h"

#include "interpreters/base/weave.h"
#include "interpreters/cpython/frames.h"
#include "interpreters/cpython/jit.h"
#include "interpreters/cpython/layout.h"
#include "interpreters/hotspot/frames.h"
#include "interpreters/hotspot/layout.h"
#include "interpreters/hotspot/step.h"
#include "interpreters/perl.h"
#include "interpreters/php.h"
#include "interpreters/ruby/frames.h"
#include "interpreters/ruby/layout.h"

static const struct pp_interpreter_reader readers[] = {
	{ PP_RUNTIME_CPYTHON, "Py_GetVersion", "_PyEval_EvalFrameDefault", pp_cpython_identify,
	  pp_cpython_read, pp_cpython_step },
	{ PP_RUNTIME_PHP, "zend_call_function", "execute_ex", pp_php_identify, pp_php_read,
	  pp_php_step },
	{ PP_RUNTIME_RUBY, "rb_profile_frames", "rb_vm_exec", pp_ruby_identify, pp_ruby_read,
	  pp_ruby_step },
	{ PP_RUNTIME_PERL, "Perl_runops_standard", "Perl_runops_standard", pp_perl_identify,
	  pp_perl_read, NULL },
	{ PP_RUNTIME_HOTSPOT, "gHotSpotVMStructs", NULL, pp_hotspot_identify, pp_hotspot_read,
	  pp_hotspot_step },
};

#define FOR_EACH_SLOT(slot, all)                                                                   \
	for (struct pp_interpreter_slot * (slot) = (all)->slots;                                   \
	     (slot) < (all)->slots + PP_COUNT_OF((all)->slots); (slot)++)

void pp_interpreters_set_owner(struct pp_interpreters *all, const struct pp_reader_owner *owner)
{
	all->process.owner = *owner;
	all->process.functions.owner = &all->process.owner;
}

void pp_interpreters_release(struct pp_interpreters *all)
{
	pp_function_table_release(&all->process.functions);
}

void pp_interpreters_read(struct pp_interpreters *all, struct pp_annotation *annotation)
{
	const struct pp_walk *walk = annotation->walk;

	FOR_EACH_SLOT(slot, all)
	{
		const struct pp_interpreter_reader *reader = slot->reader;
		const struct pp_extent *object = &slot->interpreter.object;

		if (reader && (walk->stop != PP_STOP_ROOT ||
			       pp_place_in_code(walk, (int32_t)walk->depth - 1, object->avma,
						object->size) != PP_PLACE_NONE))
			reader->read(&slot->interpreter, annotation);
	}
}

enum pp_step pp_interpreters_step(struct pp_interpreters *all, struct pp_walker *walker,
				  struct pp_unwind_frame *frame, struct pp_unwind_frame *caller_ret)
{
	enum pp_step result = PP_STEP_DECLINED;

	FOR_EACH_SLOT(slot, all)
	{
		const struct pp_interpreter_reader *reader = slot->reader;

		if (reader && reader->step && result == PP_STEP_DECLINED)
			result = reader->step(&slot->interpreter, walker, frame, caller_ret);
	}
	return result;
}

const struct pp_interpreter_reader *pp_reader_of(const struct pp_elf *elf)
{
	const char *exports[PP_COUNT_OF(readers)];

	for (size_t i = 0; i < PP_COUNT_OF(readers); i++)
		exports[i] = readers[i].export;
	size_t index = pp_elf_first_export(elf, exports, PP_COUNT_OF(readers));

	return index < PP_COUNT_OF(readers) ? &readers[index] : NULL;
}

static void release_slot(struct pp_interpreter_slot *slot)
{
	slot->reader = NULL;
	slot->key = 0;
}

/* Tells an object from another that comes to the same addresses. Never 0. */
static uint64_t key_of(const struct pp_interpreter_reader *reader, const struct pp_elf *elf,
		       const struct pp_interpreter *found)
{
	uint64_t key = pp_hash_pair(found->object.avma, found->object.size);

	for (size_t i = 0; i < sizeof(found->version); i++)
		key = pp_hash_pair(key, (uint8_t)found->version[i]);
	return pp_hash_pair(key, pp_elf_export(elf, reader->export)) | 1;
}

/*
 * Two handlers may find one object at once, and a forked child finds each again. Only the one that
 * takes the slot fills it in, so the facts never change back under a third that reads them.
 */
static struct pp_interpreter *publish(struct pp_interpreters *all,
				      const struct pp_interpreter_reader *reader,
				      const struct pp_interpreter *found, uint64_t key)
{
	FOR_EACH_SLOT(slot, all)
	{
		if (slot->reader && slot->key != key &&
		    slot->interpreter.object.avma == found->object.avma)
			release_slot(slot);
	}
	FOR_EACH_SLOT(slot, all)
	{
		if (slot->key == key)
			return &slot->interpreter;
	}
	FOR_EACH_SLOT(slot, all)
	{
		uint64_t other_key = 0;

		if (atomic_compare_exchange_strong(&slot->key, &other_key, key)) {
			slot->interpreter = *found;
			slot->reader = reader;
		}
		if (other_key == 0 || other_key == key)
			return &slot->interpreter;
	}
	return NULL;
}

struct pp_interpreter *pp_interpreters_add(struct pp_interpreters *all,
					   const struct pp_interpreter_reader *reader,
					   const struct pp_elf *elf, struct pp_extent object)
{
	const struct pp_reader_owner *owner = &all->process.owner;
	struct pp_interpreter found = { .process = &all->process, .object = object };
	enum pp_identity identity = owner->settings->runtimes & 1U << reader->runtime
					    ? reader->identify(elf, &found)
					    : PP_IS_OTHER_OBJECT;

	if (identity == PP_IS_OTHER_OBJECT)
		return NULL;
	pp_owner_put(owner,
		     &(struct pp_record){ .type = PP_RECORD_RUNTIME,
					  .runtime = { reader->runtime, identity == PP_IS_READABLE,
						       pp_text_bytes(found.version) } });
	return identity == PP_IS_READABLE
		       ? publish(all, reader, &found, key_of(reader, elf, &found))
		       : NULL;
}

void pp_interpreters_prune(struct pp_interpreters *all,
			   bool (*is_loaded)(void *context, struct pp_extent object), void *context)
{
	FOR_EACH_SLOT(slot, all)
	{
		if (slot->reader && !is_loaded(context, slot->interpreter.object))
			release_slot(slot);
	}
}

void pp_interpreters_after_fork(struct pp_interpreters *all)
{
	FOR_EACH_SLOT(slot, all)
	{
		if (slot->key && !slot->reader)
			release_slot(slot);
	}
}
