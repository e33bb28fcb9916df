/*
 * pprof's gzipped protocol buffer. Messages written one after another read as one, with their
 * lists joined, so each entry goes out as a profile of its own and none is kept in memory.
 */
#include <errno.h>
#include <unistd.h>
#include <zlib.h>

#include "analyze/base/units.h"
#include "analyze/heap/usage.h"
#include "analyze/passes/measures.h"
#include "output/base/string_table.h"
#include "output/export/exporter.h"
#include "output/export/pprof.pb-c.h"
#include "output/views/health_notes.h"

/* Set the list `field` of a message to one element. */
#define ONLY(field, element)                                                                       \
	.n_##field = 1, .field = (typeof(element)[])                                               \
	{                                                                                          \
		element                                                                            \
	}
#define EMIT(writer, ...)                                                                          \
	pprof__profile__pack_to_buffer(                                                            \
		&(Pprof__Profile){ PROTOBUF_C_MESSAGE_INIT(&pprof__profile__descriptor),           \
				   __VA_ARGS__ },                                                  \
		&(writer)->sink)

struct pprof_writer {
	ProtobufCBuffer sink; /* first, so that append_gzipped finds the rest */
	gzFile file;
	const struct pp_profile *profile;
	struct pp_string_table strings;
	struct pp_string_table functions; /* by "function file" */

	/*
	 * A pprof location is a frame with those inlined into it. Each is interned here as a short
	 * stack, whose number is its id.
	 */
	struct pp_stacks locations;
	uint32_t *innermost; /* for each of the profile's stacks, its innermost location */
	uint32_t *rest;	     /* and the stack of that location's callers */
	bool *is_used;	     /* by location */
};

static void append_gzipped(ProtobufCBuffer *sink, size_t size, const uint8_t *bytes)
{
	gzfwrite(bytes, 1, size, ((struct pprof_writer *)sink)->file);
}

static int64_t string(struct pprof_writer *writer, const char *text)
{
	return pp_string_table_add(&writer->strings, text);
}

static void find_locations(struct pprof_writer *writer)
{
	const struct pp_profile *profile = writer->profile;

	writer->innermost = g_new0(uint32_t, profile->stacks.count);
	writer->rest = g_new0(uint32_t, profile->stacks.count);
	for (uint32_t stack = 1; stack < profile->stacks.count; stack++) {
		struct pp_stack_node node = pp_stacks_node(&profile->stacks, stack);
		const struct pp_frame *frame = pp_profile_frame(profile, node.frame);
		// What it was inlined into may have been hidden.
		bool joins = frame->is_inlined && node.parent != PP_EMPTY_STACK &&
			     pp_profile_leaf(profile, node.parent)->address == frame->address;

		writer->innermost[stack] = pp_stacks_push(
			&writer->locations, joins ? writer->innermost[node.parent] : PP_EMPTY_STACK,
			node.frame);
		writer->rest[stack] = joins ? writer->rest[node.parent] : node.parent;
	}
	writer->is_used = g_new0(bool, writer->locations.count);
}

/* Samples that pprof cannot tell apart are equal. */
static int compare_samples(const void *left, const void *right)
{
	const struct pp_sample *a = left, *b = right;

	if (a->thread != b->thread)
		return a->thread < b->thread ? -1 : 1;
	if (a->stack != b->stack)
		return a->stack < b->stack ? -1 : 1;
	return a->state != b->state ? a->state - b->state : a->activity - b->activity;
}

static void write_sample(struct pprof_writer *writer, const struct pp_sample *sample,
			 int64_t *values, size_t value_count)
{
	const struct pp_profile_thread *thread = pp_profile_thread(writer->profile, sample->thread);
	const struct pp_profile_process *process =
		pp_profile_process(writer->profile, thread->process);
	g_autofree char *tid = g_strdup_printf("%u", thread->tid);
	g_autofree char *pid = g_strdup_printf("%u", process->pid);
	enum { TIME_ONLY_LABELS = 2 }; /* the last ones */
	const char *const texts[][2] = {
		{ "thread", *thread->name ? thread->name : tid },
		{ "tid", tid },
		{ "process", *process->name ? process->name : pid },
		{ "pid", pid },
		{ "state", sample->state == PP_TRAPPED ? pp_state_name(PP_TRAPPED)
						       : pp_activity_name(sample->activity) },
		{ "code",
		  pp_state_name(pp_sample_is_managed(sample) ? PP_MANAGED : sample->state) },
	};
	size_t label_count =
		G_N_ELEMENTS(texts) - (writer->profile->kind.is_time ? 0 : TIME_ONLY_LABELS);
	Pprof__Label labels[G_N_ELEMENTS(texts)], *label_list[G_N_ELEMENTS(texts)];
	g_autoptr(GArray) ids = g_array_new(false, false, sizeof(uint64_t));
	Pprof__Sample message = PPROF__SAMPLE__INIT;

	for (size_t i = 0; i < label_count; i++) {
		pprof__label__init(label_list[i] = &labels[i]);
		labels[i].key = string(writer, texts[i][0]);
		labels[i].text = string(writer, texts[i][1]);
	}
	for (uint32_t stack = sample->stack; stack != PP_EMPTY_STACK; stack = writer->rest[stack]) {
		uint64_t id = writer->innermost[stack];

		writer->is_used[id] = true;
		g_array_append_val(ids, id);
	}
	message.n_location_ids = ids->len;
	message.location_ids = (uint64_t *)ids->data;
	message.n_values = value_count;
	message.values = values;
	message.n_labels = label_count;
	message.labels = label_list;
	EMIT(writer, ONLY(samples, &message));
}

static void write_samples(struct pprof_writer *writer)
{
	g_autoptr(GArray) sorted = g_array_copy(writer->profile->samples);
	const struct pp_sample *samples = (const struct pp_sample *)sorted->data;

	g_array_sort(sorted, compare_samples);
	for (size_t i = 0; i < sorted->len;) {
		const struct pp_sample *first = &samples[i];
		struct pp_amount amount = { 0 };

		for (; i < sorted->len && compare_samples(first, &samples[i]) == 0; i++)
			pp_amount_add(&amount, pp_amount_of(&samples[i]));
		write_sample(writer, first, (int64_t[]){ amount.samples, amount.weight }, 2);
	}
}

/* What is in use is what the peak held if that is the measure, and else what is live. */
static void write_heap_samples(struct pprof_writer *writer, const struct pp_heap_usage *usage)
{
	enum pp_heap_scope in_use =
		usage->scope == PP_HEAP_AT_PEAK ? PP_HEAP_AT_PEAK : PP_HEAP_AT_END;

	for (uint32_t i = 0; i < usage->sites.all->len; i++) {
		const struct pp_heap_site *site = pp_heap_site(&usage->sites, i);
		struct pp_heap_amount made = site->amounts[PP_HEAP_IN_RANGE],
				      held = site->amounts[in_use];
		struct pp_sample sample = { .thread = site->thread, .stack = site->stack };
		int64_t values[] = { made.blocks, made.bytes, held.blocks, held.bytes };

		if (site->stack != PP_EMPTY_STACK && made.samples + held.samples > 0)
			write_sample(writer, &sample, values, G_N_ELEMENTS(values));
	}
}

/* pprof keeps the file with the function, so one whose lines are in two files is written twice. */
static uint64_t write_function(struct pprof_writer *writer, const struct pp_frame *frame)
{
	g_autofree char *key = g_strdup_printf("%u %s", frame->function, frame->file);
	Pprof__Function message = PPROF__FUNCTION__INIT;
	size_t known = writer->functions.texts->len;

	message.id = pp_string_table_add(&writer->functions, key);
	if (message.id == known) {
		message.name =
			string(writer, pp_profile_function(writer->profile, frame->function)->name);
		message.file = string(writer, frame->file);
		EMIT(writer, ONLY(functions, &message));
	}
	return message.id;
}

static void write_location(struct pprof_writer *writer, uint32_t id)
{
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
	Pprof__Location message = PPROF__LOCATION__INIT;

	for (uint32_t at = id; at != PP_EMPTY_STACK;
	     at = pp_stacks_parent(&writer->locations, at)) {
		const struct pp_frame *frame =
			pp_profile_frame(writer->profile, pp_stacks_frame(&writer->locations, at));
		uint32_t module = pp_profile_function(writer->profile, frame->function)->module;
		Pprof__Line *line = g_new(Pprof__Line, 1);

		pprof__line__init(line);
		line->function_id = write_function(writer, frame);
		line->number = frame->line;
		g_ptr_array_add(lines, line);
		message.mapping_id = module == PP_NONE ? 0 : module + 1;
		message.address = frame->address;
	}
	message.id = id;
	message.n_lines = lines->len;
	message.lines = (Pprof__Line **)lines->pdata;
	EMIT(writer, ONLY(locations, &message));
}

/* Addresses are those of the file, since one module lies elsewhere in each process. */
static void write_mapping(struct pprof_writer *writer, uint32_t index)
{
	const struct pp_profile_module *module = pp_profile_module(writer->profile, index);
	Pprof__Mapping message = PPROF__MAPPING__INIT;

	message.id = index + 1;
	message.start = module->start_svma;
	message.end = module->is_jit ? INT64_MAX : module->end_svma;
	message.path = string(writer, module->path);
	message.build_id = string(writer, module->build_id);
	// Every frame has a name already. Without this pprof would look for the binary to find one.
	message.has_functions = true;
	message.has_files = message.has_lines = message.has_inlined_frames =
		module->symbols.level == PP_SYMBOLS_DEBUG_INFO;
	EMIT(writer, ONLY(mappings, &message));
}

static void write_quantities(struct pprof_writer *writer)
{
	const struct pp_profile *profile = writer->profile;
	const struct pp_sample_kind *kind = &profile->kind;
	Pprof__Quantity count = PPROF__QUANTITY__INIT, weight = PPROF__QUANTITY__INIT;

	/* These are the names in Go's mutex profiles. */
	bool is_contention = profile->measure == &pp_measure_contention;
	const char *name = kind->is_time ? pp_mode_name(profile->mode) : kind->name;

	count.name = string(writer, is_contention ? "contentions" : "samples");
	count.unit = string(writer, "count");
	weight.name = string(writer, is_contention ? "delay" : name);
	weight.unit = string(writer, pp_unit_words(kind->unit)->name);
	EMIT(writer, ONLY(quantities, &count));
	EMIT(writer, ONLY(quantities, &weight), .default_quantity = weight.name,
	     .period_quantity = &weight,
	     .period = kind->is_time && profile->rate_hz ? 1000000000 / profile->rate_hz : 0);
}

/* The four of Go's heap profiles, in their order, by which pprof's options know them. */
static void write_heap_quantities(struct pprof_writer *writer, const struct pp_heap_usage *usage)
{
	static const char *const names[] = { "alloc_objects", "alloc_space", "inuse_objects",
					     "inuse_space" };
	size_t chosen = (usage->scope == PP_HEAP_IN_RANGE ? 0 : 2) + (usage->unit == PP_UNIT_BYTES);
	Pprof__Quantity quantity = PPROF__QUANTITY__INIT;

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		quantity.name = string(writer, names[i]);
		quantity.unit = string(writer, i % 2 ? "bytes" : "count");
		EMIT(writer, ONLY(quantities, &quantity));
	}
	quantity.name = string(writer, "space");
	EMIT(writer, .default_quantity = string(writer, names[chosen]),
	     .period_quantity = &quantity, .period = usage->greatest_interval_bytes);
}

static void write_header(struct pprof_writer *writer)
{
	const struct pp_profile *profile = writer->profile;
	g_autoptr(pp_health) health = pp_health_create(profile);
	g_autoptr(pp_health_notes) notes = pp_health_notes_create(profile, health);

	EMIT(writer, .start_ns = profile->start_ns,
	     .duration_ns = profile->end_ns - profile->start_ns);
	for (size_t i = 0; i < notes->sentences->len; i++) {
		int64_t comment = string(writer, notes->sentences->pdata[i]);

		EMIT(writer, ONLY(comments, comment));
	}
}

static void write_profile(struct pprof_writer *writer)
{
	const struct pp_heap_usage *heap = pp_heap_usage_of(writer->profile);

	write_header(writer);
	find_locations(writer);
	if (heap) {
		write_heap_quantities(writer, heap);
		write_heap_samples(writer, heap);
	} else {
		write_quantities(writer);
		write_samples(writer);
	}
	for (uint32_t id = 1; id < writer->locations.count; id++)
		if (writer->is_used[id])
			write_location(writer, id);
	for (uint32_t i = 0; i < writer->profile->modules->len; i++)
		write_mapping(writer, i);
	for (size_t i = 0; i < writer->strings.texts->len; i++) {
		g_autofree char *text = g_utf8_make_valid(writer->strings.texts->pdata[i], -1);

		EMIT(writer, ONLY(strings, text));
	}
}

static bool fail(GError **error)
{
	g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(errno),
		    "cannot write the pprof profile: %s", g_strerror(errno));
	return false;
}

static bool write_pprof(const struct pp_profile *profile, FILE *out, GError **error)
{
	struct pprof_writer writer = {
		.sink.append = append_gzipped,
		.file = gzdopen(dup(fileno(out)), "wb"),
		.profile = profile,
	};
	int status;

	if (!writer.file)
		return fail(error);
	pp_string_table_init(&writer.strings);
	pp_string_table_init(&writer.functions);
	pp_stacks_init(&writer.locations);
	write_profile(&writer);
	pp_string_table_clear(&writer.strings);
	pp_string_table_clear(&writer.functions);
	pp_stacks_clear(&writer.locations);
	g_free(writer.innermost);
	g_free(writer.rest);
	g_free(writer.is_used);

	gzerror(writer.file, &status);
	return (gzclose(writer.file) == Z_OK && status == Z_OK) || fail(error);
}

const struct pp_exporter pp_exporter_pprof = {
	.name = "pprof",
	.extensions = { ".pb.gz", ".pprof", ".pprof.gz" },
	.default_path = "preprof.pb.gz",
	.is_binary = true,
	.holds = PP_ALL_OF_HEAP,
	.write = write_pprof,
};
