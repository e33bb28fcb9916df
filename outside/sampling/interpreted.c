#include "outside/sampling/interpreted.h"

#include <sys/mman.h>
#include <unistd.h>

#include "format/text.h"
#include "interpreters/base/weave.h"
#include "interpreters/interpreters.h"
#include "outside/hotspot/generated.h"
#include "outside/sampling/image_log.h"

/* A module that has a reader. */
struct met_interpreter {
	const struct pp_interpreter_reader *reader;
	struct pp_extent object, evaluator; /* both come from its file */
	enum { MET_NEW, MET_UNREADABLE, MET_IDENTIFIED } state;
	struct pp_interpreter *interpreter; /* NULL unless it is read */
};

struct pp_interpreted_image {
	struct pp_interpreters all;
	GArray *met;			/* struct met_interpreter */
	struct pp_generated_code *java; /* or NULL */
	uint64_t piece;			/* the one that has the RUNTIME records */
	GArray *runtimes;		/* those: struct kept_runtime */
};

struct kept_runtime {
	uint64_t id, is_read;
	char version[64];
};

/* Few of a function table's pages are ever touched. */
static void *map_memory(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

static void unmap_memory(void *memory, size_t size)
{
	munmap(memory, size);
}

static void put_record(void *context, const struct pp_record *record)
{
	struct pp_sampled_image *image = context;

	if (record->type == PP_RECORD_RUNTIME) {
		struct kept_runtime kept = { record->runtime.id, record->runtime.is_read, "" };

		memcpy(kept.version, record->runtime.version.data,
		       MIN(record->runtime.version.size, sizeof(kept.version) - 1));
		g_array_append_val(image->interpreted->runtimes, kept);
	}
	pp_image_log(image, *record);
}

static struct pp_interpreted_image *interpreted_of(struct pp_sampled_image *image)
{
	if (image->interpreted)
		return image->interpreted;
	struct pp_interpreted_image *made = g_new0(struct pp_interpreted_image, 1);

	made->met = g_array_new(false, false, sizeof(struct met_interpreter));
	made->runtimes = g_array_new(false, false, sizeof(struct kept_runtime));
	made->piece = image->piece;
	pp_interpreters_set_owner(
		&made->all, &(struct pp_reader_owner){ .map = map_memory,
						       .unmap = unmap_memory,
						       .put = put_record,
						       .context = image,
						       .settings = &image->run->settings,
						       .pid = getpid(),
						       .has_seen_start = image->has_seen_exec });
	image->functions = &made->all.process.functions;
	return image->interpreted = made;
}

void pp_interpreted_free(struct pp_sampled_image *image)
{
	struct pp_interpreted_image *interpreted = image->interpreted;

	if (!interpreted)
		return;
	pp_interpreters_release(&interpreted->all);
	g_array_unref(interpreted->met);
	g_array_unref(interpreted->runtimes);
	g_clear_pointer(&interpreted->java, pp_generated_code_free);
	g_clear_pointer(&image->interpreted, g_free);
	image->functions = NULL;
}

static struct met_interpreter *met_at(const struct pp_interpreted_image *interpreted,
				      unsigned index)
{
	return &g_array_index(interpreted->met, struct met_interpreter, index);
}

/* This reads only our copy of its file. */
static void examine(struct pp_sampled_image *image, const struct pp_code_module *module)
{
	const struct pp_view *bytes = &module->object.image;
	struct pp_memory memory = { .target = &(struct pp_target){ .stack = *bytes } };
	struct met_interpreter met = { .object = { bytes->base_avma, bytes->size } };
	struct pp_elf elf;

	if (!pp_elf_open(&memory, bytes->base_avma, &elf) || !(met.reader = pp_reader_of(&elf)) ||
	    !(image->run->settings.runtimes & 1U << met.reader->runtime))
		return;
	if (met.reader->evaluator)
		met.evaluator = pp_elf_export_extent(&elf, met.reader->evaluator);
	g_array_append_val(interpreted_of(image)->met, met);
}

static bool view_remote(void *remote, uint64_t avma, struct pp_view *view_ret)
{
	return pp_remote_view(remote, avma, view_ret);
}

static void say_unreadable(struct pp_sampled_image *image, const struct met_interpreter *met,
			   int error)
{
	put_record(image, &(struct pp_record){
				  .type = PP_RECORD_RUNTIME,
				  .runtime = { met->reader->runtime, true, pp_text_bytes("") } });
	pp_image_log_note(image,
			  "the functions of its interpreter or JVM have no names, since its memory "
			  "could not be read",
			  error);
}

/* What identifies an interpreter does not change, so no thread has to stand still. */
static void identify(struct pp_sampled_image *image, struct met_interpreter *met)
{
	const struct pp_target target = { .view = view_remote, .context = image->run->remote };
	struct pp_memory memory = { .target = &target };
	struct pp_elf elf;

	errno = 0;
	if (pp_elf_open(&memory, met->object.avma, &elf)) {
		met->state = MET_IDENTIFIED;
		met->interpreter = pp_interpreters_add(&image->interpreted->all, met->reader, &elf,
						       met->object);
		image->needs_stops |= met->interpreter != NULL;
		image->due_ns = 0;
		return;
	}
	/* Since its sample, it may have ended or called exec. */
	if (met->state == MET_NEW && errno != ESRCH && errno != EFAULT)
		say_unreadable(image, met, errno);
	met->state = MET_UNREADABLE;
}

/* A module that has come to an interpreter's place has not been examined yet. */
static bool is_loaded(void *context, struct pp_extent object)
{
	const GPtrArray *modules = ((const struct pp_code_map *)context)->modules;

	for (unsigned i = 0; i < modules->len; i++) {
		const struct pp_code_module *module = modules->pdata[i];

		if (module->was_examined && module->object.image.base_avma == object.avma)
			return true;
	}
	return false;
}

static void forget_unloaded(struct pp_interpreted_image *interpreted, struct pp_code_map *code)
{
	pp_interpreters_prune(&interpreted->all, is_loaded, code);
	for (unsigned i = interpreted->met->len; i-- > 0;) {
		if (!is_loaded(code, met_at(interpreted, i)->object))
			g_array_remove_index(interpreted->met, i);
	}
}

/*
 * A walk gets out of a JIT's code only by that runtime's steps, so it may never meet the runtime's
 * own object. Opening every mapping would write, and perhaps copy, modules that no sample has.
 */
static void open_likely_modules(struct pp_code_map *code)
{
	static const char *const words[] = { "jvm", "python", "php", "ruby" };

	for (unsigned i = 0; i < code->mappings->len; i++) {
		const struct pp_code_mapping *mapping =
			&g_array_index(code->mappings, struct pp_code_mapping, i);
		const char *name = mapping->was_opened || !mapping->mapped.path
					   ? NULL
					   : strrchr(mapping->mapped.path, '/');

		for (size_t word = 0; name && word < G_N_ELEMENTS(words); word++) {
			if (pp_after(pp_after(name + 1, "lib") ?: name + 1, words[word]))
				pp_code_map_module(code, mapping->mapped.start_avma);
		}
	}
}

static bool has_generated_code(struct pp_code_map *code, const struct pp_walk *walk)
{
	for (uint32_t i = walk->shared; i < walk->depth; i++) {
		if (!pp_code_map_module(code, walk->frames[i]))
			return true;
	}
	return false;
}

bool pp_interpreted_find(struct pp_sampled_image *image, const struct pp_walk *walk, bool is_still)
{
	struct pp_code_map *code = image->code;
	bool has_news = false;

	if (walk->stop != PP_STOP_ROOT && has_generated_code(code, walk))
		open_likely_modules(code);
	if (image->interpreted)
		forget_unloaded(image->interpreted, code);
	for (unsigned i = 0; i < code->modules->len; i++) {
		struct pp_code_module *module = code->modules->pdata[i];

		if (!module->was_examined)
			examine(image, module);
		module->was_examined = true;
	}
	for (unsigned i = 0; image->interpreted && i < image->interpreted->met->len; i++) {
		struct met_interpreter *met = met_at(image->interpreted, i);

		if (met->state == MET_NEW || (met->state == MET_UNREADABLE && is_still)) {
			identify(image, met);
			has_news |= met->interpreter != NULL;
		}
	}
	return has_news;
}

enum pp_step pp_interpreted_step(struct pp_sampled_image *image, struct pp_walker *walker,
				 struct pp_unwind_frame *frame, struct pp_unwind_frame *caller_ret)
{
	return image->interpreted
		       ? pp_interpreters_step(&image->interpreted->all, walker, frame, caller_ret)
		       : PP_STEP_DECLINED;
}

/*
 * The kernel does not know where a thread's stack lies. But a whole walk shows the part that is in
 * use, up to where the frames of a signal handler may go on elsewhere.
 */
static void find_stack(const struct pp_walk *walk, struct pp_reader_thread *thread)
{
	enum { MAX_FRAME_BYTES = 8 << 20 };

	if (walk->stop != PP_STOP_ROOT)
		return;
	thread->stack_start_avma = pp_walk_sp(walk, 0);
	thread->stack_end_avma = thread->stack_start_avma + sizeof(uint64_t);
	for (uint32_t i = 1;
	     i < walk->depth && thread->stack_start_avma - pp_walk_sp(walk, i) < MAX_FRAME_BYTES;
	     i++)
		thread->stack_start_avma = pp_walk_sp(walk, i);
}

static void read_frames(struct pp_annotation *annotation)
{
	struct pp_outside_thread *thread = annotation->context;
	struct pp_reader_thread seen = { .tid = thread->thread_pointer
							? 0
							: pp_task_own_tid(&thread->task),
					 .pthread = thread->thread_pointer,
					 .hint = thread->reader_hint };

	find_stack(annotation->walk, &seen);
	annotation->thread = &seen;
	pp_interpreters_read(&thread->image->interpreted->all, annotation);
	annotation->thread = NULL;
	thread->reader_hint = seen.hint;
}

/* One mark for each call of the evaluator; or if that has no symbol, for the innermost frame. */
static void mark_calls(struct pp_annotation *annotation, const struct met_interpreter *met)
{
	struct pp_extent code = met->evaluator.size > 0 ? met->evaluator : met->object;
	struct pp_weave weave = pp_weave_begin(annotation);
	int32_t place = weave.next;

	while ((place = pp_place_in_code(annotation->walk, place, code.avma, code.size)) >= 0 &&
	       pp_weave_add(&weave,
			    pp_annotation_make(PP_ANNOTATION_UNREAD, met->reader->runtime))) {
		pp_weave_place(&weave, place);
		place = met->evaluator.size > 0 ? place - 1 : PP_PLACE_NONE;
	}
	pp_weave_end(&weave);
}

static void mark_unread(struct pp_annotation *annotation)
{
	const struct pp_outside_thread *thread = annotation->context;
	const struct pp_interpreted_image *interpreted = thread->image->interpreted;

	for (unsigned i = 0; i < interpreted->met->len; i++) {
		const struct met_interpreter *met = met_at(interpreted, i);

		if (met->reader->evaluator && (met->interpreter || met->state == MET_UNREADABLE))
			mark_calls(annotation, met);
	}
}

static void name_java_code(struct pp_interpreted_image *interpreted, struct pp_interpreter *jvm,
			   struct pp_annotation *annotation)
{
	const struct pp_hotspot_reading reading = pp_hotspot_reading_of(jvm, &annotation->memory);
	const struct pp_stream_sample *sample = annotation->sample;
	const struct pp_walk *walk = annotation->walk;

	if (!pp_hotspot_is_ready(&reading))
		return;
	interpreted->java = interpreted->java ?: pp_generated_code_open(&reading);
	for (uint32_t i = 0, native = 0; interpreted->java && i < sample->depth; i++) {
		uint64_t frame = sample->frames[i];
		bool is_shared = native < walk->shared && frame == walk->frames[native];

		native += is_shared;
		if (pp_annotation_kind(frame) == 0)
			pp_generated_code_meet(interpreted->java, &reading, frame, sample->time_ns,
					       is_shared);
	}
}

static void begin_piece(struct pp_sampled_image *image)
{
	struct pp_interpreted_image *interpreted = image->interpreted;

	interpreted->piece = image->piece;
	for (unsigned i = 0; i < interpreted->runtimes->len; i++) {
		const struct kept_runtime *kept =
			&g_array_index(interpreted->runtimes, struct kept_runtime, i);

		pp_image_log(image,
			     (struct pp_record){ .type = PP_RECORD_RUNTIME,
						 .runtime = { kept->id, kept->is_read,
							      pp_text_bytes(kept->version) } });
	}
	if (interpreted->java)
		pp_generated_code_forget(interpreted->java);
}

void pp_interpreted_annotate(struct pp_outside_thread *thread, const struct pp_target *target,
			     const struct pp_regs *regs, bool is_still,
			     struct pp_stream_sample *sample)
{
	struct pp_sampled_image *image = thread->image;
	struct pp_interpreted_image *interpreted = image->interpreted;
	struct pp_annotation annotation = { .context = thread,
					    .sample = sample,
					    .regs = regs,
					    .walk = thread->walk,
					    .memory.target = target,
					    .mark = sample->mark,
					    .buffer = image->run->woven_frames };

	if (!interpreted)
		return;
	if (interpreted->piece != image->piece)
		begin_piece(image);
	/* No later than the time that the sample will get, so its code is described by then. */
	sample->time_ns = sample->time_ns ?: thread->looked_ns;
	pp_annotation_run(&annotation, is_still ? read_frames : mark_unread, sample);
	for (unsigned i = 0; is_still && i < interpreted->met->len; i++) {
		const struct met_interpreter *met = met_at(interpreted, i);

		if (met->interpreter && met->reader->runtime == PP_RUNTIME_HOTSPOT)
			name_java_code(interpreted, met->interpreter, &annotation);
	}
}
