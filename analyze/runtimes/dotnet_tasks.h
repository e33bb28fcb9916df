/* What .NET's task events say: who awaits each task, and which tasks a thread ran at any time. */
#ifndef PP_ANALYZE_RUNTIMES_DOTNET_TASKS_H
#define PP_ANALYZE_RUNTIMES_DOTNET_TASKS_H

#include "analyze/model/profile.h"
#include "format/readers/nettrace.h"

enum pp_dotnet_task_kind {
	PP_DOTNET_UNNAMED,  /* its beginning was not seen */
	PP_DOTNET_METHOD,   /* named after its state machine: "<Method>d__5" */
	PP_DOTNET_DELEGATE, /* Task.Run or ContinueWith, named after the method that it calls */
	PP_DOTNET_UNWRAP,   /* a proxy for the task that a delegate returns */
	PP_DOTNET_PROMISE,  /* runs no code: "Task.WhenAll", "Task.Delay" */
};

struct pp_dotnet_task {
	const char *name; /* equal names are equal pointers */
	uint32_t parent;  /* the first to await it, or PP_NONE */
	uint8_t kind;
	bool is_adopted; /* never seen awaited; `parent` began it and ran until it ended */
	bool has_child_with_code;
	bool may_have_lost_parent; /* events were dropped while it lived */
};

/* One period in which a thread ran a task without suspending it. */
struct pp_dotnet_run {
	uint32_t task;
	uint32_t outer; /* the run that it is nested in, or PP_NONE */
	bool is_over;
};

typedef struct pp_dotnet_tasks {
	GArray *tasks; /* struct pp_dotnet_task */
	GArray *runs;  /* struct pp_dotnet_run */

	/* Private. */
	GHashTable *threads;
	GStringChunk *names;
} pp_dotnet_tasks;

/*
 * Time and memory are in proportion to the events, which may be garbage. The tasks' parents may
 * form cycles.
 */
struct pp_dotnet_tasks *pp_dotnet_tasks_read(const struct pp_nettrace *trace);
void pp_dotnet_tasks_destroy(struct pp_dotnet_tasks *tasks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_dotnet_tasks, pp_dotnet_tasks_destroy)

/* The innermost run on that thread at that time; PP_NONE if there is none, or events were lost. */
uint32_t pp_dotnet_run_at(const struct pp_dotnet_tasks *tasks, uint32_t tid, uint64_t time_ns);

#endif
