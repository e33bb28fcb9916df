#include "preload/sampler/record/queued.h"

#include <string.h>

#include "preload/sampler/binaries/module_file.h"
#include "preload/sampler/record/catalog.h"
#include "preload/sampler/record/obstacle.h"
#include "preload/sampler/record/sinks.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/counters.h"
#include "preload/signal_safe/state/modules.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"

static struct pp_record exec_record;
static char *exec_blobs; /* NULL while no EXEC is held back */

static size_t exec_blobs_size(void)
{
	return exec_record.child.arguments.size + exec_record.child.path.size + 1;
}

void pp_queued_write_exec(void)
{
	if (!exec_blobs)
		return;
	exec_record.time_ns = pp_now_ns();
	pp_sinks_put(&exec_record);
	pp_unmap(exec_blobs, exec_blobs_size());
	exec_blobs = NULL;
}

static void hold_back_exec(const struct pp_record *record)
{
	struct pp_bytes arguments = record->child.arguments, path = record->child.path;

	pp_queued_write_exec();
	exec_record = *record;
	exec_blobs = pp_map(exec_blobs_size());
	if (!exec_blobs)
		return;
	exec_record.child.arguments.data = memcpy(exec_blobs, arguments.data, arguments.size);
	exec_record.child.path.data = memcpy(exec_blobs + arguments.size, path.data, path.size);
}

/* A forked child announces its modules again. Its sinks got from the catalog those that stay. */
static bool is_inherited(const struct pp_module_record *module)
{
	struct pp_record known = { .module.end_avma = module->start_avma };

	return pp_modules_is_permanent(module->start_avma) && pp_catalog_next_module(&known) &&
	       known.module.start_avma == module->start_avma &&
	       known.module.end_avma == module->end_avma;
}

static void write_record(const struct pp_record *record)
{
	struct pp_record resolved = *record;

	/* It is not yet in the form of the file; see blocking/heap/changes.h. */
	if (record->type == PP_RECORD_HEAP_EVENTS) {
		PP_COMPONENTS_CALL(observe, record);
		return;
	}
	if (record->type == PP_RECORD_CHILD || record->type == PP_RECORD_EXEC)
		resolved.child.obstacle = pp_obstacle_find(record);
	if (record->type == PP_RECORD_EXEC && record->child.pid == pp_process.pid) {
		hold_back_exec(&resolved);
		return;
	}
	if (record->type == PP_RECORD_MODULE && is_inherited(&record->module))
		return;
	if (record->type == PP_RECORD_MODULE)
		pp_module_file_identify(&resolved);
	pp_sinks_put(&resolved);
}

void pp_queued_write(void)
{
	pp_queue_drain(write_record);
	PP_COMPONENTS_CALL(queue_drained);
	pp_counters_drain(pp_sinks_put);
}

static void after_fork(void)
{
	exec_blobs = NULL;
}

const struct pp_component pp_component_queued = { .sampler_after_fork = after_fork };
