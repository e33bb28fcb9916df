#include "analyze/model/image_replay.h"

struct image_replay {
	struct pp_image *image;
	GHashTable *mappings, *code; /* start address to one more than the index of what is there */
	size_t pending_execs;
	bool has_settings;
};

static struct pp_address_span span_of(uint64_t start_avma, uint64_t size, uint64_t time_ns,
				      bool is_late)
{
	uint64_t end_avma = start_avma + MIN(size, UINT64_MAX - start_avma);

	return (struct pp_address_span){ start_avma, end_avma, time_ns, PP_FOREVER, is_late };
}

/* End what starts at `avma`, and return it; or NULL. The items of `table` begin with a span. */
static void *unload(GHashTable *live, GArray *table, uint64_t avma, uint64_t time_ns)
{
	void *position;

	if (!g_hash_table_steal_extended(live, GSIZE_TO_POINTER(avma), NULL, &position))
		return NULL;
	struct pp_address_span *span =
		(void *)(table->data +
			 (GPOINTER_TO_SIZE(position) - 1) * g_array_get_element_size(table));

	span->until_ns = time_ns;
	return span;
}

static void load(GHashTable *live, GArray *table, const struct pp_address_span *item)
{
	unload(live, table, item->start_avma, item->from_ns);
	g_array_append_vals(table, item, 1);
	g_hash_table_insert(live, GSIZE_TO_POINTER(item->start_avma), GSIZE_TO_POINTER(table->len));
}

static void load_module(struct image_replay *replay, const struct pp_record *record)
{
	uint64_t start = record->module.start_avma, end = MAX(record->module.end_avma, start);
	/* A module is recorded when it is first noticed, which is after it was loaded. */
	struct pp_mapping mapping = {
		.span = span_of(start, end - start, record->time_ns, true),
		.bias = record->module.bias,
		.path = pp_image_copy_text(replay->image, record->module.path),
		.build_id = record->module.build_id,
		.contents = record->module.image,
		.file = record->module.file,
		.is_preprof = record->module.is_preprof,
	};

	load(replay->mappings, replay->image->mappings, &mapping.span);
}

/* A runtime id from a later version counts as PP_RUNTIME_OTHER. */
static enum pp_runtime_id note_runtime(struct pp_image *image, uint64_t id)
{
	enum pp_runtime_id runtime = id <= PP_RUNTIME_LAST ? id : PP_RUNTIME_OTHER;

	image->runtimes |= 1U << runtime;
	return runtime;
}

static void load_code(struct image_replay *replay, const struct pp_record *record)
{
	struct pp_code code = {
		.span = span_of(record->code.avma, record->code.size, record->time_ns,
				record->code.flags & PP_CODE_TIME_IS_LATE),
		.name = pp_image_copy_text(replay->image, record->code.name),
		.bytes = record->code.bytes,
		.lines = record->code.lines,
		.unwind = record->code.unwinding,
		.inlines = record->code.inlines,
		.runtime = note_runtime(replay->image, record->code.runtime),
		.flags = record->code.flags,
	};

	load(replay->code, replay->image->code, &code.span);
}

static void move_code(struct image_replay *replay, const struct pp_record *record)
{
	GArray *table = replay->image->code;
	struct pp_code *old = unload(replay->code, table, record->code.avma, record->time_ns);

	if (!old) {
		/* What moved is unknown, but what lay at its new address is gone. */
		unload(replay->code, table, record->code.new_avma, record->time_ns);
		return;
	}
	struct pp_code code = *old;
	uint64_t size = record->code.size;

	code.has_moved = true;
	if (old->flags & PP_CODE_IS_BYTECODE)
		old->span.until_ns = PP_FOREVER;
	code.span = span_of(record->code.new_avma,
			    size ? size : old->span.end_avma - old->span.start_avma,
			    record->time_ns, record->code.flags & PP_CODE_TIME_IS_LATE);
	load(replay->code, table, &code.span);
}

static void add_function(struct pp_image *image, struct pp_function_record function)
{
	if (function.id == 0)
		return;
	function.runtime = note_runtime(image, function.runtime);
	g_hash_table_insert(image->functions, GSIZE_TO_POINTER(function.id),
			    g_memdup2(&function, sizeof(function)));
}

/* With `python -X perf`, a function that was read has a trampoline too, and would show twice. */
static void demote_trampolines(struct pp_image *image)
{
	for (size_t i = 0; i < image->code->len && g_hash_table_size(image->functions) > 0; i++) {
		struct pp_code *code = &g_array_index(image->code, struct pp_code, i);

		if (code->runtime == PP_RUNTIME_CPYTHON) {
			code->name = "[Python trampoline]";
			code->flags |= PP_CODE_IS_STUB;
		}
	}
}

static void apply_settings(struct image_replay *replay, const struct pp_record *record)
{
	struct pp_image *image = replay->image;
	bool is_paused = record->settings.is_paused;

	image->was_paused |= is_paused;
	if (is_paused && replay->has_settings)
		return;
	replay->has_settings = true;
	image->mode = record->settings.mode == PP_MODE_WALL ? PP_MODE_WALL : PP_MODE_CPU;
	image->rate_hz = record->settings.rate_hz;
	image->engine = record->settings.engine <= PP_ENGINE_OUTSIDE ? record->settings.engine
								     : PP_ENGINE_AUTO;
	if (!is_paused)
		image->modes |= 1U << image->mode;
}

static void apply(struct image_replay *replay, const struct pp_record *record)
{
	struct pp_image *image = replay->image;

	switch (record->type) {
	case PP_RECORD_SETTINGS:
		apply_settings(replay, record);
		break;
	case PP_RECORD_MODULE:
		load_module(replay, record);
		break;
	case PP_RECORD_MODULE_UNLOAD:
		unload(replay->mappings, image->mappings, record->module.start_avma,
		       record->time_ns);
		break;
	case PP_RECORD_COUNT:
		if (record->count.counter < PP_COUNTERS)
			image->counters[record->count.counter] += record->count.amount;
		break;
	case PP_RECORD_EXEC:
		replay->pending_execs += record->child.pid == image->pid;
		break;
	case PP_RECORD_EXEC_FAILED:
		replay->pending_execs -= record->child.pid == image->pid && replay->pending_execs;
		break;
	case PP_RECORD_CODE_LOAD:
		load_code(replay, record);
		break;
	case PP_RECORD_CODE_MOVE:
		move_code(replay, record);
		break;
	case PP_RECORD_CODE_UNLOAD:
		unload(replay->code, image->code, record->code.avma, record->time_ns);
		break;
	case PP_RECORD_FUNCTION:
		add_function(image, record->function);
		break;
	case PP_RECORD_RUNTIME:
		note_runtime(image, record->runtime.id);
		break;
	default:
		break;
	}
}

void pp_image_replay_events(struct pp_image *image)
{
	g_autoptr(GHashTable) mappings = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) code = g_hash_table_new(NULL, NULL);
	struct image_replay replay = { .image = image, .mappings = mappings, .code = code };
	struct pp_record record;

	for (size_t at = 0; pp_image_next_event(image, &at, &record);)
		apply(&replay, &record);
	demote_trampolines(image);
	if (replay.pending_execs > 0 && image->ending != PP_ENDING_EXIT)
		image->ending = PP_ENDING_EXEC;
}
