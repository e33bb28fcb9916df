/*
 * The perf export: perf.data with the samples' physical stacks, and a jitdump for each process.
 *
 * A module or a piece of JIT code is written when a sample first touches it. So perf names each
 * address as we do, and `perf inject`, which makes a file for each function, has little to do.
 */
#include <errno.h>
#include <string.h>

#include "analyze/address_map.h"
#include "analyze/jit_names.h"
#include "format/jitdump_write.h"
#include "format/perf_data.h"
#include "output/exporter.h"
#include "output/file.h"
#include "output/text.h"

/* Addresses at which Linux maps nothing, and an amount above its highest process id. */
enum { TRUNCATED_AVMA = 0x1000, JITDUMP_AVMA = 0x2000, ID_STEP = 1 << 22 };

/* The sizes in a perf map are only claims, and the dump has to hold that many bytes. */
enum { MAX_MISSING_CODE_SIZE = 4 << 20 };

struct process {
	uint32_t id_offset; /* perf tells processes apart by id alone, and ours may repeat */
	uint64_t code_count;
	GByteArray *jitdump;
	bool is_begun;
};

struct image {
	const struct pp_image *raw;
	struct process *process;
	struct pp_address_map *mappings, *code;
	uint64_t *mapped_until_ns; /* by raw frame */
	GHashTable *written;	   /* code, and for each mapping a place for each segment */
};

struct thread {
	struct image *image;
	GArray *raw_samples; /* const struct pp_sample *, in time order */
	size_t next;
	bool is_named;
};

struct exporting {
	const struct pp_profile *profile;
	const char *final_folder;
	FILE *out;
	struct process *processes;
	struct thread *threads;
	GPtrArray *images;
	GArray *chain;
	uint64_t clock_offset_ns;
};

static void image_destroy(void *pointer)
{
	struct image *image = pointer;

	pp_address_map_destroy(image->mappings);
	pp_address_map_destroy(image->code);
	g_free(image->mapped_until_ns);
	g_hash_table_unref(image->written);
	g_free(image);
}

static struct pp_perf_id id_at(const struct exporting *exporting, const struct image *image,
			       uint64_t time_ns)
{
	uint32_t pid = image->raw->pid + image->process->id_offset;

	return (struct pp_perf_id){
		pid, pid, pp_image_time_of_day(image->raw, time_ns) - exporting->clock_offset_ns
	};
}

static void append_to_jitdump(void *jitdump, const void *bytes, size_t size)
{
	g_byte_array_append(jitdump, bytes, size);
}

static struct pp_jitdump_writer jitdump_writer(const struct process *process, uint32_t pid)
{
	return (struct pp_jitdump_writer){ append_to_jitdump, process->jitdump, pid, 0 };
}

static char *jitdump_path(const char *folder, uint32_t pid)
{
	return g_strdup_printf("%s/jit-%u.dump", folder, pid);
}

static void map_label(struct exporting *exporting, struct pp_perf_id id, uint64_t avma,
		      const char *label)
{
	pp_perf_data_map(exporting->out, id,
			 &(struct pp_perf_mapping){ .avma = avma, .size = 1, .path = label });
}

static void write_code(struct exporting *exporting, struct image *image, const struct pp_code *code,
		       struct pp_perf_id id)
{
	struct process *process = image->process;
	uint64_t size = code->span.end_avma - code->span.start_avma;
	g_auto(pp_jit_name) readable = pp_jit_name_parse(code->runtime, code->name);
	g_autofree char *name = pp_text_clean(readable.function);
	bool is_first = !process->jitdump;

	if (is_first)
		process->jitdump = g_byte_array_new();
	struct pp_jitdump_writer writer = jitdump_writer(process, id.pid);
	// Unwind data is left out: the chains are whole, and perf would map it over the next code.
	struct pp_record load = {
		.number = { id.time_ns, code->span.start_avma,
			    MIN(size, MAX(code->bytes.size, MAX_MISSING_CODE_SIZE)) },
		.blob = { { name, strlen(name) }, code->bytes, code->lines },
	};

	if (is_first) {
		g_autofree char *path = jitdump_path(exporting->final_folder, id.pid);

		pp_jitdump_write_header(&writer, id.time_ns);
		map_label(exporting, id, JITDUMP_AVMA, path);
	}
	pp_jitdump_write_load(&writer, &load, ++process->code_count);
}

static struct pp_perf_mapping segment_at(const struct exporting *exporting,
					 const struct pp_mapping *mapping, uint64_t avma)
{
	struct pp_binary *binary =
		pp_symbolizer_binary(exporting->profile->symbolizer,
				     (struct pp_bytes){ mapping->path, strlen(mapping->path) },
				     mapping->build_id, mapping->contents);
	const struct pp_span *span = &mapping->span;
	struct pp_segment segment;

	if (pp_binary_segment(binary, avma - mapping->bias, &segment))
		return (struct pp_perf_mapping){ segment.svma + mapping->bias, segment.size,
						 segment.file_offset, segment.path,
						 mapping->build_id };
	// perf reads its own vDSO for this name, unless it is told a build id.
	if (mapping->contents.size > 0)
		return (struct pp_perf_mapping){ .avma = span->start_avma,
						 .size = span->end_avma - span->start_avma,
						 .path = "[vdso]" };
	return (struct pp_perf_mapping){ span->start_avma, span->end_avma - span->start_avma, 0,
					 mapping->path, mapping->build_id };
}

/* Make sure that perf knows what lay at `avma`. Returns how long that holds. */
static uint64_t map_address(struct exporting *exporting, struct image *image, uint64_t avma,
			    uint64_t time_ns)
{
	uint64_t until_ns = PP_FOREVER;
	const struct pp_code *code = pp_address_map_find(image->code, avma, time_ns, &until_ns);
	const struct pp_mapping *mapping =
		code ? NULL : pp_address_map_find(image->mappings, avma, time_ns, &until_ns);
	uint64_t from_ns = code ? code->span.from_ns : mapping ? mapping->span.from_ns : time_ns;
	struct pp_perf_id id = id_at(exporting, image, MIN(from_ns, time_ns - 1));

	if (code) {
		if (g_hash_table_insert(image->written, (void *)code, NULL))
			write_code(exporting, image, code, id);
	} else if (mapping) {
		struct pp_perf_mapping segment = segment_at(exporting, mapping, avma);
		void *start = GSIZE_TO_POINTER(segment.avma);
		g_autofree char *path = *segment.path == '['
						? g_strdup(segment.path)
						: g_canonicalize_filename(segment.path, NULL);
		GHashTable *segments = g_hash_table_lookup(image->written, mapping);

		if (!segments) {
			segments = g_hash_table_new(NULL, NULL);
			g_hash_table_insert(image->written, (void *)mapping, segments);
		}
		segment.path = path;
		if (g_hash_table_add(segments, start))
			pp_perf_data_map(exporting->out, id, &segment);
	} else {
		// perf knows of no unloading, and would go on with the name of what was here.
		map_label(exporting, id, avma, "[unknown]");
	}
	return until_ns;
}

/* The sample that a filtered, and perhaps clipped, one came from. Call it in order of time. */
static const struct pp_sample *raw_sample(struct thread *thread, const struct pp_sample *sample)
{
	const struct pp_sample **raw = (const struct pp_sample **)(void *)thread->raw_samples->data;
	size_t last = thread->raw_samples->len - 1;
	uint64_t time_ns = sample->time_ns - thread->image->raw->clock_offset_ns;

	while (thread->next < last && raw[thread->next]->time_ns < time_ns)
		thread->next++;
	const struct pp_sample *found = raw[thread->next];

	thread->next += thread->next < last && found->time_ns == time_ns;
	return found;
}

static void name_thread(struct exporting *exporting, const struct pp_thread *thread,
			struct pp_perf_id id)
{
	const char *process_name = pp_profile_process(exporting->profile, thread->process)->name;
	g_autofree char *name = pp_text_clean(*thread->name ? thread->name : process_name);

	id.time_ns--;
	pp_perf_data_name_thread(exporting->out, id, name);
}

static void write_sample(struct exporting *exporting, const struct pp_sample *sample)
{
	struct thread *thread = &exporting->threads[sample->thread];
	struct image *image = thread->image;
	const struct pp_sample *raw = raw_sample(thread, sample);
	const struct pp_stack_node *nodes = image->raw->stacks.nodes;
	struct pp_perf_id id =
		id_at(exporting, image, sample->time_ns - image->raw->clock_offset_ns);
	GArray *chain = g_array_set_size(exporting->chain, 0);

	if (!image->process->is_begun)
		map_label(exporting, (struct pp_perf_id){ id.pid, id.pid, id.time_ns - 1 },
			  TRUNCATED_AVMA, "[truncated]");
	image->process->is_begun = true;
	id.tid = pp_profile_thread(exporting->profile, sample->thread)->tid +
		 image->process->id_offset;
	if (!thread->is_named)
		name_thread(exporting, pp_profile_thread(exporting->profile, sample->thread), id);
	thread->is_named = true;
	uint64_t time_ns = sample->time_ns - image->raw->clock_offset_ns;

	for (uint32_t stack = raw->stack; stack != PP_EMPTY_STACK; stack = nodes[stack].parent) {
		uint64_t avma = pp_image_address(image->raw, nodes[stack].frame);
		uint64_t *until_ns = &image->mapped_until_ns[nodes[stack].frame];

		if (avma >> PP_FRAME_KIND_SHIFT != 0)
			continue;
		if (time_ns >= *until_ns)
			*until_ns = map_address(exporting, image, avma, time_ns);
		g_array_append_val(chain, avma);
	}
	if (raw->stop != PP_STOP_ROOT || chain->len == 0)
		g_array_append_vals(chain, &(uint64_t){ TRUNCATED_AVMA }, 1);
	pp_perf_data_sample(exporting->out, id, sample->weight_ns,
			    (const uint64_t *)(void *)chain->data, chain->len);
}

static bool write_samples(FILE *out, const void *data, GError **error)
{
	struct exporting exporting = *(const struct exporting *)data;
	const struct pp_profile *profile = exporting.profile;

	exporting.out = out;
	pp_perf_data_begin(out);
	for (size_t i = 0; i < profile->samples->len && !ferror(out); i++)
		write_sample(&exporting, pp_profile_sample(profile, i));
	if (pp_perf_data_finish(out, profile->mode == PP_MODE_WALL ? "wall-clock" : "cpu-clock",
				profile->rate_hz))
		return true;
	g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(errno),
		    "cannot write %s/perf.data: %s", exporting.final_folder, g_strerror(errno));
	return false;
}

static bool write_jitdump(FILE *out, const void *data, G_GNUC_UNUSED GError **error)
{
	const GByteArray *jitdump = data;

	fwrite(jitdump->data, 1, jitdump->len, out);
	return true;
}

static bool write_jitdumps(const struct exporting *exporting, const char *folder, GError **error)
{
	const struct pp_profile *profile = exporting->profile;

	for (size_t i = 0; i < profile->processes->len; i++) {
		const struct process *process = &exporting->processes[i];
		uint32_t pid = pp_profile_process(profile, i)->pid + process->id_offset;
		struct pp_jitdump_writer writer = jitdump_writer(process, pid);
		g_autofree char *path = jitdump_path(folder, pid);

		if (!process->jitdump)
			continue;
		pp_jitdump_write_close(&writer, pp_profile_process(profile, i)->end_ns -
							exporting->clock_offset_ns);
		if (!pp_file_write(path, write_jitdump, process->jitdump, error))
			return false;
	}
	return true;
}

static void prepare_processes(struct exporting *exporting)
{
	g_autoptr(GHashTable) uses = g_hash_table_new(NULL, NULL);

	for (size_t i = 0; i < exporting->profile->processes->len; i++) {
		const struct pp_process *process = pp_profile_process(exporting->profile, i);
		void *pid = GUINT_TO_POINTER(process->pid);
		unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(uses, pid));

		exporting->processes[i].id_offset = count * ID_STEP;
		g_hash_table_insert(uses, pid, GUINT_TO_POINTER(count + process->is_selected));
	}
}

static void forget_segments(void *segments)
{
	if (segments)
		g_hash_table_unref(segments);
}

/* Each image's threads are adjacent in the profile, and `threads` are this one's. */
static void prepare_image(struct exporting *exporting, const struct pp_thread *first,
			  struct thread *threads)
{
	const struct pp_image *raw = first->image;
	struct image *image = g_new(struct image, 1);

	*image = (struct image){
		.raw = raw,
		.process = &exporting->processes[first->process],
		.mappings = pp_address_map_create(raw->mappings),
		.code = pp_address_map_create(raw->code),
		.mapped_until_ns = g_new0(uint64_t, raw->addresses->len),
		.written = g_hash_table_new_full(NULL, NULL, NULL, forget_segments),
	};
	g_ptr_array_add(exporting->images, image);
	for (size_t i = 0; i < raw->threads->len; i++) {
		threads[i].image = image;
		threads[i].raw_samples = g_array_new(false, false, sizeof(struct pp_sample *));
	}
	for (size_t i = 0; i < raw->samples->len; i++) {
		const struct pp_sample *sample = &g_array_index(raw->samples, struct pp_sample, i);

		g_array_append_val(threads[sample->thread].raw_samples, sample);
	}
}

static bool write_perf(const struct pp_profile *profile, const char *folder,
		       const char *final_folder, GError **error)
{
	const GPtrArray *raw_images = profile->recording->images;
	g_autofree struct process *processes = g_new0(struct process, profile->processes->len);
	g_autofree struct thread *threads = g_new0(struct thread, profile->threads->len);
	g_autoptr(GPtrArray) images = g_ptr_array_new_with_free_func(image_destroy);
	g_autoptr(GArray) chain = g_array_new(false, false, sizeof(uint64_t));
	g_autofree char *path = g_build_filename(folder, "perf.data", NULL);
	struct exporting exporting = { .profile = profile,
				       .final_folder = final_folder,
				       .processes = processes,
				       .threads = threads,
				       .images = images,
				       .chain = chain };

	// All times are put on the clock of the first image.
	if (raw_images->len > 0)
		exporting.clock_offset_ns =
			((const struct pp_image *)raw_images->pdata[0])->clock_offset_ns;
	prepare_processes(&exporting);
	for (size_t i = 0; i < profile->threads->len;
	     i += pp_profile_thread(profile, i)->image->threads->len)
		prepare_image(&exporting, pp_profile_thread(profile, i), &threads[i]);
	bool is_written = pp_file_write(path, write_samples, &exporting, error) &&
			  write_jitdumps(&exporting, folder, error);

	for (size_t i = 0; i < profile->threads->len; i++)
		g_array_unref(threads[i].raw_samples);
	for (size_t i = 0; i < profile->processes->len; i++)
		g_clear_pointer(&processes[i].jitdump, g_byte_array_unref);
	return is_written;
}

const struct pp_exporter pp_exporter_perf = {
	.name = "perf",
	.default_path = "preprof.perf",
	.is_binary = true,
	.write_folder = write_perf,
};
