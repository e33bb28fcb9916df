#include "analyze/runtimes/dotnet_tasks.h"

#include "analyze/runtimes/dotnet_event.h"
#include "analyze/runtimes/run_timeline.h"

enum {
	// Event ids of System.Threading.Tasks.TplEventSource.
	WAIT_BEGIN = 10,
	OPERATION_BEGIN = 14,
	OPERATION_END = 15,
	OPERATION_RELATION = 16,
	WORK_BEGIN = 17,
	WORK_END = 18,
};
enum { WAIT_IS_AWAIT = 2 };
enum { RELATION_JOIN = 1, RELATION_CHOICE = 2 };
enum { WORK_NOTIFIES = 0, WORK_EXECUTES = 2 };

/*
 * What lies between a TraceSynchronousWorkBegin and its end: a task's code is executing, or its
 * completion is being announced to those that wait for it. These nest.
 */
struct clr_work_item {
	uint32_t task, kind;
	uint32_t outer_run;
	uint32_t older_tasks; /* how many there were when it began */
};

struct clr_task_thread {
	GArray *timeline, *works;
	uint64_t last_ns; /* of its latest event */
	uint32_t run, last_begun;
};

/* What is needed of a task only while reading. */
struct task_origin {
	uint32_t run;	   /* whose own code began it */
	uint32_t previous; /* the one that began before it on its thread */
	uint32_t losses_at_begin, losses_at_end;
	bool ended_in_run;
};

struct clr_task_reader {
	struct pp_dotnet_tasks *result;
	GHashTable *by_id; /* one more than the task */
	GArray *origins;
	uint32_t losses;
};

static void thread_destroy(void *pointer)
{
	struct clr_task_thread *thread = pointer;

	g_array_unref(thread->timeline);
	g_array_unref(thread->works);
	g_free(thread);
}

static struct clr_task_thread *thread_of(const struct clr_task_reader *reader, uint32_t tid)
{
	struct clr_task_thread *thread =
		g_hash_table_lookup(reader->result->threads, GUINT_TO_POINTER(tid));

	if (!thread) {
		thread = g_new(struct clr_task_thread, 1);
		*thread = (struct clr_task_thread){
			pp_run_timeline_create(),
			g_array_new(false, false, sizeof(struct clr_work_item)), 0, PP_NONE, PP_NONE
		};
		g_hash_table_insert(reader->result->threads, GUINT_TO_POINTER(tid), thread);
	}
	return thread;
}

static struct pp_dotnet_task *task_at(const struct clr_task_reader *reader, uint32_t task)
{
	return &g_array_index(reader->result->tasks, struct pp_dotnet_task, task);
}

static struct task_origin *origin_of(const struct clr_task_reader *reader, uint32_t task)
{
	return &g_array_index(reader->origins, struct task_origin, task);
}

static uint32_t add_task(struct clr_task_reader *reader, uint32_t id)
{
	struct pp_dotnet_task task = { .name = "", .parent = PP_NONE };
	struct task_origin origin = { PP_NONE, PP_NONE, reader->losses, PP_NONE, false };

	g_array_append_val(reader->result->tasks, task);
	g_array_append_val(reader->origins, origin);
	g_hash_table_insert(reader->by_id, GUINT_TO_POINTER(id),
			    GUINT_TO_POINTER(reader->origins->len));
	return reader->origins->len - 1;
}

static uint32_t task_of(struct clr_task_reader *reader, uint32_t id)
{
	uint32_t known = GPOINTER_TO_UINT(g_hash_table_lookup(reader->by_id, GUINT_TO_POINTER(id)));

	return known ? known - 1 : add_task(reader, id);
}

static struct pp_dotnet_run *run_at(const struct clr_task_reader *reader, uint32_t run)
{
	return &g_array_index(reader->result->runs, struct pp_dotnet_run, run);
}

static uint32_t task_of_run(const struct clr_task_reader *reader, uint32_t run)
{
	return run == PP_NONE ? PP_NONE : run_at(reader, run)->task;
}

static const struct clr_work_item *innermost_work(const struct clr_task_thread *thread)
{
	GArray *works = thread->works;

	return works->len > 0 ? &g_array_index(works, struct clr_work_item, works->len - 1) : NULL;
}

/*
 * The run whose own code the thread is executing. PP_NONE while it announces a completion, since it
 * then runs the continuations of other tasks.
 */
static uint32_t acting_run(const struct clr_task_thread *thread)
{
	const struct clr_work_item *work = innermost_work(thread);

	return work && work->kind == WORK_EXECUTES ? thread->run : PP_NONE;
}

static void set_run(struct clr_task_thread *thread, uint64_t time_ns, uint32_t run)
{
	pp_run_timeline_set(thread->timeline, time_ns, run);
	thread->run = run;
}

static void set_parent(struct clr_task_reader *reader, uint32_t task, uint32_t parent)
{
	if (task_at(reader, task)->parent == PP_NONE)
		task_at(reader, task)->parent = parent;
}

static void begin_operation(struct clr_task_reader *reader, struct clr_task_thread *thread,
			    uint32_t id, char *text)
{
	static const struct {
		const char *prefix;
		enum pp_dotnet_task_kind kind;
	} kinds[] = {
		{ "Async: ", PP_DOTNET_METHOD },
		{ "Task: ", PP_DOTNET_DELEGATE },
		{ "Task.ContinueWith: ", PP_DOTNET_DELEGATE },
		{ "Task.Unwrap", PP_DOTNET_UNWRAP },
		{ "", PP_DOTNET_PROMISE },
	};
	uint32_t task = task_of(reader, id);
	size_t i = 0;

	// Ids have 32 bits, and so come again.
	if (task_at(reader, task)->kind != PP_DOTNET_UNNAMED)
		task = add_task(reader, id);
	while (!g_str_has_prefix(text, kinds[i].prefix))
		i++;
	text[strcspn(text, "`")] = '\0';
	task_at(reader, task)->kind = kinds[i].kind;
	task_at(reader, task)->name =
		g_string_chunk_insert_const(reader->result->names, text + strlen(kinds[i].prefix));
	origin_of(reader, task)->run = acting_run(thread);
	origin_of(reader, task)->previous = thread->last_begun;
	thread->last_begun = task;
}

/*
 * WhenAll, WhenAny and Unwrap say when a child has joined them, but not which: it is the task whose
 * completion is being announced on this thread. A child that was complete beforehand joins at once,
 * inside whatever the creator's thread was doing, and is left to adopt_orphans.
 */
static void join(struct clr_task_reader *reader, const struct clr_task_thread *thread,
		 uint32_t parent)
{
	const struct clr_work_item *work = innermost_work(thread);

	if (!work || work->kind != WORK_NOTIFIES || parent >= work->older_tasks ||
	    parent == work->task)
		return;
	set_parent(reader, work->task, parent);

	// Task.Run(async ...) makes a delegate and then an Unwrap, which the delegate's result
	// joins.
	uint32_t delegate = origin_of(reader, parent)->previous;

	if (task_at(reader, parent)->kind == PP_DOTNET_UNWRAP && delegate != PP_NONE &&
	    task_at(reader, delegate)->kind == PP_DOTNET_DELEGATE &&
	    task_of_run(reader, origin_of(reader, work->task)->run) == delegate)
		set_parent(reader, delegate, parent);
}

static void begin_work(struct clr_task_reader *reader, struct clr_task_thread *thread,
		       uint64_t time_ns, uint32_t task, uint32_t kind)
{
	struct clr_work_item work = { task, kind, thread->run, reader->origins->len };
	GArray *runs = reader->result->runs;

	g_array_append_val(thread->works, work);
	if (kind != WORK_EXECUTES)
		return;
	g_array_append_vals(runs, &(struct pp_dotnet_run){ task, thread->run, false }, 1);
	set_run(thread, time_ns, runs->len - 1);
}

/* End the thread's works until `count` are left. */
static void end_works(struct clr_task_reader *reader, struct clr_task_thread *thread,
		      uint64_t time_ns, size_t count)
{
	if (count == thread->works->len)
		return;
	uint32_t outer = g_array_index(thread->works, struct clr_work_item, count).outer_run;

	for (uint32_t run = thread->run; run != outer; run = run_at(reader, run)->outer)
		run_at(reader, run)->is_over = true;
	set_run(thread, time_ns, outer);
	g_array_set_size(thread->works, count);
}

static void end_operation(struct clr_task_reader *reader, uint32_t task)
{
	struct task_origin *origin = origin_of(reader, task);

	origin->losses_at_end = reader->losses;
	origin->ended_in_run = origin->run != PP_NONE && !run_at(reader, origin->run)->is_over;
}

static void begin_wait(struct clr_task_reader *reader, const struct clr_task_thread *thread,
		       struct pp_cursor rest)
{
	pp_cursor_u32(&rest);
	uint32_t awaited = pp_cursor_u32(&rest), behavior = pp_cursor_u32(&rest);
	uint32_t awaiting = pp_cursor_u32(&rest);

	if (rest.failed)
		return;
	// An await names the task that waits. In a blocking Wait() it is the one that is running.
	uint32_t parent = PP_NONE;

	if (behavior != WAIT_IS_AWAIT)
		parent = task_of_run(reader, acting_run(thread));
	else if (awaiting != 0)
		parent = task_of(reader, awaiting);

	set_parent(reader, task_of(reader, awaited), parent);
}

static void read_event(struct clr_task_reader *reader, struct clr_task_thread *thread,
		       const struct pp_nettrace_event *event)
{
	struct pp_cursor payload = pp_nettrace_payload(event);
	uint32_t first = pp_cursor_u32(&payload);
	struct pp_cursor rest = payload;
	uint32_t second = pp_cursor_u32(&rest);
	const struct clr_work_item *work = innermost_work(thread);
	g_autofree char *text = NULL;

	switch (payload.failed ? -1 : pp_dotnet_event_id(event, PP_CLR_TASK_PROVIDER)) {
	case WAIT_BEGIN:
		begin_wait(reader, thread, payload);
		break;
	case OPERATION_BEGIN:
		text = pp_nettrace_text(&payload);
		begin_operation(reader, thread, first, text);
		break;
	case OPERATION_END:
		end_operation(reader, task_of(reader, first));
		break;
	case OPERATION_RELATION:
		if (second == RELATION_JOIN || second == RELATION_CHOICE)
			join(reader, thread, task_of(reader, first));
		break;
	case WORK_BEGIN:
		begin_work(reader, thread, event->time_ns, task_of(reader, first), second);
		break;
	case WORK_END:
		end_works(reader, thread, event->time_ns,
			  work && work->kind == first ? thread->works->len - 1 : 0);
		break;
	default:
		break;
	}
}

/*
 * Give a task that was never seen to be awaited the task that began it as its parent. Awaiting a
 * task that is already complete writes no event, and on a busy machine that is common: the thread
 * that starts a task loses its CPU to it. The task must have ended before its creator suspended, or
 * this would also take in background work that the creator never waited for.
 */
static void adopt_orphans(struct clr_task_reader *reader)
{
	for (uint32_t i = 0; i < reader->origins->len; i++) {
		struct pp_dotnet_task *task = task_at(reader, i);
		const struct task_origin *origin = origin_of(reader, i);

		task->may_have_lost_parent =
			MIN(origin->losses_at_end, reader->losses) != origin->losses_at_begin;
		task->is_adopted = task->parent == PP_NONE && origin->ended_in_run &&
				   !task->may_have_lost_parent;
		if (task->is_adopted)
			task->parent = task_of_run(reader, origin->run);
	}
}

static void mark_ancestors_of_code(struct clr_task_reader *reader)
{
	for (uint32_t i = 0; i < reader->origins->len; i++) {
		const struct pp_dotnet_task *task = task_at(reader, i);
		bool has_code = task->kind == PP_DOTNET_METHOD || task->kind == PP_DOTNET_DELEGATE;

		for (uint32_t up = has_code ? task->parent : PP_NONE;
		     up != PP_NONE && !task_at(reader, up)->has_child_with_code;
		     up = task_at(reader, up)->parent)
			task_at(reader, up)->has_child_with_code = true;
	}
}

struct pp_dotnet_tasks *pp_dotnet_tasks_read(const struct pp_nettrace *trace)
{
	struct pp_dotnet_tasks result = {
		.tasks = g_array_new(false, false, sizeof(struct pp_dotnet_task)),
		.runs = g_array_new(false, false, sizeof(struct pp_dotnet_run)),
		.threads = g_hash_table_new_full(NULL, NULL, NULL, thread_destroy),
		.names = g_string_chunk_new(4096),
	};
	g_autoptr(GHashTable) by_id = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) origins = g_array_new(false, false, sizeof(struct task_origin));
	struct clr_task_reader reader = { &result, by_id, origins, 0 };

	for (size_t i = 0; i < trace->events->len; i++) {
		const struct pp_nettrace_event *event = pp_nettrace_event(trace, i);
		struct clr_task_thread *thread = thread_of(&reader, event->tid);

		if (event->lost_before > 0) {
			reader.losses++;
			end_works(&reader, thread, thread->last_ns, 0);
			thread->last_begun = PP_NONE;
		}
		thread->last_ns = event->time_ns;
		read_event(&reader, thread, event);
	}
	adopt_orphans(&reader);
	mark_ancestors_of_code(&reader);

	// A loss after a thread's last event leaves no mark on that thread.
	GHashTableIter threads;

	g_hash_table_iter_init(&threads, result.threads);
	for (void *thread; g_hash_table_iter_next(&threads, NULL, &thread);)
		if (trace->lost_events > 0)
			end_works(&reader, thread, ((struct clr_task_thread *)thread)->last_ns, 0);
	return g_memdup2(&result, sizeof(result));
}

void pp_dotnet_tasks_destroy(struct pp_dotnet_tasks *tasks)
{
	g_array_unref(tasks->tasks);
	g_array_unref(tasks->runs);
	g_hash_table_unref(tasks->threads);
	g_string_chunk_free(tasks->names);
	g_free(tasks);
}

uint32_t pp_dotnet_run_at(const struct pp_dotnet_tasks *tasks, uint32_t tid, uint64_t time_ns)
{
	const struct clr_task_thread *thread =
		g_hash_table_lookup(tasks->threads, GUINT_TO_POINTER(tid));

	return pp_run_timeline_at(thread ? thread->timeline : NULL, time_ns);
}
