/*
 * Page faults on an object's unwind tables cost the handler far more than a walk does. The sampler
 * takes them instead, at its first round after a stack has gone through the object. Only objects
 * from the start are safe to read unasked: libc unloads its gconv modules with no dlclose.
 * Context: the sampler.
 */
#include "preload/blocking/unload_guard.h"
#include "preload/sampler/proc/memory.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/modules.h"
#include "unwind/memory/target.h"
#include "unwind/unwinder.h"

static uint64_t waiting[16];
static uint32_t waiting_count;

static void note_module(const struct pp_record *record)
{
	if (record->type == PP_RECORD_MODULE && waiting_count < PP_COUNT_OF(waiting))
		waiting[waiting_count++] = record->module.start_avma;
}

static void prepare_waiting(void *argument __attribute__((unused)))
{
	const struct pp_target target = pp_modules_target();

	while (waiting_count > 0) {
		if (pp_modules_is_permanent(waiting[--waiting_count]))
			pp_unwind_prepare(&pp_own_unwinder, &target, waiting[waiting_count]);
	}
}

static uint64_t prepare_modules(uint64_t now_ns __attribute__((unused)))
{
	if (waiting_count == 0 || !pp_unload_guard_try())
		return PP_NEVER;
	pp_sampler_guard_run(prepare_waiting, NULL);
	pp_unload_guard_release();
	return PP_NEVER;
}

const struct pp_component pp_component_prefault = { .observe = note_module,
						    .poll = prepare_modules };
