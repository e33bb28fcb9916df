/*
 * The table that preprof.h looks for, with pausing, thread states and runtime events.
 * Context: the program's threads.
 */
#include "preload/host/api/api.h"
#include "preload/blocking/mailbox.h"
#include "preload/host/api/arguments.h"
#include "preload/host/api/code.h"
#include "preload/host/api/tasks.h"
#include "preload/host/libc/interpose.h"
#include "preload/host/requests/sampler.h"
#include "preload/sampler/main/jobs.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/sys.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"
#include "preload/signal_safe/state/thread.h"

/* Other libraries' constructors run before ours, and may already have paused or resumed. */
static _Atomic enum { NO_REQUEST, PAUSE, RESUME } early_request;

static void set_paused(bool is_paused)
{
	if (pp_is_own_process())
		pp_sampler_call((struct pp_job){ pp_job_set_paused, { is_paused } });
	else if (!pp_is_active())
		early_request = is_paused ? PAUSE : RESUME;
}

static void pause_sampling(void)
{
	set_paused(true);
}

static void resume_sampling(void)
{
	set_paused(false);
}

static inline void set_mark(enum pp_mark mark)
{
	struct pp_thread *thread = pp_self;

	if (thread)
		thread->mark = mark;
}

static void mark_managed(void)
{
	set_mark(PP_MARK_MANAGED);
}

static void mark_external(void)
{
	set_mark(PP_MARK_EXTERNAL);
}

static void mark_trapped(void)
{
	set_mark(PP_MARK_TRAPPED);
}

static uint32_t own_tid(void)
{
	return pp_self ? pp_self->tid : (uint32_t)pp_sys(gettid);
}

static uint64_t optional(uint64_t value, bool is_known)
{
	return value != 0 || is_known ? pp_known((int64_t)value) : 0;
}

static void report_suspension(const struct preprof_suspension *given, size_t size)
{
	struct preprof_suspension it;

	if (pp_api_take(&it, sizeof(it), given, size))
		pp_queue_put(&(struct pp_record){
			.type = PP_RECORD_PAUSE,
			.time_ns = it.end_ns,
			.pause = { .runtime = PP_RUNTIME_API,
				   .start_ns = it.start_ns,
				   .tid = own_tid(),
				   .stopped_ns = it.stopped_ns },
		});
}

static void report_collection(const struct preprof_collection *given, size_t size)
{
	struct preprof_collection it;

	if (!pp_api_take(&it, sizeof(it), given, size))
		return;
	struct pp_record record = { .type = PP_RECORD_COLLECTION };

	record.time_ns = it.end_ns;
	record.collection.runtime = PP_RUNTIME_API;
	record.collection.start_ns = it.start_ns;
	record.collection.tid = own_tid();
	record.collection.type = it.type == PREPROF_COLLECTION_BACKGROUND ? PP_COLLECTION_BACKGROUND
				 : it.type == PREPROF_COLLECTION_FOREGROUND
					 ? PP_COLLECTION_FOREGROUND
					 : PP_COLLECTION_BLOCKING;
	record.collection.number = optional(it.number, false);
	record.collection.generation = optional(it.generation, it.known & PREPROF_KNOWN_GENERATION);
	record.collection.heap_after_bytes =
		optional(it.heap_after_bytes, it.known & PREPROF_KNOWN_HEAP_AFTER);
	record.collection.promoted_bytes =
		optional(it.promoted_bytes, it.known & PREPROF_KNOWN_PROMOTED);
	record.collection.allocated_bytes =
		optional(it.allocated_bytes, it.known & PREPROF_KNOWN_ALLOCATED);
	record.collection.reason = pp_api_text(it.reason);
	pp_queue_put(&record);
}

static void report_compilation(const struct preprof_compilation *given, size_t size)
{
	struct preprof_compilation it;

	if (!pp_api_take(&it, sizeof(it), given, size))
		return;
	struct pp_record record = { .type = PP_RECORD_COMPILATION };

	record.time_ns = it.end_ns;
	record.compilation.runtime = PP_RUNTIME_API;
	record.compilation.start_ns = it.start_ns;
	record.compilation.tid = own_tid();
	record.compilation.compiled_in =
		it.flags & PREPROF_COMPILATION_FOREGROUND   ? PP_COMPILED_FOREGROUND
		: it.flags & PREPROF_COMPILATION_BACKGROUND ? PP_COMPILED_BACKGROUND
							    : PP_COMPILED_UNKNOWN;
	record.compilation.il_bytes = optional(it.bytecode_size, false);
	record.compilation.native_bytes = optional(it.native_size, false);
	record.compilation.name = pp_api_text(it.name);
	record.compilation.module = pp_api_text(it.module);
	record.compilation.tier = pp_api_text(it.tier);
	pp_queue_put(&record);
}

static void report_inlining(const char *method, const char *callee, const char *refusal)
{
	pp_queue_put(&(struct pp_record){
		.type = PP_RECORD_INLINING,
		.inlining = { .has_failed = refusal != NULL,
			      .method = pp_api_text(method),
			      .caller = pp_api_text(method),
			      .callee = pp_api_text(callee),
			      .reason = pp_api_text(refusal) },
	});
}

static void report_allocation(const char *type, uint64_t bytes)
{
	pp_queue_put(&(struct pp_record){
		.type = PP_RECORD_ALLOCATION,
		.allocation = { .bytes = bytes, .type = pp_api_text(type) },
	});
}

PP_EXPORT const struct preprof_functions preprof_interface = {
	.size = sizeof(struct preprof_functions),
	.now = pp_now_ns,
	.pause = pause_sampling,
	.resume = resume_sampling,
	.code_load = pp_api_code_load,
	.code_move = pp_api_code_move,
	.code_unload = pp_api_code_unload,
	.managed_enter = mark_managed,
	.managed_leave = mark_external,
	.trap_begin = mark_trapped,
	.trap_end = mark_managed,
	.report_suspension = report_suspension,
	.report_collection = report_collection,
	.report_compilation = report_compilation,
	.report_inlining = report_inlining,
	.report_allocation = report_allocation,
	.task_create = pp_api_task_create,
	.task_resume = pp_api_task_resume,
	.task_switch = pp_api_task_switch,
	.task_suspend = pp_api_task_suspend,
	.task_complete = pp_api_task_complete,
	.task_current = pp_api_task_current,
};

extern const struct preprof_functions pp_own_interface __attribute__((alias("preprof_interface")));

static void started(void)
{
	if (early_request != NO_REQUEST)
		set_paused(early_request == PAUSE);
}

const struct pp_component pp_component_api = { .started = started };
