#include "analyze/model/image.h"

#include <string.h>

#include "analyze/base/address_numbers.h"
#include "analyze/model/image_repeats.h"
#include "format/secrets/command_line.h"
#include "format/stream/decode.h"
#include "format/stream/encode.h"
#include "format/stream/machine.h"

/* What is known of one thread id while records are being added. The kernel reuses ids. */
struct tid_history {
	GArray *threads; /* uint32_t: those that had this id, in order */
	GArray *path;	 /* uint32_t: each prefix of the last sample's stack */
	size_t open;	 /* one more than the index of its open sample, or 0 */
};

struct pp_image_builder {
	GHashTable *histories; /* by thread id */
	struct pp_address_numbers frames;
	uint64_t progress_ns;	    /* the latest PROGRESS of any piece */
	uint64_t piece_progress_ns; /* and of this one, with its CPU times */
	uint64_t piece_cpu_ns, piece_sampler_cpu_ns;
	bool pieces_overlap;
};

static void history_destroy(void *data)
{
	struct tid_history *history = data;

	g_array_unref(history->threads);
	g_array_unref(history->path);
	g_free(history);
}

static void thread_clear(void *thread)
{
	g_slist_free(((struct pp_raw_thread *)thread)->earlier_names);
}

const char *pp_image_copy_text(struct pp_image *image, struct pp_bytes bytes)
{
	return bytes.size ? g_string_chunk_insert_len(image->storage, bytes.data, bytes.size) : "";
}

struct pp_image *pp_image_create(const char *path, const struct pp_record *process)
{
	struct pp_image *image = g_new(struct pp_image, 1);
	uint64_t time_ns = process->time_ns;

	*image = (struct pp_image){
		.pid = process->process.pid,
		.parent_pid = process->process.parent_pid,
		.uid = process->process.uid,
		.machine = pp_recorded_machine(&process->process),
		.is_fork = process->process.is_fork,
		.start_ns = process->process.start_ns ? process->process.start_ns : time_ns,
		.first_ns = time_ns,
		.last_ns = time_ns,
		.clock_offset_ns =
			process->process.realtime_ns ? process->process.realtime_ns - time_ns : 0,
		.first_piece = process->process.piece,
		.earlier_cpu_ns = process->process.earlier_cpu_ns,
		.tick_ns = process->process.tick_ns,
		.threads = g_array_new(false, false, sizeof(struct pp_raw_thread)),
		.mappings = g_array_new(false, false, sizeof(struct pp_mapping)),
		.code = g_array_new(false, false, sizeof(struct pp_code)),
		.functions = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.samples = g_array_new(false, false, sizeof(struct pp_sample)),
		.addresses = g_array_new(false, false, sizeof(uint64_t)),
		.events = g_array_new(false, false, sizeof(struct pp_image_event)),
		.storage = g_string_chunk_new(2048),
		.builder = g_new0(struct pp_image_builder, 1),
	};
	g_array_set_clear_func(image->threads, thread_clear);
	pp_stacks_init(&image->stacks);
	image->path = g_string_chunk_insert(image->storage, path);
	image->host_name = pp_image_copy_text(image, process->process.host_name);
	image->folder = pp_image_copy_text(image, process->process.folder);
	image->arguments = process->process.arguments;
	image->arguments.data = pp_image_copy_text(image, image->arguments);
	image->builder->histories = g_hash_table_new_full(NULL, NULL, NULL, history_destroy);
	image->builder->frames.addresses = image->addresses;
	return image;
}

void pp_image_destroy(struct pp_image *image)
{
	g_hash_table_unref(image->builder->histories);
	pp_address_numbers_trim(&image->builder->frames);
	g_free(image->builder);
	g_array_unref(image->threads);
	g_array_unref(image->mappings);
	g_array_unref(image->code);
	g_hash_table_unref(image->functions);
	g_array_unref(image->samples);
	g_array_unref(image->addresses);
	g_array_unref(image->events);
	g_string_chunk_free(image->storage);
	pp_stacks_clear(&image->stacks);
	g_free(image);
}

static struct pp_raw_thread *thread_at(const struct pp_image *image,
				       const struct tid_history *history, size_t position)
{
	return &g_array_index(image->threads, struct pp_raw_thread,
			      g_array_index(history->threads, uint32_t, position));
}

static struct pp_raw_thread *last_thread(const struct pp_image *image,
					 const struct tid_history *history)
{
	return thread_at(image, history, history->threads->len - 1);
}

static void add_thread(struct pp_image *image, struct tid_history *history, uint32_t tid,
		       uint64_t time_ns)
{
	struct pp_raw_thread thread = { tid, "", NULL, time_ns, PP_FOREVER };

	g_array_append_val(history->threads, image->threads->len);
	g_array_append_val(image->threads, thread);
}

static struct tid_history *find_history(const struct pp_image *image, uint32_t tid)
{
	return g_hash_table_lookup(image->builder->histories, GUINT_TO_POINTER(tid));
}

static struct tid_history *need_history(struct pp_image *image, uint32_t tid, uint64_t time_ns)
{
	struct tid_history *history = find_history(image, tid);

	if (!history) {
		history = g_new0(struct tid_history, 1);
		history->threads = g_array_new(false, false, sizeof(uint32_t));
		history->path = g_array_new(false, false, sizeof(uint32_t));
		g_hash_table_insert(image->builder->histories, GUINT_TO_POINTER(tid), history);
		add_thread(image, history, tid, time_ns);
	}
	return history;
}

/* The last thread with this id that started by `time_ns`, or else the first. */
static uint32_t thread_at_time(const struct pp_image *image, const struct tid_history *history,
			       uint64_t time_ns)
{
	size_t low = 0, high = history->threads->len;

	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		if (thread_at(image, history, middle)->start_ns <= time_ns)
			low = middle;
		else
			high = middle;
	}
	return g_array_index(history->threads, uint32_t, low);
}

void pp_image_add_thread(struct pp_image *image, uint32_t tid, uint64_t time_ns)
{
	need_history(image, tid, time_ns);
}

uint32_t pp_image_thread_at(const struct pp_image *image, uint32_t tid, uint64_t time_ns)
{
	return thread_at_time(image, find_history(image, tid), time_ns);
}

uint32_t pp_image_push_frame(struct pp_image *image, uint32_t caller, uint64_t frame)
{
	return pp_stacks_push(&image->stacks, caller,
			      pp_address_number(&image->builder->frames, frame));
}

/*
 * End the thread's open sample, for which no SAMPLE_END came. It lasted until the file's last
 * PROGRESS record, but not beyond `limit_ns`.
 */
static void close_sample(struct pp_image *image, struct tid_history *history, uint64_t limit_ns)
{
	if (!history->open)
		return;
	struct pp_sample *sample =
		&g_array_index(image->samples, struct pp_sample, history->open - 1);
	uint64_t end_ns = MIN(image->builder->piece_progress_ns, limit_ns);

	if (end_ns > sample->time_ns) {
		sample->weight += end_ns - sample->time_ns;
		sample->time_ns = end_ns;
	}
	history->open = 0;
}

static void close_all_samples(struct pp_image *image)
{
	GHashTableIter iterator;
	void *history;

	g_hash_table_iter_init(&iterator, image->builder->histories);
	while (g_hash_table_iter_next(&iterator, NULL, &history))
		close_sample(image, history, PP_FOREVER);
}

void pp_image_begin_piece(struct pp_image *image, const struct pp_record *process)
{
	struct pp_image_builder *builder = image->builder;
	uint64_t time_ns = process->time_ns;

	close_all_samples(image);
	builder->piece_progress_ns = builder->piece_cpu_ns = builder->piece_sampler_cpu_ns = 0;
	builder->pieces_overlap |= time_ns < image->last_ns;
	if (time_ns >= image->last_ns)
		image->ending = PP_ENDING_NONE;
	image->first_ns = MIN(image->first_ns, time_ns);
	image->first_piece = MIN(image->first_piece, process->process.piece);
}

static uint32_t intern_stack(struct pp_image *image, GArray *path,
			     const struct pp_stream_sample *sample, uint32_t shared)
{
	size_t depth = MIN(MIN(shared, sample->depth), path->len);
	uint32_t stack = depth > 0 ? g_array_index(path, uint32_t, depth - 1) : PP_EMPTY_STACK;

	g_array_set_size(path, sample->depth);
	// In a loop of their own the lookups are independent, so their cache misses overlap.
	for (size_t i = depth; i < sample->depth; i++)
		g_array_index(path, uint32_t, i) =
			pp_address_number(&image->builder->frames, sample->frames[i]);
	for (; depth < sample->depth; depth++) {
		stack = pp_stacks_push(&image->stacks, stack, g_array_index(path, uint32_t, depth));
		g_array_index(path, uint32_t, depth) = stack;
	}
	return stack;
}

static struct pp_sample convert_sample(const struct pp_stream_sample *sample)
{
	return (struct pp_sample){
		.time_ns = sample->time_ns,
		.weight = sample->weight,
		.syscall = MIN(sample->syscall, UINT16_MAX),
		.flags = sample->flags & PP_SAMPLE_FILE_FLAGS,
		.stop = sample->depth > 0 ? sample->stop : PP_STOP_UNSEEN,
		.activity = sample->activity,
		.mark = sample->mark,
	};
}

void pp_image_add_sample(struct pp_image *image, const struct pp_stream_sample *sample,
			 uint32_t shared)
{
	struct pp_sample kept = convert_sample(sample);
	uint64_t start_ns = pp_sample_start(&kept);
	struct tid_history *history = need_history(image, sample->tid, start_ns);

	image->last_ns = MAX(image->last_ns, sample->time_ns);
	image->used_perf |= (sample->flags & PP_SAMPLE_FROM_PERF) != 0;
	kept.thread = thread_at_time(image, history, sample->time_ns);
	kept.stack = intern_stack(image, history->path, sample, shared);
	g_array_append_val(image->samples, kept);
	if (kept.flags & PP_SAMPLE_OPEN) {
		close_sample(image, history, start_ns);
		history->open = image->samples->len;
	}
}

static void end_sample(struct pp_image *image, const struct pp_record *record)
{
	struct tid_history *history = find_history(image, record->sample_end.tid);

	if (!history || !history->open)
		return;
	struct pp_sample *sample =
		&g_array_index(image->samples, struct pp_sample, history->open - 1);

	sample->time_ns = record->time_ns;
	sample->weight = record->sample_end.weight_ns;
	sample->flags |= record->sample_end.goes_on ? 0 : PP_SAMPLE_WOKEN;
	history->open = 0;

	struct pp_sample woken = *sample;

	woken.weight = record->sample_end.runnable_ns;
	woken.time_ns += woken.weight;
	woken.activity = PP_RUNNABLE;
	woken.flags &= ~(PP_SAMPLE_OPEN | PP_SAMPLE_HAS_SYSCALL);
	if (woken.weight > 0)
		g_array_append_val(image->samples, woken);
}

static void name_thread(struct pp_image *image, const struct pp_record *record)
{
	uint32_t tid = record->thread.tid;
	uint64_t time_ns = record->time_ns;
	struct tid_history *history = need_history(image, tid, time_ns);

	if (time_ns >= last_thread(image, history)->end_ns)
		add_thread(image, history, tid, time_ns);

	struct pp_raw_thread *thread = last_thread(image, history);
	const char *name = pp_image_copy_text(image, record->thread.name);

	if (!*name || g_str_equal(name, thread->name))
		return;
	if (*thread->name)
		thread->earlier_names =
			g_slist_prepend(thread->earlier_names, (void *)thread->name);
	thread->name = name;
}

static void end_thread(struct pp_image *image, const struct pp_record *record)
{
	struct tid_history *history = find_history(image, record->thread.tid);

	if (!history)
		return;
	close_sample(image, history, record->time_ns);
	last_thread(image, history)->end_ns = record->time_ns;
}

/*
 * `now` is a running total of the current file, and `*last` its previous value. Add the increase to
 * `sum`, unless another file has already covered that time.
 */
static void add_growth(uint64_t *sum, uint64_t *last, uint64_t now, bool is_new)
{
	if (now <= *last)
		return;
	if (is_new)
		*sum += now - *last;
	*last = now;
}

static void note_progress(struct pp_image *image, const struct pp_record *record)
{
	struct pp_image_builder *builder = image->builder;
	uint64_t time_ns = record->time_ns;
	bool is_new = !builder->pieces_overlap || time_ns > builder->progress_ns;

	add_growth(&image->cpu_ns, &builder->piece_cpu_ns, record->progress.cpu_ns, is_new);
	add_growth(&image->sampler_cpu_ns, &builder->piece_sampler_cpu_ns,
		   record->progress.sampler_cpu_ns, is_new);
	image->reaped_cpu_ns = MAX(image->reaped_cpu_ns, record->progress.reaped_cpu_ns);
	builder->piece_progress_ns = MAX(builder->piece_progress_ns, time_ns);
	builder->progress_ns = MAX(builder->progress_ns, time_ns);
}

static void note_end(struct pp_image *image, const struct pp_record *record)
{
	if (record->end.reason == PP_END_EXIT) {
		image->ending = PP_ENDING_EXIT;
		image->status = (int)record->end.status;
	} else if (record->end.reason == PP_END_GONE && image->ending != PP_ENDING_EXIT) {
		image->ending = PP_ENDING_GONE;
	} else if (image->ending == PP_ENDING_NONE) {
		image->ending =
			record->end.reason == PP_END_PIECE ? PP_ENDING_PIECE : PP_ENDING_STOPPED;
	}
}

static void keep_event(struct pp_image *image, const struct pp_record *record)
{
	struct pp_image_event event = { record->time_ns, { NULL, pp_stream_record_size(record) } };
	g_autofree uint8_t *encoded = g_malloc(event.bytes.size);

	pp_stream_put_record(encoded, record);
	event.bytes.data =
		pp_image_copy_text(image, (struct pp_bytes){ encoded, event.bytes.size });
	g_array_append_val(image->events, event);
}

bool pp_image_next_event(const struct pp_image *image, size_t *position, struct pp_record *record)
{
	if (*position >= image->events->len)
		return false;
	struct pp_bytes bytes =
		g_array_index(image->events, struct pp_image_event, (*position)++).bytes;
	struct pp_cursor cursor = pp_cursor_over(bytes.data, bytes.size);

	return pp_stream_take_record(&cursor, record);
}

bool pp_image_has_annotation(const struct pp_image *image, enum pp_annotation_kind kind)
{
	for (uint32_t i = 0; i < image->addresses->len; i++)
		if (pp_annotation_kind(pp_image_address(image, i)) == kind)
			return true;
	return false;
}

void pp_image_add_record(struct pp_image *image, const struct pp_record *record)
{
	image->last_ns = MAX(image->last_ns, record->time_ns);
	switch (record->type) {
	case PP_RECORD_SAMPLE:
	case PP_RECORD_PROCESS:
	case PP_RECORD_PARITY:
		break;
	case PP_RECORD_RESET:
		/* Their ends may be among what was lost. */
		close_all_samples(image);
		break;
	case PP_RECORD_SAMPLE_END:
		end_sample(image, record);
		break;
	case PP_RECORD_PROGRESS:
		note_progress(image, record);
		break;
	case PP_RECORD_END:
		note_end(image, record);
		break;
	case PP_RECORD_THREAD:
		name_thread(image, record);
		break;
	case PP_RECORD_THREAD_END:
		end_thread(image, record);
		break;
	default:
		keep_event(image, record);
	}
}

static int compare_events(const void *one, const void *other)
{
	return PP_COMPARE(((const struct pp_image_event *)one)->time_ns,
			  ((const struct pp_image_event *)other)->time_ns);
}

void pp_image_finish(struct pp_image *image)
{
	close_all_samples(image);
	pp_address_numbers_trim(&image->builder->frames);
	pp_stacks_trim(&image->stacks);
	g_array_sort(image->events, compare_events);
	pp_samples_sort(image->samples);
	if (image->builder->pieces_overlap)
		pp_image_drop_repeats(image);
	for (size_t i = 0; i < image->samples->len; i++) {
		const struct pp_sample *sample =
			&g_array_index(image->samples, struct pp_sample, i);

		if (sample->activity == PP_RUNNING)
			image->sampled_cpu_ns += sample->weight;
	}
}

static char *join(const char *bytes, size_t size)
{
	GString *line = g_string_new(NULL);

	for (size_t at = 0; at < size;) {
		g_autofree char *word = g_strndup(bytes + at, strnlen(bytes + at, size - at));
		bool is_plain = *word && !strpbrk(word, " \t\n\"'\\$`&|;<>()*?#");
		g_autofree char *quoted = is_plain ? NULL : g_shell_quote(word);

		g_string_append_printf(line, "%s%s", at > 0 ? " " : "", is_plain ? word : quoted);
		at += strlen(word) + 1;
	}
	return g_string_free(line, false);
}

char *pp_arguments_join(struct pp_bytes arguments)
{
	return join(arguments.data, arguments.size);
}

char *pp_arguments_join_masked(struct pp_bytes arguments)
{
	g_autofree char *words = g_memdup2(arguments.data, arguments.size);

	return join(words, pp_mask_secrets(words, arguments.size));
}
