#include "outside/record/image_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "format/files/run_names.h"
#include "format/stream/writer.h"
#include "outside/proc/task.h"

struct pp_image_file {
	int fd, error;
	bool has_news;
	uint64_t epoch; /* no other file has it, and a RESET changes it */
	struct pp_stream_writer writer;
};

static uint64_t last_epoch;

static void write_bytes(void *context, const uint8_t *bytes, size_t size)
{
	struct pp_image_file *file = context;

	while (!file->error && size > 0) {
		ssize_t wrote = write(file->fd, bytes, size);

		if (wrote > 0) {
			bytes += wrote;
			size -= wrote;
			continue;
		}
		file->error = errno;

		uint32_t cause = GUINT32_TO_LE(file->error);

		if (lseek(file->fd, 0, SEEK_CUR) >= PP_STREAM_HEADER_SIZE &&
		    pwrite(file->fd, &cause, sizeof(cause), PP_STREAM_ERRNO_OFFSET) < 0)
			return;
	}
}

struct pp_image_file *pp_image_file_open(const char *run, const struct pp_record *process)
{
	struct pp_image_file *file = g_new0(struct pp_image_file, 1);
	char name[PP_RUN_NAME_SIZE];

	pp_piece_name((struct pp_piece_id){ process->process.pid, process->process.start_ns,
					    process->process.piece },
		      name);

	g_autofree char *path = g_build_filename(run, name, NULL);

	file->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	file->error = file->fd < 0 ? errno : 0;
	file->epoch = ++last_epoch;
	/* The lock tells --keep that the piece is in use. */
	if (file->fd >= 0)
		flock(file->fd, LOCK_EX | LOCK_NB);
	pp_writer_begin(&file->writer, write_bytes, file);
	pp_image_file_put(file, *process);
	return file;
}

void pp_image_file_put(struct pp_image_file *file, struct pp_record record)
{
	record.time_ns = record.time_ns ?: pp_monotonic_ns();
	file->has_news = true;
	if (pp_writer_put(&file->writer, &record))
		return;
	size_t size = pp_stream_record_size(&record);
	g_autofree uint8_t *block =
		size <= PP_BLOCK_MAX_SIZE ? g_malloc(PP_BLOCK_HEADER_SIZE + size) : NULL;

	if (block)
		pp_writer_put_alone(&file->writer, &record, block);
	else
		pp_writer_put(&file->writer,
			      &(struct pp_record){ .type = PP_RECORD_COUNT,
						   .time_ns = record.time_ns,
						   .count = { PP_COUNT_LOST_RECORDS, 1 } });
}

void pp_image_file_put_sample(struct pp_image_file *file, const struct pp_stream_sample *sample,
			      struct pp_previous_stack *previous)
{
	uint32_t most = previous->epoch == file->epoch ? MIN(previous->depth, sample->depth) : 0;
	uint32_t shared = 0;

	while (shared < most && previous->frames[shared] == sample->frames[shared])
		shared++;
	pp_writer_put_sample(&file->writer, sample, shared);
	file->has_news = true;
	if (sample->depth > previous->capacity) {
		previous->capacity = 2 * sample->depth;
		previous->frames = g_renew(uint64_t, previous->frames, previous->capacity);
	}
	for (uint32_t i = shared; i < sample->depth; i++)
		previous->frames[i] = sample->frames[i];
	previous->depth = sample->depth;
	previous->epoch = file->epoch;
}

bool pp_image_file_has_news(const struct pp_image_file *file)
{
	return file->has_news;
}

void pp_image_file_flush(struct pp_image_file *file, struct pp_record progress)
{
	pp_image_file_put(file, progress);
	if (pp_writer_reset_if_due(&file->writer))
		file->epoch = ++last_epoch;
	pp_writer_flush(&file->writer);
	file->has_news = false;
}

int pp_image_file_close(struct pp_image_file *file, struct pp_record progress,
			struct pp_record last)
{
	pp_writer_end_last_group(&file->writer);
	pp_image_file_put(file, progress);
	pp_image_file_put(file, last);
	pp_writer_flush(&file->writer);

	int error = file->error;

	if (file->fd >= 0)
		close(file->fd);
	g_free(file);
	return error;
}
