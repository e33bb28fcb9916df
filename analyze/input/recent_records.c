#include "analyze/input/recent_records.h"

#include <string.h>

#include "analyze/base/standing_code.h"

/* A record, or a sample with the frames that its thread's previous one lacked. */
struct recent_entry {
	uint64_t read_ns;
	struct pp_record *record; /* NULL for a sample */
	struct pp_stream_sample sample;
	uint32_t shared;
	uint64_t fresh[];
};

/* A thread, as the entries that have expired left it. */
struct standing_thread {
	struct pp_record *record; /* its last THREAD, or NULL */
	GArray *stack;		  /* of its last sample */
	struct pp_stream_sample
		wait; /* its open sample, if that has the flag; it owns its frames */
};

struct pp_recent_records {
	GQueue entries;
	uint64_t last_read_ns, last_ns; /* the same moment, by the reader's clock and the file's */
	bool has_ended;
	GPtrArray *binary_parts; /* that no replay has had whole */

	struct pp_record *process;
	struct pp_progress_record progress;
	uint64_t counters[PP_COUNTERS];
	GHashTable *threads;   /* struct standing_thread, by id */
	GHashTable *functions; /* FUNCTION records, by id */
	GPtrArray *facts;      /* the last SETTINGS and TITLE; each RUNTIME and NOTE */
	GTree *modules, *code;
};

static void entry_destroy(void *data)
{
	g_free(((struct recent_entry *)data)->record);
	g_free(data);
}

static void end_wait(struct standing_thread *thread)
{
	g_free((void *)thread->wait.frames);
	thread->wait = (struct pp_stream_sample){ 0 };
}

static void thread_destroy(void *data)
{
	struct standing_thread *thread = data;

	end_wait(thread);
	g_free(thread->record);
	g_array_unref(thread->stack);
	g_free(thread);
}

struct pp_recent_records *pp_recent_records_create(void)
{
	struct pp_recent_records recent = {
		.binary_parts = g_ptr_array_new_with_free_func(g_free),
		.threads = g_hash_table_new_full(NULL, NULL, NULL, thread_destroy),
		.functions = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.facts = g_ptr_array_new_with_free_func(g_free),
		.modules = pp_standing_code_create(),
		.code = pp_standing_code_create(),
	};

	return g_memdup2(&recent, sizeof(recent));
}

void pp_recent_records_destroy(struct pp_recent_records *recent)
{
	g_queue_clear_full(&recent->entries, entry_destroy);
	g_ptr_array_unref(recent->binary_parts);
	g_free(recent->process);
	g_hash_table_unref(recent->threads);
	g_hash_table_unref(recent->functions);
	g_ptr_array_unref(recent->facts);
	g_tree_unref(recent->modules);
	g_tree_unref(recent->code);
	g_free(recent);
}

uint32_t pp_recent_records_pid(const struct pp_recent_records *recent)
{
	return recent->process ? recent->process->process.pid : 0;
}

bool pp_recent_records_have_ended(const struct pp_recent_records *recent)
{
	return recent->has_ended;
}

static void push(struct pp_recent_records *recent, struct recent_entry *entry, uint64_t time_ns)
{
	recent->last_read_ns = entry->read_ns;
	recent->last_ns = MAX(recent->last_ns, time_ns);
	g_queue_push_tail(&recent->entries, entry);
}

/*
 * Other records mean something only together with some that may have expired: a task's events, a
 * stream of .NET's, or a child's end without the child's own file.
 */
static bool stands_alone(const struct pp_recent_records *recent, const struct pp_record *record)
{
	switch (record->type) {
	case PP_RECORD_EXEC:
	case PP_RECORD_EXEC_FAILED:
		return record->child.pid == pp_recent_records_pid(recent);
	case PP_RECORD_SAMPLE_END:
	case PP_RECORD_PROGRESS:
	case PP_RECORD_SETTINGS:
	case PP_RECORD_END:
	case PP_RECORD_MODULE:
	case PP_RECORD_MODULE_UNLOAD:
	case PP_RECORD_THREAD:
	case PP_RECORD_THREAD_END:
	case PP_RECORD_COUNT:
	case PP_RECORD_NOTE:
	case PP_RECORD_TITLE:
	case PP_RECORD_CODE_LOAD:
	case PP_RECORD_CODE_MOVE:
	case PP_RECORD_CODE_UNLOAD:
	case PP_RECORD_RUNTIME:
	case PP_RECORD_FUNCTION:
	case PP_RECORD_PAUSE:
		return true;
	default:
		return false;
	}
}

void pp_recent_records_add(struct pp_recent_records *recent, const struct pp_record *record,
			   uint64_t now_ns)
{
	if (record->type == PP_RECORD_PROCESS && !recent->process)
		recent->process = pp_record_copy(record);
	if (record->type == PP_RECORD_BINARY_PART)
		g_ptr_array_add(recent->binary_parts, pp_record_copy(record));
	if (!stands_alone(recent, record))
		return;
	struct recent_entry entry = { .read_ns = now_ns, .record = pp_record_copy(record) };

	recent->has_ended |= record->type == PP_RECORD_END;
	push(recent, g_memdup2(&entry, sizeof(entry)), record->time_ns);
}

void pp_recent_records_add_sample(struct pp_recent_records *recent,
				  const struct pp_stream_sample *sample, uint32_t shared,
				  uint64_t now_ns)
{
	size_t fresh_size = (sample->depth - shared) * sizeof(uint64_t);
	struct recent_entry *entry = g_malloc(sizeof(*entry) + fresh_size);

	*entry = (struct recent_entry){ .read_ns = now_ns, .sample = *sample, .shared = shared };
	entry->sample.frames = NULL;
	if (fresh_size > 0)
		memcpy(entry->fresh, sample->frames + shared, fresh_size);
	push(recent, entry, sample->time_ns);
}

static struct standing_thread *need_thread(struct pp_recent_records *recent, uint32_t tid)
{
	struct standing_thread *thread =
		g_hash_table_lookup(recent->threads, GUINT_TO_POINTER(tid));

	if (!thread) {
		thread = g_new0(struct standing_thread, 1);
		thread->stack = g_array_new(false, false, sizeof(uint64_t));
		g_hash_table_insert(recent->threads, GUINT_TO_POINTER(tid), thread);
	}
	return thread;
}

/* Turn `stack`, that of the thread's previous sample, into this entry's. */
static struct pp_stream_sample whole_sample(const struct recent_entry *entry, GArray *stack)
{
	struct pp_stream_sample sample = entry->sample;

	g_array_set_size(stack, entry->shared);
	g_array_append_vals(stack, entry->fresh, sample.depth - entry->shared);
	sample.frames = (const void *)stack->data;
	return sample;
}

static void expire_sample(struct pp_recent_records *recent, const struct recent_entry *entry)
{
	struct standing_thread *thread = need_thread(recent, entry->sample.tid);
	struct pp_stream_sample sample = whole_sample(entry, thread->stack);

	if (!(sample.flags & PP_SAMPLE_OPEN))
		return;
	end_wait(thread);
	thread->wait = sample;
	thread->wait.frames = g_memdup2(sample.frames, sample.depth * sizeof(uint64_t));
}

static bool is_same_fact(const struct pp_record *one, const struct pp_record *other)
{
	struct pp_bytes text = one->note.text;

	if (one->type != other->type)
		return false;
	if (one->type == PP_RECORD_RUNTIME)
		return one->runtime.id == other->runtime.id;
	return one->type != PP_RECORD_NOTE ||
	       (text.size == other->note.text.size &&
		(text.size == 0 || memcmp(text.data, other->note.text.data, text.size) == 0));
}

static void keep_fact(struct pp_recent_records *recent, struct pp_record *record)
{
	enum { MAX_FACTS = 64 };

	for (size_t i = 0; i < recent->facts->len; i++)
		if (is_same_fact(recent->facts->pdata[i], record))
			g_ptr_array_remove_index(recent->facts, i--);
	if (record->type == PP_RECORD_NOTE && recent->facts->len >= MAX_FACTS)
		g_free(record);
	else
		g_ptr_array_add(recent->facts, record);
}

/* Takes `record`. */
static void expire_record(struct pp_recent_records *recent, struct pp_record *record)
{
	struct standing_thread *thread;

	switch (record->type) {
	case PP_RECORD_MODULE:
	case PP_RECORD_MODULE_UNLOAD:
		pp_standing_code_apply(recent->modules, record);
		return;
	case PP_RECORD_CODE_LOAD:
	case PP_RECORD_CODE_MOVE:
	case PP_RECORD_CODE_UNLOAD:
		pp_standing_code_apply(recent->code, record);
		return;
	case PP_RECORD_FUNCTION:
		g_hash_table_insert(recent->functions, GSIZE_TO_POINTER(record->function.id),
				    record);
		return;
	case PP_RECORD_SETTINGS:
	case PP_RECORD_TITLE:
	case PP_RECORD_RUNTIME:
	case PP_RECORD_NOTE:
		keep_fact(recent, record);
		return;
	case PP_RECORD_THREAD:
		thread = need_thread(recent, record->thread.tid);
		g_free(thread->record);
		thread->record = record;
		return;
	case PP_RECORD_THREAD_END:
		g_hash_table_remove(recent->threads, GUINT_TO_POINTER(record->thread.tid));
		break;
	case PP_RECORD_SAMPLE_END:
		thread = g_hash_table_lookup(recent->threads,
					     GUINT_TO_POINTER(record->sample_end.tid));
		if (thread)
			end_wait(thread);
		break;
	case PP_RECORD_PROGRESS:
		recent->progress = record->progress;
		break;
	case PP_RECORD_COUNT:
		// These two tell of threads that may still be so. The others count what is past.
		if (record->count.counter == PP_COUNT_TIMER_FALLBACKS ||
		    record->count.counter == PP_COUNT_UNSAMPLED_THREADS)
			recent->counters[record->count.counter] += record->count.amount;
		break;
	default:
		break;
	}
	g_free(record);
}

bool pp_recent_records_expire(struct pp_recent_records *recent, uint64_t before_ns)
{
	struct recent_entry *entry;

	while ((entry = g_queue_peek_head(&recent->entries)) && entry->read_ns < before_ns) {
		g_queue_pop_head(&recent->entries);
		if (entry->record)
			expire_record(recent, entry->record);
		else
			expire_sample(recent, entry);
		g_free(entry);
	}
	return entry;
}

struct recent_replay {
	struct pp_recent_records *recent;
	struct pp_image *image;
	GHashTable *stacks; /* by thread id: that of its last sample so far */
	GHashTable *added;  /* the standing records that the image has */
};

static void add_once(struct recent_replay *replay, const struct pp_record *record)
{
	if (record && g_hash_table_add(replay->added, (void *)record))
		pp_image_add_record(replay->image, record);
}

static void replay_standing(struct recent_replay *replay)
{
	struct pp_recent_records *recent = replay->recent;
	GHashTableIter threads;
	void *value;

	for (size_t i = 0; i < recent->facts->len; i++)
		add_once(replay, recent->facts->pdata[i]);
	for (GTreeNode *node = g_tree_node_first(recent->modules); node;
	     node = g_tree_node_next(node))
		add_once(replay, g_tree_node_value(node));
	for (size_t i = 0; i < PP_COUNTERS; i++)
		replay->image->counters[i] += recent->counters[i];
	g_hash_table_iter_init(&threads, recent->threads);
	while (g_hash_table_iter_next(&threads, NULL, &value)) {
		const struct standing_thread *thread = value;

		add_once(replay, thread->record);
		if (thread->wait.flags & PP_SAMPLE_OPEN)
			pp_image_add_sample(replay->image, &thread->wait, 0);
	}
}

static void replay_sample(struct recent_replay *replay, const struct recent_entry *entry)
{
	void *tid = GUINT_TO_POINTER(entry->sample.tid);
	GArray *stack = g_hash_table_lookup(replay->stacks, tid);
	uint32_t shared = stack ? entry->shared : 0;

	if (!stack) {
		const struct standing_thread *thread =
			g_hash_table_lookup(replay->recent->threads, tid);

		stack = thread ? g_array_copy(thread->stack)
			       : g_array_new(false, false, sizeof(uint64_t));
		g_hash_table_insert(replay->stacks, tid, stack);
	}
	struct pp_stream_sample sample = whole_sample(entry, stack);

	pp_image_add_sample(replay->image, &sample, shared);
}

static void replay_record(struct recent_replay *replay, struct pp_record record)
{
	const struct pp_progress_record *before = &replay->recent->progress;

	if (record.type == PP_RECORD_PROGRESS) {
		record.progress.cpu_ns -= MIN(record.progress.cpu_ns, before->cpu_ns);
		record.progress.sampler_cpu_ns -=
			MIN(record.progress.sampler_cpu_ns, before->sampler_cpu_ns);
	}
	if (record.type == PP_RECORD_CODE_MOVE)
		add_once(replay, pp_standing_code_find(replay->recent->code, record.code.avma));
	pp_image_add_record(replay->image, &record);
}

/* A runtime may have 100,000 methods, so only those that the samples are in are added. */
static void replay_sampled_code(struct recent_replay *replay)
{
	struct pp_recent_records *recent = replay->recent;
	GTreeNode *first = g_tree_node_first(recent->code);
	GHashTableIter functions;
	void *function;

	for (uint32_t i = 0; i < replay->image->addresses->len; i++) {
		uint64_t frame = pp_image_address(replay->image, i);

		add_once(replay,
			 frame >> PP_FRAME_KIND_SHIFT
				 ? g_hash_table_lookup(recent->functions,
						       GUINT_TO_POINTER(pp_interpreted_id(frame)))
				 : pp_standing_code_find(recent->code, frame));
	}
	// One of each shows the passes that the runtime does name its code.
	add_once(replay, first ? g_tree_node_value(first) : NULL);
	g_hash_table_iter_init(&functions, recent->functions);
	if (g_hash_table_iter_next(&functions, NULL, &function))
		add_once(replay, function);
}

/* A symbolizer keeps a copy that it has been given whole. The last part is that at offset 0. */
static void replay_binaries(struct recent_replay *replay)
{
	GPtrArray *parts = replay->recent->binary_parts;
	size_t count = parts->len;

	while (count > 0 && ((struct pp_record *)parts->pdata[count - 1])->binary_part.offset != 0)
		count--;
	for (size_t i = 0; i < count; i++)
		pp_image_add_record(replay->image, parts->pdata[i]);
	g_ptr_array_remove_range(parts, 0, count);
}

struct pp_image *pp_recent_records_replay(struct pp_recent_records *recent,
					  struct pp_recording *recording, const char *path,
					  uint64_t *from_ns)
{
	if (!recent->process)
		return NULL;
	g_autoptr(GHashTable) added = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) stacks =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	struct recent_replay replay = { recent,
					pp_recording_begin_image(recording, path, recent->process),
					stacks, added };

	replay_standing(&replay);
	for (const GList *link = recent->entries.head; link; link = link->next) {
		const struct recent_entry *entry = link->data;

		if (entry->record)
			replay_record(&replay, *entry->record);
		else
			replay_sample(&replay, entry);
	}
	replay_sampled_code(&replay);
	replay_binaries(&replay);
	*from_ns = recent->last_ns -
		   MIN(recent->last_ns, recent->last_read_ns - MIN(*from_ns, recent->last_read_ns));
	return replay.image;
}
