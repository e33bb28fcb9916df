#include "preload/sampler/disk/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "format/settings/settings.h"
#include "preload/blocking/sys.h"
#include "preload/sampler/demand/demand.h"
#include "preload/signal_safe/pure/text.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"

static struct pp_sink sink;
static char path[PATH_MAX];
static long fd = -1, folder = -1, error;
static uint64_t whole_size; /* of the header and the blocks that were written whole */
static bool was_created, was_refused;

static long write_at(const uint8_t *bytes, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		long wrote = pp_sys(pwrite64, fd, bytes + done, size - done, offset + done);

		if (wrote <= 0)
			return wrote < 0 ? wrote : -ENOSPC;
		done += wrote;
	}
	return 0;
}

/* The reason for a failure goes into the header, where it needs no more room. */
static void write_bytes(struct pp_sink *self __attribute__((unused)), const uint8_t *bytes,
			size_t size)
{
	if (error != 0)
		return;
	error = write_at(bytes, size, whole_size);
	if (error == 0) {
		whole_size += size;
		return;
	}
	uint32_t reason = -error;

	pp_sys(ftruncate, fd, whole_size);
	if (whole_size > 0)
		write_at((const uint8_t *)&reason, sizeof(reason), PP_STREAM_ERRNO_OFFSET);
}

/* The lock tells whoever prunes old pieces that this one is in use. */
static long open_file(int flags)
{
	const char *name =
		folder >= 0 ? path + pp_text_bytes(pp_process.run_folder).size + 1 : path;

	fd = pp_sys(openat, folder, name, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | flags, 0600);
	error = fd < 0 ? fd : 0;
	if (fd >= 0 && pp_process.settings.keep > 0)
		pp_sys(flock, fd, LOCK_EX | LOCK_NB);
	return error;
}

static long create(void)
{
	char piece[16] = "";

	if (sink.piece > 0)
		pp_format(piece, sizeof(piece), "-%u", sink.piece);
	pp_format(path, sizeof(path), "%s/%u-%lu%s" PP_STREAM_SUFFIX, pp_process.run_folder,
		  pp_process.pid, pp_process.start_ns, piece);
	whole_size = 0;
	if (open_file(O_CREAT | O_EXCL) == 0 && !pp_demand_open(&sink))
		error = -ENOMEM;
	return error;
}

long pp_file_error(void)
{
	return error;
}

static void forget_descriptors(void)
{
	fd = folder = -1;
}

static void attach(void)
{
	const struct pp_settings *settings = &pp_process.settings;

	if (was_created) {
		if (sink.stream && fd < 0)
			open_file(0);
		return;
	}
	was_created = true;
	/* A forked child is paused if its parent was. */
	sink = (struct pp_sink){ .write = write_bytes,
				 .rate_hz = settings->rate_hz,
				 .mode = settings->mode,
				 .is_paused = sink.write ? sink.is_paused : settings->paused };
	create();
}

static void close_file(enum pp_end_reason reason)
{
	pp_demand_close(&sink, reason, 0);
	if (fd >= 0)
		pp_sys(close, fd);
	fd = -1;
}

void pp_file_write_last(void)
{
	attach();
	close_file(PP_END_STOPPED);
}

/* The sink is closed once writing has failed, or the file has been removed. */
static uint64_t poll(uint64_t now_ns __attribute__((unused)))
{
	struct stat status;

	if (fd >= 0 && pp_sys(fstat, fd, &status) == 0 && status.st_nlink == 0)
		error = -ENOENT;
	if (error != 0)
		close_file(PP_END_STOPPED);
	return PP_NEVER;
}

static void detach(enum pp_detach_reason reason)
{
	if (pp_detach_is_final(reason))
		close_file(PP_END_STOPPED);
}

void pp_file_rotate(void)
{
	/* A process that could not make the next piece keeps this one. */
	if (sink.stream &&
	    pp_sys(faccessat2, pp_file_run_folder(), ".", W_OK, AT_EACCESS) == -EACCES) {
		if (!was_refused)
			pp_note("not rotated: this process may not write to the run's folder", 0);
		was_refused = true;
		return;
	}
	close_file(PP_END_PIECE);
	sink.piece++;
	if (create() != 0)
		close_file(PP_END_STOPPED);
}

long pp_file_run_folder(void)
{
	if (folder < 0)
		folder = pp_sys(openat, AT_FDCWD, pp_process.run_folder,
				O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	return folder;
}

bool pp_file_has_failed(void)
{
	return !sink.stream && !sink.is_paused;
}

void pp_file_set_paused(bool is_paused)
{
	pp_demand_set_paused(&sink, is_paused);
}

bool pp_file_is_paused(void)
{
	return !sink.stream || sink.is_paused;
}

bool pp_file_is_sink(const struct pp_sink *other)
{
	return other == &sink;
}

static void after_fork(void)
{
	was_created = false;
	sink.stream = NULL;
}

const struct pp_component pp_component_file = {
	.sampler_after_fork = after_fork,
	.new_sampler = forget_descriptors,
	.attach = attach,
	.detach = detach,
	.poll = poll,
};
