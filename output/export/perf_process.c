#include "output/export/perf_process.h"

#include <string.h>

#include "analyze/model/address_map.h"
#include "analyze/runtimes/jit_frames.h"
#include "analyze/runtimes/jit_names.h"
#include "format/jit/jitdump_write.h"
#include "format/readers/perf_data.h"
#include "output/base/file.h"
#include "output/base/text.h"

/* Addresses at which no program has anything. */
enum { TRUNCATED_AVMA = 0x1000, JITDUMP_AVMA = 0x2000 };
#define FIRST_INLINED_AVMA (UINT64_C(1) << PP_FRAME_KIND_SHIFT)

/* The sizes in a perf map are only claims, and the dump has to hold that many bytes. */
enum { MAX_MISSING_CODE_SIZE = 4 << 20 };

/* What perf has been told of one address. */
struct place {
	uint64_t until_ns;
	uint32_t first_inlined, inlined_count;
};

struct pp_perf_places {
	const struct pp_perf_target *target;
	uint32_t pid;
	uint64_t code_count, last_ns;
	GByteArray *jitdump;
	/* A jitdump cannot say what was inlined, so each such method is code of its own, of one
	 * byte. */
	GHashTable *inlined_methods; /* their addresses, by spelling */
	GArray *inlined;	     /* those addresses, in a run for each place */

	/* Of the image in hand. */
	const struct pp_image *image;
	struct pp_address_map *mappings, *code;
	struct place *by_frame;
	GHashTable *written_code, *written_segments;
};

struct pp_perf_places *pp_perf_places_create(const struct pp_perf_target *target, uint32_t pid)
{
	struct pp_perf_places places = {
		.target = target,
		.pid = pid,
		.jitdump = g_byte_array_new(),
		.inlined_methods = g_hash_table_new(g_str_hash, g_str_equal),
		.inlined = g_array_new(false, false, sizeof(uint64_t)),
		.written_code = g_hash_table_new(NULL, NULL),
		.written_segments = g_hash_table_new(NULL, NULL),
	};

	return g_memdup2(&places, sizeof(places));
}

static void leave_image(struct pp_perf_places *places)
{
	g_clear_pointer(&places->mappings, pp_address_map_destroy);
	g_clear_pointer(&places->code, pp_address_map_destroy);
	g_clear_pointer(&places->by_frame, g_free);
	g_hash_table_remove_all(places->written_segments);
}

void pp_perf_places_destroy(struct pp_perf_places *places)
{
	leave_image(places);
	g_byte_array_unref(places->jitdump);
	g_hash_table_unref(places->inlined_methods);
	g_array_unref(places->inlined);
	g_hash_table_unref(places->written_code);
	g_hash_table_unref(places->written_segments);
	g_free(places);
}

static struct pp_perf_id id_at(const struct pp_perf_places *places, uint64_t time_ns)
{
	return (struct pp_perf_id){ places->pid, places->pid,
				    pp_image_time_of_day(places->image, time_ns) -
					    places->target->clock_offset_ns };
}

static void map_label(const struct pp_perf_places *places, uint64_t time_ns, uint64_t avma,
		      const char *label)
{
	pp_perf_data_map(places->target->out, id_at(places, time_ns),
			 &(struct pp_perf_mapping){ .avma = avma, .size = 1, .path = label });
}

static void enter_image(struct pp_perf_places *places, const struct pp_image *image,
			uint64_t time_ns)
{
	leave_image(places);
	places->image = image;
	places->mappings = pp_address_map_create(image->mappings);
	places->code = pp_address_map_create(image->code);
	places->by_frame = g_new0(struct place, image->addresses->len);
	map_label(places, time_ns - 1, TRUNCATED_AVMA, "[truncated]");
}

static void append_to_jitdump(void *jitdump, const void *bytes, size_t size)
{
	g_byte_array_append(jitdump, bytes, size);
}

static struct pp_jitdump_writer jitdump_writer(const struct pp_perf_places *places)
{
	return (struct pp_jitdump_writer){ append_to_jitdump, places->jitdump, places->pid, 0 };
}

static char *jitdump_path(const struct pp_perf_places *places, const char *folder)
{
	return g_strdup_printf("%s/jit-%u.dump", folder, places->pid);
}

static void write_code(struct pp_perf_places *places, const struct pp_code *code, uint64_t time_ns)
{
	uint64_t size = code->span.end_avma - code->span.start_avma;
	g_auto(pp_jit_name) readable = pp_jit_name_parse(code->runtime, code->name);
	g_autofree char *name = pp_text_clean(readable.function);
	struct pp_jitdump_writer writer = jitdump_writer(places);
	// Unwind data is left out: the chains are whole, and perf would map it over the next code.
	struct pp_record load = {
		.time_ns = id_at(places, time_ns).time_ns,
		.code = { .avma = code->span.start_avma,
			  .size = MIN(size, MAX(code->bytes.size, MAX_MISSING_CODE_SIZE)),
			  .name = { name, strlen(name) },
			  .bytes = code->bytes,
			  .lines = code->lines },
	};

	if (places->jitdump->len == 0) {
		g_autofree char *path = jitdump_path(places, places->target->final_folder);

		pp_jitdump_write_header(&writer, load.time_ns);
		map_label(places, time_ns, JITDUMP_AVMA, path);
	}
	pp_jitdump_write_load(&writer, &load, ++places->code_count);
}

static void write_inlined(struct pp_perf_places *places, const struct pp_code *code, uint64_t avma,
			  uint64_t time_ns)
{
	g_autoptr(GPtrArray) spellings = g_ptr_array_new();

	pp_jit_inlined_methods(code, avma, spellings);
	for (size_t i = spellings->len; i-- > 0;) {
		char *spelling = spellings->pdata[i];
		uint64_t own_avma =
			GPOINTER_TO_SIZE(g_hash_table_lookup(places->inlined_methods, spelling));

		if (own_avma == 0) {
			own_avma = FIRST_INLINED_AVMA + g_hash_table_size(places->inlined_methods);
			g_hash_table_insert(places->inlined_methods, spelling,
					    GSIZE_TO_POINTER(own_avma));
			write_code(places,
				   &(struct pp_code){ .span = { .start_avma = own_avma,
								.end_avma = own_avma + 1 },
						      .name = spelling,
						      .runtime = code->runtime },
				   time_ns);
		}
		g_array_append_val(places->inlined, own_avma);
	}
}

static void write_segment(struct pp_perf_places *places, const struct pp_mapping *mapping,
			  uint64_t avma, uint64_t time_ns)
{
	const struct pp_span *span = &mapping->span;
	struct pp_bytes path = pp_text_bytes(mapping->path);
	struct pp_binary *binary = pp_symbolizer_binary(places->target->symbolizer, path,
							mapping->build_id, mapping->contents);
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
	if (g_hash_table_lookup(places->written_segments, start) != mapping)
		pp_perf_data_map(places->target->out, id_at(places, time_ns), &record);
	g_hash_table_insert(places->written_segments, start, (void *)mapping);
}

static struct place write_place(struct pp_perf_places *places, uint64_t avma, uint64_t time_ns)
{
	struct place place = { .until_ns = PP_FOREVER, .first_inlined = places->inlined->len };
	const struct pp_code *code =
		pp_address_map_find(places->code, avma, time_ns, &place.until_ns);
	const struct pp_mapping *mapping =
		code ? NULL : pp_address_map_find(places->mappings, avma, time_ns, &place.until_ns);

	if (code) {
		if (g_hash_table_add(places->written_code, (void *)code))
			write_code(places, code, MIN(code->span.from_ns, time_ns - 1));
		write_inlined(places, code, avma, time_ns - 1);
	} else if (mapping) {
		write_segment(places, mapping, avma, MIN(mapping->span.from_ns, time_ns - 1));
	} else {
		// perf knows of no unloading, and would go on with the name of what was here.
		map_label(places, time_ns - 1, avma, "[unknown]");
	}
	place.inlined_count = places->inlined->len - place.first_inlined;
	return place;
}

uint64_t pp_perf_places_chain(struct pp_perf_places *places, const struct pp_image *image,
			      const struct pp_sample *sample, uint64_t time_ns, GArray *chain)
{
	const struct pp_stacks *stacks = &image->stacks;
	uint32_t stack = sample->stack;
	uint64_t leaf_avma = TRUNCATED_AVMA;

	if (image != places->image)
		enter_image(places, image, time_ns);
	places->last_ns = time_ns;
	for (g_array_set_size(chain, 0); stack != PP_EMPTY_STACK;
	     stack = pp_stacks_parent(stacks, stack)) {
		uint64_t avma = pp_image_address(image, pp_stacks_frame(stacks, stack));
		struct place *place = &places->by_frame[pp_stacks_frame(stacks, stack)];

		if (avma >> PP_FRAME_KIND_SHIFT != 0)
			continue;
		if (time_ns >= place->until_ns)
			*place = write_place(places, avma, time_ns);
		if (chain->len + place->inlined_count >= PP_STACK_MAX_FRAMES)
			break;
		leaf_avma = chain->len == 0 ? avma : leaf_avma;
		for (uint32_t i = 0; i < place->inlined_count; i++)
			g_array_append_val(chain, g_array_index(places->inlined, uint64_t,
								place->first_inlined + i));
		g_array_append_val(chain, avma);
	}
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

bool pp_perf_places_write(struct pp_perf_places *places, const char *folder, GError **error)
{
	struct pp_jitdump_writer writer = jitdump_writer(places);
	g_autofree char *path = jitdump_path(places, folder);

	if (places->jitdump->len == 0)
		return true;
	pp_jitdump_write_close(&writer, id_at(places, places->last_ns).time_ns);
	return pp_file_write(path, write_jitdump, places->jitdump, error);
}
