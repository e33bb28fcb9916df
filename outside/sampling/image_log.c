#include "outside/sampling/image_log.h"

#include "format/stream/machine.h"
#include "outside/sampling/description.h"

#define FLUSH_GAP_NS (50 * PP_MS_NS)

static struct pp_record process_record(struct pp_sampled_image *image)
{
	struct pp_bytes arguments = pp_description_arguments(image);
	uint64_t age_ns = pp_excess(pp_monotonic_ns(), image->piece_began_ns);

	return (struct pp_record){
		.type = PP_RECORD_PROCESS,
		.time_ns = image->piece_began_ns,
		.process = { .pid = image->pid,
			     .parent_pid = image->parent_pid,
			     .realtime_ns = pp_read_clock_ns(CLOCK_REALTIME) - age_ns,
			     .is_fork = image->is_fork,
			     .uid = image->uid,
			     .tick_ns = image->run->tick_ns,
			     .start_ns = image->start_ns,
			     .piece = image->piece,
			     .machine = PP_OWN_MACHINE,
			     .earlier_cpu_ns = image->earlier_ns,
			     .arguments = arguments,
			     .host_name = pp_text_bytes(g_get_host_name()),
			     .folder = pp_text_bytes(image->folder ?: "") },
	};
}

static struct pp_record title_record(const struct pp_sampled_image *image)
{
	return (struct pp_record){ .type = PP_RECORD_TITLE,
				   .title.text = pp_text_bytes(image->title) };
}

static struct pp_image_file *file_of(struct pp_sampled_image *image)
{
	const struct pp_settings *settings = &image->run->settings;

	if (image->file)
		return image->file;
	struct pp_record process = process_record(image);

	image->file = pp_image_file_open(image->run->folder, &process);
	pp_image_file_put(image->file,
			  (struct pp_record){ .type = PP_RECORD_SETTINGS,
					      .time_ns = image->piece_began_ns,
					      .settings = { settings->mode, settings->rate_hz,
							    PP_ENGINE_OUTSIDE, false } });
	for (unsigned i = 0; i < image->code->modules->len; i++)
		pp_image_file_put(image->file,
				  pp_code_module_record(image->code->modules->pdata[i]));
	if (image->title && *image->title)
		pp_image_file_put(image->file, title_record(image));
	return image->file;
}

void pp_image_log(struct pp_sampled_image *image, struct pp_record record)
{
	pp_image_file_put(file_of(image), record);
}

void pp_image_log_count(struct pp_sampled_image *image, enum pp_counter counter, uint64_t amount)
{
	pp_image_log(image,
		     (struct pp_record){ .type = PP_RECORD_COUNT, .count = { counter, amount } });
}

void pp_image_log_note(struct pp_sampled_image *image, const char *text, int error)
{
	pp_image_log(image, (struct pp_record){ .type = PP_RECORD_NOTE,
						.note = { error, pp_text_bytes(text) } });
}

static void log_module(const struct pp_code_module *module, void *context)
{
	struct pp_sampled_image *image = context;

	if (image->file)
		pp_image_log(image, pp_code_module_record(module));
}

static void log_unload(const struct pp_code_module *module, uint64_t time_ns, void *context)
{
	struct pp_sampled_image *image = context;

	if (image->file)
		pp_image_log(image, (struct pp_record){ .type = PP_RECORD_MODULE_UNLOAD,
							.time_ns = time_ns - 1,
							.module.start_avma =
								module->object.image.base_avma });
}

struct pp_code_map_listener pp_image_log_listener(struct pp_sampled_image *image)
{
	return (struct pp_code_map_listener){ log_module, log_unload, image };
}

static bool is_known(const struct pp_outside_thread *thread)
{
	return thread->known_in_piece == thread->image->piece + 1;
}

static void log_thread(struct pp_outside_thread *thread, uint64_t time_ns)
{
	pp_image_log(
		thread->image,
		(struct pp_record){ .type = PP_RECORD_THREAD,
				    .time_ns = time_ns,
				    .thread = { thread->task.tid, pp_text_bytes(thread->name) } });
	thread->known_in_piece = thread->image->piece + 1;
}

/* A function's word holds one more than the last piece that has its record. */
static void log_functions(struct pp_sampled_image *image, const struct pp_stream_sample *sample)
{
	for (uint32_t i = 0; i < sample->depth; i++) {
		uint32_t id = pp_interpreted_id(sample->frames[i]);
		uint64_t *sent_to = id ? pp_function_sent_to(image->functions, id) : NULL;

		if (!sent_to || *sent_to == image->piece + 1)
			continue;
		*sent_to = image->piece + 1;
		pp_image_log(image, pp_function_record_of(image->functions, id));
	}
}

void pp_image_log_sample(struct pp_outside_thread *thread, struct pp_stream_sample sample)
{
	if (!is_known(thread))
		log_thread(thread, thread->start_ns);
	if (thread->image->functions)
		log_functions(thread->image, &sample);
	sample.tid = thread->task.tid;
	pp_image_file_put_sample(file_of(thread->image), &sample, &thread->previous);
	thread->has_samples = thread->image->has_samples = true;
}

void pp_image_log_unseen(struct pp_outside_thread *thread, enum pp_activity activity,
			 uint64_t time_ns, uint64_t weight_ns)
{
	if (weight_ns > 0)
		pp_image_log_sample(thread, (struct pp_stream_sample){ .time_ns = time_ns,
								       .weight = weight_ns,
								       .stop = PP_STOP_UNSEEN,
								       .activity = activity });
}

void pp_image_log_name(struct pp_outside_thread *thread, const char *name)
{
	if (!*name || g_str_equal(name, thread->name))
		return;
	g_strlcpy(thread->name, name, sizeof(thread->name));
	if (is_known(thread))
		log_thread(thread, 0);
}

void pp_image_log_thread_end(struct pp_outside_thread *thread, uint64_t time_ns)
{
	if (is_known(thread))
		pp_image_log(thread->image, (struct pp_record){ .type = PP_RECORD_THREAD_END,
								.time_ns = time_ns,
								.thread.tid = thread->task.tid });
}

/* Our own CPU time goes to whichever image is written next, so that all of it is in the run. */
static struct pp_record progress_record(struct pp_sampled_image *image, uint64_t time_ns)
{
	uint64_t own_ns = pp_read_clock_ns(CLOCK_THREAD_CPUTIME_ID);

	image->own_cpu_ns += own_ns - image->run->charged_cpu_ns;
	image->run->charged_cpu_ns = own_ns;
	return (struct pp_record){
		.type = PP_RECORD_PROGRESS,
		.time_ns = time_ns,
		.progress = { pp_excess(MAX(image->cpu_ns, image->explained_ns),
					image->piece_cpu_ns),
			      image->own_cpu_ns, 0,
			      pp_excess(image->reaped_ns, image->earlier_reaped_ns) },
	};
}

/* Some titles change with each request, so only a young process is asked each time. */
static void log_title(struct pp_sampled_image *image, uint64_t now_ns)
{
	if (now_ns - image->titled_ns < MIN((now_ns - image->start_ns) / 2, PP_SECOND_NS))
		return;
	image->titled_ns = now_ns;
	if (pp_description_retitle(image))
		pp_image_log(image, title_record(image));
}

void pp_image_log_flush(struct pp_sampled_image *image, uint64_t now_ns)
{
	bool has_news = image->file && pp_image_file_has_news(image->file);
	/* In wall mode PROGRESS is what makes the open samples grow. */
	uint64_t gap_ns = has_news				      ? FLUSH_GAP_NS
			  : image->run->settings.mode == PP_MODE_WALL ? 4 * FLUSH_GAP_NS
								      : PP_SECOND_NS;

	if (now_ns < image->flushed_ns + gap_ns)
		return;
	image->flushed_ns = now_ns;
	log_title(image, now_ns);
	pp_image_file_flush(file_of(image), progress_record(image, now_ns));
}

void pp_image_log_close(struct pp_sampled_image *image, struct pp_record last)
{
	int error = pp_image_file_close(file_of(image), progress_record(image, last.time_ns), last);

	image->run->write_error = image->run->write_error ?: error;
	image->file = NULL;
	image->piece++;
	image->piece_began_ns = last.time_ns;
	image->piece_cpu_ns = MAX(image->cpu_ns, image->explained_ns);
	image->own_cpu_ns = 0;
}

void pp_image_log_begin_piece(struct pp_sampled_image *image)
{
	file_of(image);
}
