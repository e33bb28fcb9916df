#include "analyze/model/profile.h"

#include <signal.h>
#include <sys/wait.h>

#include "format/hash.h"

struct pp_profile_index {
	GStringChunk *strings;
	GHashTable *functions, *frames; /* a copy of the entry to one more than its index */
};

/* Strings are interned, so their addresses stand for them. */
static guint hash_function(const void *key)
{
	const struct pp_function *function = key;
	const struct pp_definition *definition = &function->definition;
	uint64_t place = pp_hash_pair((uintptr_t)definition->file,
				      (uint64_t)definition->line << 32 | definition->column);

	return pp_hash_pair((uintptr_t)function->name, place + function->module) >> 32;
}

static gboolean equal_functions(const void *one_key, const void *other_key)
{
	const struct pp_function *one = one_key, *other = other_key;

	return one->name == other->name && one->module == other->module &&
	       one->kind == other->kind && one->definition.file == other->definition.file &&
	       one->definition.line == other->definition.line &&
	       one->definition.column == other->definition.column;
}

static guint hash_frame(const void *key)
{
	const struct pp_frame *frame = key;

	return pp_hash_pair(frame->address, (uint64_t)frame->function << 32 | frame->line) >> 32;
}

static gboolean equal_frames(const void *one_key, const void *other_key)
{
	const struct pp_frame *one = one_key, *other = other_key;

	return one->address == other->address && one->function == other->function &&
	       one->code == other->code && one->file == other->file && one->line == other->line &&
	       one->is_inlined == other->is_inlined && one->is_stitched == other->is_stitched &&
	       one->is_tail_caller == other->is_tail_caller && one->is_folded == other->is_folded;
}

static void process_clear(void *process)
{
	g_clear_pointer(&((struct pp_profile_process *)process)->images, g_ptr_array_unref);
}

struct pp_profile *pp_profile_create(struct pp_recording *recording)
{
	struct pp_profile *profile = g_new(struct pp_profile, 1);

	*profile = (struct pp_profile){
		.recording = recording,
		.measure = &pp_measure_time,
		.kind = pp_measure_time.kind,
		.to_ns = PP_FOREVER,
		.processes = g_array_new(false, false, sizeof(struct pp_profile_process)),
		.threads = g_array_new(false, false, sizeof(struct pp_profile_thread)),
		.modules = g_array_new(false, false, sizeof(struct pp_profile_module)),
		.functions = g_array_new(false, false, sizeof(struct pp_function)),
		.frames = g_array_new(false, false, sizeof(struct pp_frame)),
		.samples = g_array_new(false, false, sizeof(struct pp_sample)),
		.advice = g_ptr_array_new_with_free_func(g_free),
		.locks = pp_locks_create(),
		.index = g_new(struct pp_profile_index, 1),
	};
	*profile->index = (struct pp_profile_index){
		.strings = g_string_chunk_new(1 << 16),
		.functions = g_hash_table_new_full(hash_function, equal_functions, g_free, NULL),
		.frames = g_hash_table_new_full(hash_frame, equal_frames, g_free, NULL),
	};
	g_array_set_clear_func(profile->processes, process_clear);
	pp_stacks_init(&profile->stacks);
	return profile;
}

void pp_profile_destroy(struct pp_profile *profile)
{
	g_string_chunk_free(profile->index->strings);
	g_hash_table_unref(profile->index->functions);
	g_hash_table_unref(profile->index->frames);
	g_free(profile->index);
	g_array_unref(profile->processes);
	g_array_unref(profile->threads);
	g_array_unref(profile->modules);
	g_array_unref(profile->functions);
	g_array_unref(profile->frames);
	g_array_unref(profile->samples);
	g_ptr_array_unref(profile->advice);
	g_free(profile->left_out.kept_stacks);
	g_free(profile->left_out.whole_stacks);
	pp_locks_destroy(profile->locks);
	pp_stacks_clear(&profile->stacks);
	if (profile->measured)
		profile->destroy_measured(profile->measured);
	if (!profile->is_derived) {
		g_clear_pointer(&profile->symbolizer, pp_symbolizer_destroy);
		g_clear_pointer(&profile->recording, pp_recording_destroy);
	}
	g_free(profile);
}

const char *pp_profile_intern(struct pp_profile *profile, const char *text)
{
	return g_string_chunk_insert_const(profile->index->strings, text ? text : "");
}

static uint32_t add_entry(GHashTable *index, GArray *table, const void *entry)
{
	uint32_t known = GPOINTER_TO_UINT(g_hash_table_lookup(index, entry));

	if (!known) {
		known = g_array_append_vals(table, entry, 1)->len;
		g_hash_table_insert(index, g_memdup2(entry, g_array_get_element_size(table)),
				    GUINT_TO_POINTER(known));
	}
	return known - 1;
}

uint32_t pp_profile_add_function(struct pp_profile *profile, const struct pp_function *function)
{
	struct pp_function own = *function;

	own.name = own.plain_name = pp_profile_intern(profile, own.name);
	own.definition.file = pp_profile_intern(profile, own.definition.file);
	own.file = pp_profile_intern(profile, own.file);
	return add_entry(profile->index->functions, profile->functions, &own);
}

uint32_t pp_profile_add_frame(struct pp_profile *profile, const struct pp_frame *frame)
{
	struct pp_frame own = *frame;

	own.file = pp_profile_intern(profile, own.file);
	return add_entry(profile->index->frames, profile->frames, &own);
}

uint32_t pp_profile_add_label(struct pp_profile *profile, const char *name)
{
	struct pp_function label = { .name = name,
				     .module = PP_NONE,
				     .kind = PP_FUNCTION_SYNTHETIC };
	struct pp_frame frame = { .function = pp_profile_add_function(profile, &label) };

	return pp_profile_add_frame(profile, &frame);
}

GPtrArray *pp_samples_by_thread(const struct pp_profile *profile)
{
	GPtrArray *threads = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);

	for (size_t i = 0; i < profile->threads->len; i++)
		g_ptr_array_add(threads, g_ptr_array_new());
	for (size_t i = 0; i < profile->samples->len; i++) {
		struct pp_sample *sample = pp_profile_sample(profile, i);

		g_ptr_array_add(threads->pdata[sample->thread], sample);
	}
	return threads;
}

void pp_profile_advise(struct pp_profile *profile, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *sentence = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	if (!g_ptr_array_find_with_equal_func(profile->advice, sentence, g_str_equal, NULL))
		g_ptr_array_add(profile->advice, g_steal_pointer(&sentence));
}

char *pp_profile_words(const struct pp_profile *profile)
{
	if (profile->kind.is_time)
		return g_strdup(profile->mode == PP_MODE_WALL ? "of wall-clock time"
							      : "of CPU time");
	return profile->measure->words ? g_strdup(profile->measure->words)
				       : g_strconcat("of ", profile->kind.name, NULL);
}

const char *pp_profile_title(const struct pp_profile *profile)
{
	for (size_t i = 0; i < profile->processes->len; i++) {
		const struct pp_profile_process *process = pp_profile_process(profile, i);

		if (process->is_selected && *process->command)
			return process->command;
	}
	return "profile";
}

bool pp_process_was_cut_off(const struct pp_profile_process *process)
{
	const GPtrArray *images = process->images;
	const struct pp_image *last = images->len ? images->pdata[images->len - 1] : NULL;

	return last && last->ending == PP_ENDING_NONE && !last->is_damaged;
}

bool pp_process_is_outside(const struct pp_profile_process *process)
{
	const GPtrArray *images = process->images;

	return process->is_profiled && images->len > 0 &&
	       pp_image_is_outside(images->pdata[images->len - 1]);
}

bool pp_status_is_shutdown(int status)
{
	int number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;

	return WIFEXITED(status) || number == SIGTERM || number == SIGINT || number == SIGHUP ||
	       number == SIGPIPE;
}

void pp_process_set_status(struct pp_profile_process *process, int status)
{
	process->status = status;
	process->has_status = true;
	if (!pp_status_is_shutdown(status) || !pp_process_was_cut_off(process))
		return;
	process->is_complete = true;
	for (size_t i = 0; i < process->images->len; i++)
		process->is_complete &= !((struct pp_image *)process->images->pdata[i])->is_damaged;
}
