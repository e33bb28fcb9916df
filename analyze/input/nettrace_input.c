#include "analyze/input/nettrace_input.h"

#include <errno.h>
#include <zlib.h>

#include "analyze/input/nettrace_universal.h"
#include "analyze/model/cpu.h"
#include "analyze/runtimes/dotnet_event.h"
#include "analyze/runtimes/dotnet_jit.h"

enum { SAMPLE_EXTERNAL = 1, SAMPLE_MANAGED };
enum { DEFAULT_PERIOD_NS = 1000000 };

/* How many frames the runtime keeps, and by default the kernel. */
enum { RUNTIME_MAX_FRAMES = 100, KERNEL_MAX_FRAMES = 127 };

/* Of one process. */
struct nettrace_import {
	const struct pp_nettrace *trace; /* with its events alone */
	struct pp_image *image;
	uint64_t period_ns;
	bool has_cpu_samples; /* from the kernel; those of the runtime are then left out */
	GHashTable *named_tids;
	GStringChunk *texts;
	GHashTable *modules;
	GHashTable *threads; /* by id: struct nettrace_last_sample */
	uint64_t round;	     /* the sampler visits each thread once in a round */
};

struct nettrace_last_sample {
	uint64_t time_ns, round;
};

/* The texts in the payload of the ProcessInfo event. Older runtimes write the first alone. */
enum process_info_field { INFO_COMMAND_LINE, INFO_OS, INFO_ARCHITECTURE };

/* NULL if the trace has no such event. */
static char *find_process_info(const struct pp_nettrace *trace, enum process_info_field field)
{
	for (size_t i = 0; i < trace->events->len; i++) {
		const struct pp_nettrace_event *event = pp_nettrace_event(trace, i);
		struct pp_cursor cursor = pp_nettrace_payload(event);

		if (pp_dotnet_event_id(event, PP_CLR_SESSION_PROVIDER) !=
		    PP_CLR_SESSION_PROCESS_INFO)
			continue;
		for (unsigned skipped = 0; skipped < field; skipped++)
			pp_nettrace_take_text(&cursor);
		return pp_nettrace_text(&cursor);
	}
	return NULL;
}

/* The runtime joins the arguments with spaces. Backslashes are those of Windows paths. */
static GString *find_arguments(const struct pp_nettrace *trace)
{
	g_autofree char *line = find_process_info(trace, INFO_COMMAND_LINE) ?: pp_universal_process_name(trace) ?: g_strdup("dotnet");
	GString *arguments = g_string_new(NULL);
	bool is_quoted = false;

	for (const char *at = g_strstrip(line); *at; at++) {
		if (*at == '"')
			is_quoted = !is_quoted;
		else if (*at != ' ' || is_quoted)
			g_string_append_c(arguments, *at);
		else if (at[1] != ' ')
			g_string_append_c(arguments, '\0');
	}
	return g_string_append_c(arguments, '\0');
}

static struct pp_image *begin_image(struct pp_recording *recording, const char *path,
				    const struct nettrace_import *input)
{
	const struct pp_nettrace *trace = input->trace;
	g_autoptr(GString) arguments = find_arguments(trace);
	g_autofree char *architecture = find_process_info(trace, INFO_ARCHITECTURE);
	struct pp_image *image = pp_recording_begin_image(
		recording, path,
		&(struct pp_record){
			.type = PP_RECORD_PROCESS,
			.time_ns = trace->start_ns,
			.process = { .pid = trace->pid,
				     .realtime_ns = trace->realtime_ns,
				     .start_ns = trace->start_ns,
				     .arguments = { arguments->str, arguments->len } },
		});

	if (image->is_nettrace)
		pp_recording_warn(recording, "%s is the same trace as %s; what repeats counts once",
				  path, image->path);
	image->is_nettrace = true;
	image->machine = pp_machine_from_dotnet(architecture ?: "");
	pp_image_add_record(
		image,
		&(struct pp_record){
			.type = PP_RECORD_SETTINGS,
			.time_ns = trace->start_ns,
			.settings = { .mode = input->has_cpu_samples ? PP_MODE_CPU : PP_MODE_WALL,
				      .rate_hz = 1000000000 / input->period_ns,
				      .engine = PP_ENGINE_TIMER },
		});
	return image;
}

/* Keep the event blocks as NETTRACE records, which is how the library records them too. */
static void add_blocks(const struct nettrace_import *input, struct pp_bytes contents,
		       unsigned kinds)
{
	struct pp_cursor rest = pp_cursor_over(contents.data, contents.size);
	struct pp_nettrace_block block;
	uint32_t version = 0;

	while (pp_nettrace_take_block(&rest, contents.size - rest.left, &version, &block) ==
	       PP_NETTRACE_GOT_BLOCK)
		if (block.kind != PP_NETTRACE_STACKS)
			pp_image_add_record(input->image,
					    &(struct pp_record){
						    .type = PP_RECORD_NETTRACE,
						    .time_ns = input->trace->start_ns,
						    .nettrace = { .block_kind = block.kind,
								  .event_kinds = kinds,
								  .body = block.body },
					    });
}

/* The name is spelled as in the runtime's perf map, so that both kinds of recording read alike. */
static void add_method(const struct nettrace_import *input, const struct pp_nettrace_event *event,
		       bool is_late)
{
	struct pp_dotnet_method method;

	if (!pp_dotnet_read_method(event, input->texts, &method))
		return;
	const char *module =
		g_hash_table_lookup(input->modules, GSIZE_TO_POINTER(method.module_id));
	g_autofree char *name = g_strdup_printf(
		"%s [%s] %s::%s%s[%s]", method.result, module ? module : "?", method.type,
		method.name, method.parameters, *method.tier ? method.tier : "Optimized");

	pp_image_add_record(input->image,
			    &(struct pp_record){
				    .type = PP_RECORD_CODE_LOAD,
				    .time_ns = event->time_ns,
				    .code = { .avma = method.start_avma,
					      .size = method.size,
					      .runtime = PP_RUNTIME_CORECLR,
					      .flags = is_late ? PP_CODE_TIME_IS_LATE : 0,
					      .name = pp_text_bytes(name) },
			    });
}

/*
 * The runtime's sampler sleeps for its period between rounds, and often for much longer. So a
 * sample stands for the time since the thread's previous one, if that was in the round before. A
 * new round has begun when a thread comes a second time.
 */
static uint64_t weigh_sample(struct nettrace_import *input, const struct pp_nettrace_event *event)
{
	enum { LONGEST_ROUND_NS = 1000000000 };
	struct nettrace_last_sample *last =
		g_hash_table_lookup(input->threads, GUINT_TO_POINTER(event->tid));
	uint64_t weight_ns = MIN(input->period_ns, event->time_ns);

	if (!last) {
		last = g_new(struct nettrace_last_sample, 1);
		g_hash_table_insert(input->threads, GUINT_TO_POINTER(event->tid), last);
	} else {
		input->round += last->round == input->round;
		if (last->round + 1 == input->round &&
		    event->time_ns - last->time_ns < LONGEST_ROUND_NS)
			weight_ns = event->time_ns - last->time_ns;
	}
	*last = (struct nettrace_last_sample){ event->time_ns, input->round };
	return weight_ns;
}

/* `sample` has all but what the event's header gives. */
static void add_sample(struct nettrace_import *input, const struct pp_nettrace_event *event,
		       struct pp_stream_sample sample, uint32_t max_depth)
{
	struct pp_cursor stack = pp_cursor_over(event->stack.data, event->stack.size);
	uint32_t pointer_size = input->trace->pointer_size;
	uint64_t frames[PP_STACK_MAX_FRAMES];

	sample.time_ns = event->time_ns;
	sample.tid = event->tid;
	sample.frames = frames;
	sample.depth = MIN(stack.left / pointer_size, PP_STACK_MAX_FRAMES);
	// All but the first are return addresses, which may lie past the end of their method.
	for (uint32_t i = 0; i < sample.depth; i++)
		frames[sample.depth - 1 - i] = (pp_cursor_uint(&stack, pointer_size) - (i > 0)) &
					       ((UINT64_C(1) << PP_FRAME_KIND_SHIFT) - 1);
	if (sample.depth == 0 || sample.depth >= max_depth)
		sample.stop = sample.depth == 0 ? PP_STOP_UNSEEN : PP_STOP_FULL;
	if (event->thread && g_hash_table_add(input->named_tids, GUINT_TO_POINTER(event->tid)))
		pp_image_add_record(
			input->image,
			&(struct pp_record){
				.type = PP_RECORD_THREAD,
				.time_ns = input->trace->start_ns,
				.thread = { event->tid, pp_text_bytes(event->thread->name) },
			});
	pp_image_add_sample(input->image, &sample, 0);
}

static void add_runtime_sample(struct nettrace_import *input, const struct pp_nettrace_event *event)
{
	struct pp_cursor payload = pp_nettrace_payload(event);
	uint32_t kind = pp_cursor_u32(&payload);

	if (input->has_cpu_samples || (kind != SAMPLE_MANAGED && kind != SAMPLE_EXTERNAL))
		return;
	struct pp_stream_sample sample = {
		.weight = weigh_sample(input, event),
		.activity = PP_ACTIVITY_UNKNOWN,
		.mark = kind == SAMPLE_MANAGED ? PP_MARK_MANAGED : PP_MARK_EXTERNAL,
	};

	add_sample(input, event, sample, RUNTIME_MAX_FRAMES);
}

static void add_cpu_sample(struct nettrace_import *input, const struct pp_nettrace_event *event)
{
	struct pp_stream_sample sample = {
		.weight = MIN(pp_universal_cpu_periods(event) * input->period_ns, event->time_ns),
		.activity = PP_RUNNING,
	};

	add_sample(input, event, sample, KERNEL_MAX_FRAMES);
}

/* Returns the kinds of event that the file turns out to have. */
static unsigned add_events(struct nettrace_import *input)
{
	unsigned kinds = 0;

	for (size_t i = 0; i < input->trace->events->len; i++) {
		const struct pp_nettrace_event *event = pp_nettrace_event(input->trace, i);
		int64_t id = pp_dotnet_event_id(event, PP_CLR_PROVIDER);
		int64_t rundown_id = pp_dotnet_event_id(event, PP_CLR_RUNDOWN_PROVIDER);

		if (pp_universal_cpu_periods(event) > 0)
			add_cpu_sample(input, event);
		else if (pp_dotnet_event_id(event, PP_CLR_SAMPLE_PROVIDER) == 0)
			add_runtime_sample(input, event);
		else if (id == PP_CLR_METHOD_LOAD)
			add_method(input, event, false);
		else if (id == PP_CLR_METHOD_UNLOAD ||
			 rundown_id == PP_CLR_RUNDOWN_METHOD_AT_START ||
			 rundown_id == PP_CLR_RUNDOWN_METHOD_AT_END)
			add_method(input, event, true);
		// A file does not say what was asked for. Like .NET's tools, count what is there.
		if (id == PP_CLR_JITTING_STARTED)
			kinds |= PP_EVENTS_JIT | PP_EVENTS_INLINING;
		else if (id == PP_CLR_GC_START)
			kinds |= PP_EVENTS_COLLECTIONS | PP_EVENTS_FINALIZERS | PP_EVENTS_WAITS;
		else if (pp_dotnet_event_id(event, PP_CLR_TASK_PROVIDER) >= 0 ||
			 pp_dotnet_event_id(event, PP_CLR_ASYNC_PROVIDER) >= 0)
			kinds |= PP_EVENTS_TASKS;
	}
	return kinds;
}

static void end_image(const struct nettrace_import *input)
{
	const struct pp_nettrace *trace = input->trace;
	uint64_t end_ns = trace->start_ns;

	if (trace->events->len > 0)
		end_ns = MAX(end_ns, pp_nettrace_event(trace, trace->events->len - 1)->time_ns);
	if (trace->lost_events > 0)
		pp_image_add_record(input->image,
				    &(struct pp_record){
					    .type = PP_RECORD_COUNT,
					    .time_ns = end_ns,
					    .count = { .counter = PP_COUNT_LOST_RECORDS,
						       .amount = trace->lost_events },
				    });
	if (trace->is_complete)
		pp_image_add_record(input->image,
				    &(struct pp_record){ .type = PP_RECORD_END,
							 .time_ns = end_ns,
							 .end.reason = PP_END_PIECE });
	else
		pp_image_add_record(input->image, &(struct pp_record){ .type = PP_RECORD_PROGRESS,
								       .time_ns = end_ns });
	input->image->is_damaged |= trace->damaged_blocks > 0;
}

/* A file's parts that all of its processes share. */
struct nettrace_file {
	struct pp_recording *recording;
	const char *path;
	struct pp_bytes contents;
	const struct pp_universal_symbols *symbols;
	bool has_cpu_samples;
};

static bool has_cpu_samples(const struct pp_nettrace *trace)
{
	for (size_t i = 0; i < trace->events->len; i++)
		if (pp_universal_cpu_periods(pp_nettrace_event(trace, i)) > 0)
			return true;
	return false;
}

static void add_process(const struct nettrace_file *file, const struct pp_nettrace *trace)
{
	g_autoptr(GStringChunk) texts = g_string_chunk_new(1 << 16);
	g_autoptr(GHashTable) modules = pp_dotnet_modules(trace, texts);
	g_autoptr(GHashTable) threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GHashTable) named_tids = g_hash_table_new(NULL, NULL);
	struct nettrace_import input = {
		.trace = trace,
		.period_ns = trace->sample_period_ns ? trace->sample_period_ns : DEFAULT_PERIOD_NS,
		.has_cpu_samples = file->has_cpu_samples,
		.named_tids = named_tids,
		.texts = texts,
		.modules = modules,
		.threads = threads,
	};

	input.image = begin_image(file->recording, file->path, &input);
	unsigned kinds = add_events(&input);

	if (has_cpu_samples(trace))
		pp_universal_add_code(file->symbols, trace, input.image);
	// In a trace of the whole machine, most processes are not .NET's.
	if (kinds != 0 || !file->has_cpu_samples) {
		pp_image_add_record(input.image,
				    &(struct pp_record){ .type = PP_RECORD_RUNTIME,
							 .time_ns = trace->start_ns,
							 .runtime.id = PP_RUNTIME_CORECLR });
		add_blocks(&input, file->contents, kinds);
	}
	end_image(&input);
}

static int compare_pids(const void *one, const void *other, void *trace)
{
	return PP_COMPARE(pp_nettrace_pid(trace, one), pp_nettrace_pid(trace, other));
}

/* The events of `trace` must be by process, and then by time. Losses are put down to the first. */
static void add_processes(const struct nettrace_file *file, const struct pp_nettrace *trace)
{
	struct pp_nettrace process = *trace;
	size_t count = trace->events->len;

	for (size_t first = 0, end = 0; first < count; first = end) {
		process.pid = pp_nettrace_pid(trace, pp_nettrace_event(trace, first));
		while (end < count &&
		       pp_nettrace_pid(trace, pp_nettrace_event(trace, end)) == process.pid)
			end++;
		g_autoptr(GArray) events =
			g_array_new(false, false, sizeof(struct pp_nettrace_event));

		process.events =
			g_array_append_vals(events, pp_nettrace_event(trace, first), end - first);
		add_process(file, &process);
		process.lost_events = 0;
	}
}

/* The magic is followed by a length or by zeros, which no text in an event is. */
static bool has_second_trace(struct pp_bytes contents)
{
	enum { HEADER_SIZE = 12 };

	return contents.size > HEADER_SIZE && memmem((const char *)contents.data + 1,
						     contents.size - 1, contents.data, HEADER_SIZE);
}

bool pp_recording_add_nettrace(struct pp_recording *recording, const char *path,
			       struct pp_bytes contents, GError **error)
{
	g_autoptr(pp_nettrace) trace = pp_nettrace_parse(contents, error);

	if (!trace) {
		g_prefix_error(error, "%s: ", path);
		return false;
	}
	bool has_others = false;

	for (size_t i = 0; i < trace->events->len; i++)
		has_others |= pp_nettrace_pid(trace, pp_nettrace_event(trace, i)) != trace->pid;
	if (has_others)
		g_array_sort_with_data(trace->events, compare_pids, trace);
	g_autoptr(pp_universal_symbols) symbols = pp_universal_symbols_read(trace);
	struct nettrace_file file = { recording, path, contents, symbols, has_cpu_samples(trace) };

	if (has_others)
		add_processes(&file, trace);
	else
		add_process(&file, trace);
	if (trace->damaged_blocks > 0)
		pp_recording_warn(recording, "%s is damaged; some of its events are left out",
				  path);
	else if (!trace->is_complete)
		pp_recording_warn(recording, "%s is cut short, and may lack the names of methods",
				  path);
	if (has_second_trace(contents))
		pp_recording_warn(recording,
				  "%s has a second trace joined to its end, which is not read",
				  path);
	return true;
}

/* Up to `limit` bytes of a file, or of what it unpacks to. What precedes any damage is kept. */
static GString *read_start(const char *path, size_t limit, bool *is_sound_ret)
{
	gzFile in = gzopen(path, "rbe");
	char chunk[1 << 16];

	if (!in)
		return NULL;
	GString *bytes = g_string_new(NULL);

	for (int size; (size = gzread(in, chunk, MIN(sizeof(chunk), limit - bytes->len))) > 0;)
		g_string_append_len(bytes, chunk, size);
	int status;

	gzerror(in, &status);
	*is_sound_ret = status != Z_DATA_ERROR;
	gzclose(in);
	return bytes;
}

bool pp_is_nettrace_file(const char *path)
{
	bool is_sound;
	g_autoptr(GString) start =
		g_file_test(path, G_FILE_TEST_IS_REGULAR) ? read_start(path, 32, &is_sound) : NULL;

	return start && pp_nettrace_has_magic((struct pp_bytes){ start->str, start->len });
}

bool pp_recording_read_nettrace(struct pp_recording *recording, const char *path, GError **error)
{
	const size_t too_large = (size_t)4 << 30;
	bool is_sound = true;
	g_autoptr(GString) bytes = read_start(path, too_large, &is_sound);

	if (!is_sound) {
		recording->is_damaged = true;
		pp_recording_warn(recording, "%s is damaged: its compressed data fails its check",
				  path);
	}
	if (!bytes)
		g_set_error(error, PP_READ_ERROR, 0, "cannot open %s: %s", path, g_strerror(errno));
	else if (bytes->len == too_large)
		g_set_error(error, PP_READ_ERROR, 0, "%s holds 4 GiB or more; trace for less time",
			    path);
	else
		return pp_recording_add_nettrace(
			recording, path, (struct pp_bytes){ bytes->str, bytes->len }, error);
	return false;
}
