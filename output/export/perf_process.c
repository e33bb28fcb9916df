#include "output/export/perf_process.h"

#include <string.h>

#include "analyze/model/address_map.h"
#include "analyze/runtimes/generated_names.h"
#include "analyze/runtimes/jit_frames.h"
#include "analyze/runtimes/jit_names.h"
#include "analyze/store/places.h"
#include "format/jit/jitdump_write.h"
#include "format/readers/perf_data.h"
#include "format/stream/machine.h"
#include "output/base/file.h"
#include "output/base/text.h"

/* Addresses at which no program has anything. */
enum { TRUNCATED_AVMA = 0x1000, JITDUMP_AVMA = 0x2000, LEFT_OUT_AVMA = 0x3000 };
#define FIRST_INLINED_AVMA (UINT64_C(1) << PP_FRAME_KIND_SHIFT)

/*
 * Code whose bytes were not recorded is written as zeros. A perf map may claim any size, so it is
 * limited.
 */
enum { MAX_MISSING_CODE_SIZE = 4 << 20 };

/* What perf has been told of one address. */
struct perf_address {
	uint64_t until_ns;
	uint32_t first_inlined, inlined_count;
	uint64_t svma;	  /* of native code */
	const char *name; /* of JIT code, as a profile has it; else NULL */
};

struct pp_perf_process {
	const struct pp_perf_target *target;
	uint32_t pid;
	uint64_t code_count, last_ns;
	bool has_left_out; /* perf has been told of that label */
	GByteArray *jitdump;
	/*
	 * A jitdump cannot describe inlining, so each inlined method becomes a function of its own,
	 * one byte long, at an address that no program uses. So does each interpreted function.
	 */
	GHashTable *inlined_methods; /* their addresses, by spelling */
	GArray *inlined;	     /* those addresses; each perf_address has a range of them */
	GPtrArray *inlined_names;    /* beside those */
	GStringChunk *names;

	/* Of the current image. */
	const struct pp_image *image;
	struct pp_address_map *mappings, *code;
	struct perf_address *by_frame;
	GHashTable *written_code, *written_segments;
};

struct pp_perf_process *pp_perf_process_create(const struct pp_perf_target *target, uint32_t pid)
{
	struct pp_perf_process process = {
		.target = target,
		.pid = pid,
		.jitdump = g_byte_array_new(),
		.inlined_methods = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.inlined = g_array_new(false, false, sizeof(uint64_t)),
		.inlined_names = g_ptr_array_new(),
		.names = g_string_chunk_new(4096),
		.written_code = g_hash_table_new(NULL, NULL),
		.written_segments = g_hash_table_new(NULL, NULL),
	};

	return g_memdup2(&process, sizeof(process));
}

static void leave_image(struct pp_perf_process *process)
{
	g_clear_pointer(&process->mappings, pp_address_map_destroy);
	g_clear_pointer(&process->code, pp_address_map_destroy);
	g_clear_pointer(&process->by_frame, g_free);
	g_hash_table_remove_all(process->written_segments);
}

void pp_perf_process_destroy(struct pp_perf_process *process)
{
	leave_image(process);
	g_byte_array_unref(process->jitdump);
	g_hash_table_unref(process->inlined_methods);
	g_array_unref(process->inlined);
	g_ptr_array_unref(process->inlined_names);
	g_string_chunk_free(process->names);
	g_hash_table_unref(process->written_code);
	g_hash_table_unref(process->written_segments);
	g_free(process);
}

static struct pp_perf_id id_at(const struct pp_perf_process *process, uint64_t time_ns)
{
	return (struct pp_perf_id){ process->pid, process->pid,
				    pp_image_time_of_day(process->image, time_ns) -
					    process->target->clock_offset_ns };
}

static void map_label(const struct pp_perf_process *process, uint64_t time_ns, uint64_t avma,
		      const char *label)
{
	pp_perf_data_map(process->target->out, id_at(process, time_ns),
			 &(struct pp_perf_mapping){ .avma = avma, .size = 1, .path = label });
}

static void enter_image(struct pp_perf_process *process, const struct pp_image *image,
			uint64_t time_ns)
{
	leave_image(process);
	process->image = image;
	process->mappings = pp_address_map_create(image->mappings);
	process->code = pp_address_map_create(image->code);
	process->by_frame = g_new0(struct perf_address, image->addresses->len);
	map_label(process, time_ns - 1, TRUNCATED_AVMA, "[truncated]");
}

static void append_to_jitdump(void *jitdump, const void *bytes, size_t size)
{
	g_byte_array_append(jitdump, bytes, size);
}

static struct pp_jitdump_writer jitdump_writer(const struct pp_perf_process *process)
{
	return (struct pp_jitdump_writer){ append_to_jitdump, process->jitdump, process->pid, 0 };
}

static char *jitdump_path(const struct pp_perf_process *process, const char *folder)
{
	return g_strdup_printf("%s/jit-%u.dump", folder, process->pid);
}

static void write_code(struct pp_perf_process *process, const struct pp_code *code,
		       uint64_t time_ns)
{
	uint64_t size = code->span.end_avma - code->span.start_avma;
	g_auto(pp_jit_name) readable = pp_jit_name_parse(code->runtime, code->name);
	g_autofree char *name = pp_text_clean(readable.function);
	struct pp_jitdump_writer writer = jitdump_writer(process);
	// Unwind data is left out: the chains are whole, and perf would map it over the next code.
	struct pp_record load = {
		.time_ns = id_at(process, time_ns).time_ns,
		.code = { .avma = code->span.start_avma,
			  .size = MIN(size, MAX(code->bytes.size, MAX_MISSING_CODE_SIZE)),
			  .name = { name, strlen(name) },
			  .bytes = code->bytes,
			  .lines = code->lines },
	};

	if (process->jitdump->len == 0) {
		g_autofree char *path = jitdump_path(process, process->target->final_folder);
		// Where the input does not say, the same guess as perf makes for perf.data.
		uint16_t machine = process->image->machine != EM_NONE ? process->image->machine
								      : PP_OWN_MACHINE;

		pp_jitdump_write_header(&writer, machine, load.time_ns);
		map_label(process, time_ns, JITDUMP_AVMA, path);
	}
	pp_jitdump_write_load(&writer, &load, ++process->code_count);
}

static char *plain_name(struct pp_perf_process *process, enum pp_runtime_id runtime,
			const char *spelling)
{
	g_auto(pp_jit_name) name = pp_jit_name_parse(runtime, spelling);
	g_autofree char *plain = pp_name_without_run_numbers(name.function);

	return g_string_chunk_insert_const(process->names, plain ?: name.function);
}

/* Add a frame for a function that has no code of its own. */
static void add_codeless(struct pp_perf_process *process, enum pp_runtime_id runtime,
			 const char *spelling, uint64_t time_ns)
{
	uint64_t own_avma =
		GPOINTER_TO_SIZE(g_hash_table_lookup(process->inlined_methods, spelling));

	if (own_avma == 0) {
		own_avma = FIRST_INLINED_AVMA + g_hash_table_size(process->inlined_methods);
		g_hash_table_insert(process->inlined_methods, g_strdup(spelling),
				    GSIZE_TO_POINTER(own_avma));
		write_code(process,
			   &(struct pp_code){
				   .span = { .start_avma = own_avma, .end_avma = own_avma + 1 },
				   .name = spelling,
				   .runtime = runtime },
			   time_ns);
	}
	g_array_append_val(process->inlined, own_avma);
	g_ptr_array_add(process->inlined_names, plain_name(process, runtime, spelling));
}

static void write_inlined(struct pp_perf_process *process, const struct pp_code *code,
			  uint64_t avma, uint64_t time_ns)
{
	g_autoptr(GPtrArray) spellings = g_ptr_array_new();

	pp_jit_inlined_methods(code, avma, spellings);
	for (size_t i = spellings->len; i-- > 0;)
		add_codeless(process, code->runtime, spellings->pdata[i], time_ns);
}

static void write_interpreted(struct pp_perf_process *process, uint64_t annotation,
			      uint64_t time_ns)
{
	g_auto(pp_jit_name) name = pp_interpreted_frame_name(process->image, annotation);

	add_codeless(process, PP_RUNTIME_OTHER, name.function, time_ns);
}

static void write_segment(struct pp_perf_process *process, const struct pp_mapping *mapping,
			  uint64_t avma, uint64_t time_ns)
{
	const struct pp_address_span *span = &mapping->span;
	struct pp_module_record recorded = pp_mapping_module(mapping);
	struct pp_binary *binary = pp_symbolizer_binary(process->target->symbolizer, &recorded,
							pp_image_author(process->image));
	struct pp_segment segment = { mapping->path, span->start_avma - mapping->bias,
				      span->end_avma - span->start_avma, 0 };
	bool is_found = pp_binary_segment(binary, avma - mapping->bias, &segment);
	g_autofree char *absolute = is_found ? g_canonicalize_filename(segment.path, NULL) : NULL;
	struct pp_perf_mapping record = { segment.svma + mapping->bias, segment.size,
					  segment.file_offset, absolute ?: segment.path,
					  mapping->build_id };
	void *start = GSIZE_TO_POINTER(record.avma);

	// perf reads its own vDSO for this name, unless it is told a build id.
	if (mapping->contents.size > 0) {
		record.path = "[vdso]";
		record.build_id.size = 0;
	}
	if (g_hash_table_lookup(process->written_segments, start) != mapping)
		pp_perf_data_map(process->target->out, id_at(process, time_ns), &record);
	g_hash_table_insert(process->written_segments, start, (void *)mapping);
}

static struct perf_address describe_address(struct pp_perf_process *process, uint64_t avma,
					    uint64_t time_ns)
{
	struct perf_address known = { .until_ns = PP_FOREVER,
				      .first_inlined = process->inlined->len };
	const struct pp_code *code =
		pp_address_map_find(process->code, avma, time_ns, &known.until_ns);
	const struct pp_mapping *mapping =
		code ? NULL
		     : pp_address_map_find(process->mappings, avma, time_ns, &known.until_ns);

	if (pp_is_interpreted_frame(avma)) {
		write_interpreted(process, avma, time_ns - 1);
	} else if (code) {
		if (g_hash_table_add(process->written_code, (void *)code))
			write_code(process, code, MIN(code->span.from_ns, time_ns - 1));
		write_inlined(process, code, avma, time_ns - 1);
		known.name = plain_name(process, code->runtime, code->name);
	} else if (mapping) {
		known.svma = avma - mapping->bias;
		write_segment(process, mapping, avma, MIN(mapping->span.from_ns, time_ns - 1));
	} else {
		// perf knows of no unloading, and would go on with the name of what was here.
		map_label(process, time_ns - 1, avma, "[unknown]");
		known.name = "[unknown]";
	}
	known.inlined_count = process->inlined->len - known.first_inlined;
	return known;
}

static bool stays(const struct pp_perf_kept *kept, const char *name, uint64_t svma)
{
	return !kept || (name ? g_hash_table_contains(kept->plain_names, name)
			      : g_hash_table_contains(kept->svmas, GSIZE_TO_POINTER(svma)));
}

uint64_t pp_perf_process_chain(struct pp_perf_process *process, const struct pp_image *image,
			       const struct pp_sample *sample, uint64_t time_ns,
			       const struct pp_perf_kept *kept, GArray *chain)
{
	const struct pp_stacks *stacks = &image->stacks;
	uint32_t stack = sample->stack;
	uint64_t leaf_avma = TRUNCATED_AVMA;

	if (image != process->image)
		enter_image(process, image, time_ns);
	process->last_ns = time_ns;
	for (g_array_set_size(chain, 0); stack != PP_EMPTY_STACK;
	     stack = pp_stacks_parent(stacks, stack)) {
		uint64_t avma = pp_image_address(image, pp_stacks_frame(stacks, stack));
		struct perf_address *known = &process->by_frame[pp_stacks_frame(stacks, stack)];
		bool is_address = pp_annotation_kind(avma) == 0;

		if (!is_address && !pp_is_interpreted_frame(avma))
			continue;
		if (time_ns >= known->until_ns)
			*known = describe_address(process, avma, time_ns);
		if (chain->len + known->inlined_count >= PP_STACK_MAX_FRAMES)
			break;
		for (uint32_t i = known->first_inlined;
		     i < known->first_inlined + known->inlined_count; i++)
			if (stays(kept, process->inlined_names->pdata[i], 0))
				g_array_append_val(chain,
						   g_array_index(process->inlined, uint64_t, i));
		if (!is_address || !stays(kept, known->name, known->svma))
			continue;
		leaf_avma = leaf_avma == TRUNCATED_AVMA ? avma : leaf_avma;
		g_array_append_val(chain, avma);
	}
	if (kept && chain->len == 0 && sample->stack != PP_EMPTY_STACK) {
		if (!process->has_left_out)
			map_label(process, time_ns - 1, LEFT_OUT_AVMA, PP_LEFT_OUT_LABEL);
		process->has_left_out = true;
		g_array_append_vals(chain, &(uint64_t){ LEFT_OUT_AVMA }, 1);
	}
	if (kept && chain->len > 0)
		leaf_avma = g_array_index(chain, uint64_t, 0);
	if (sample->stop != PP_STOP_ROOT || stack != PP_EMPTY_STACK || chain->len == 0)
		g_array_append_vals(chain, &(uint64_t){ TRUNCATED_AVMA }, 1);
	return leaf_avma;
}

static bool write_jitdump(FILE *out, const void *data, G_GNUC_UNUSED GError **error)
{
	const GByteArray *jitdump = data;

	fwrite(jitdump->data, 1, jitdump->len, out);
	return true;
}

bool pp_perf_process_write(struct pp_perf_process *process, const char *folder, GError **error)
{
	struct pp_jitdump_writer writer = jitdump_writer(process);
	g_autofree char *path = jitdump_path(process, folder);

	if (process->jitdump->len == 0)
		return true;
	pp_jitdump_write_close(&writer, id_at(process, process->last_ns).time_ns);
	return pp_file_write(path, PP_PRIVATE, write_jitdump, process->jitdump, error);
}
