#include "preload/sampler/disk/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "preload/host/start/run.h"
#include "preload/sampler/main/sampler.h"
#include "preload/signal_safe/pure/text.h"
#include "preload/signal_safe/state/record_queue.h"

static struct pp_sink sink;
static char path[PATH_MAX];
static long fd = -1, folder = -1, error;
static uint64_t whole_size;
static bool was_created, was_refused;

static long write_at(const uint8_t *bytes, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		long wrote = pp_sys(SYS_pwrite64, fd, bytes + done, size - done, offset + done);

		if (wrote <= 0)
			return wrote < 0 ? wrote : -ENOSPC;
		done += wrote;
	}
	return 0;
}

/* The reason for a failure goes into the header, where it needs no more room. */
static void take(struct pp_sink *self __attribute__((unused)), const uint8_t *bytes, size_t size)
{
	if (error != 0)
		return;
	error = write_at(bytes, size, whole_size);
	if (error == 0) {
		whole_size += size;
		return;
	}
	uint32_t reason = -error;

	pp_sys(SYS_ftruncate, fd, whole_size);
	if (whole_size > 0)
		write_at((const uint8_t *)&reason, sizeof(reason), PP_STREAM_ERRNO_OFFSET);
}

/* The lock tells whoever prunes old pieces that this one is in use. */
static long open_file(int flags)
{
	const char *name =
		folder >= 0 ? path + pp_text_bytes(pp_process.run_folder).size + 1 : path;

	fd = pp_sys(SYS_openat, folder, name, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | flags, 0600);
	error = fd < 0 ? fd : 0;
	if (fd >= 0 && pp_process.settings.keep > 0)
		pp_sys(SYS_flock, fd, LOCK_EX | LOCK_NB);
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
	if (open_file(O_CREAT | O_EXCL) == 0 && !pp_sink_open(&sink))
		error = -ENOMEM;
	return error;
}

long pp_file_attach(void)
{
	const struct pp_settings *settings = &pp_process.settings;

	folder = -1;
	if (was_created)
		return sink.state ? open_file(0) : 0;
	was_created = true;
	/* A forked child is paused if its parent was. */
	sink = (struct pp_sink){ .take = take,
				 .rate_hz = settings->rate_hz,
				 .mode = settings->mode,
				 .is_paused = sink.take ? sink.is_paused : settings->paused };
	return create();
}

void pp_file_close(enum pp_end_reason reason, int wait_status)
{
	pp_sink_close(&sink, reason, wait_status);
	if (fd >= 0)
		pp_sys(SYS_close, fd);
	fd = -1;
}

void pp_file_check(void)
{
	struct stat status;

	if (fd >= 0 && pp_sys(SYS_fstat, fd, &status) == 0 && status.st_nlink == 0)
		error = -ENOENT;
	if (error != 0)
		pp_file_close(PP_END_STOPPED, 0);
}

void pp_file_rotate(void)
{
	// One long piece is better than none.
	if (sink.state &&
	    pp_sys(SYS_faccessat2, pp_file_run_folder(), ".", W_OK, AT_EACCESS) == -EACCES) {
		if (!was_refused)
			pp_note("not rotated: this process may not write to the run's folder", 0);
		was_refused = true;
		return;
	}
	pp_file_close(PP_END_PIECE, 0);
	sink.piece++;
	create();
}

long pp_file_run_folder(void)
{
	if (folder < 0)
		folder = pp_sys(SYS_openat, AT_FDCWD, pp_process.run_folder,
				O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	return folder;
}

bool pp_file_has_failed(void)
{
	return !sink.state && !sink.is_paused;
}

void pp_file_set_paused(bool is_paused)
{
	if (!sink.state || sink.is_paused == is_paused)
		return;
	pp_scan_flush();
	sink.is_paused = is_paused;
	pp_sink_update(&sink);
}

bool pp_file_is_paused(void)
{
	return !sink.state || sink.is_paused;
}

bool pp_file_is_sink(const struct pp_sink *other)
{
	return other == &sink;
}

void pp_file_after_fork(void)
{
	was_created = false;
	sink.state = NULL;
	fd = -1;
}
