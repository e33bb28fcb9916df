#include "preload/sampler/disk/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "format/files/run_names.h"
#include "format/settings/settings.h"
#include "preload/blocking/files.h"
#include "preload/blocking/run_folder.h"
#include "preload/blocking/sys.h"
#include "preload/sampler/demand/demand.h"
#include "preload/sampler/disk/brokered.h"
#include "preload/sampler/disk/release.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"

#define RELEASE_NS (600 * PP_MS_NS)

static struct pp_sink sink;
static long fd = -1, error;
static uint64_t whole_size; /* of the header and the blocks that were written whole */
static uint64_t resume_ns;  /* while the file system is released: when to try it again */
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

static long open_in_folder(struct pp_piece_id id, bool is_new)
{
	long folder = pp_run_folder_open_own(NULL);
	char name[PP_RUN_NAME_SIZE];

	if (folder < 0)
		return -pp_path_errno(folder);
	pp_piece_name(id, name);
	long piece = is_new ? pp_create_file(folder, name, O_WRONLY)
			    : pp_sys(openat, folder, name, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);

	pp_sys(close, folder);
	return piece;
}

/* Returns a descriptor. Its lock tells whoever removes old pieces that this one is in use. */
static long open_piece(uint32_t number, bool is_new)
{
	const struct pp_piece_id id = { pp_process.pid, pp_process.start_ns, number };
	long piece = open_in_folder(id, is_new);

	/* Who needs the broker cannot remove old pieces. Rotating would hide that they pile up. */
	if (piece < 0 && is_new && (fd < 0 || !pp_process.settings.keep)) {
		long brokered = pp_brokered_create(id);

		piece = brokered < 0 ? piece : brokered;
	}
	if (piece >= 0)
		pp_sys(flock, piece, LOCK_EX | LOCK_NB);
	return piece;
}

/* Write from here on to `piece`, which may be an error. */
static void use(long piece)
{
	fd = piece;
	error = PP_MIN(piece, 0);
}

static void begin(long piece)
{
	use(piece);
	whole_size = 0;
	if (error == 0 && !pp_demand_open(&sink))
		error = -ENOMEM;
}

long pp_file_error(void)
{
	return error;
}

static void forget_descriptors(void)
{
	fd = -1;
}

static void attach(void)
{
	const struct pp_settings *settings = &pp_process.settings;

	if (was_created) {
		if (!sink.stream || fd >= 0)
			return;
		use(open_piece(sink.piece, false));
		/* The file may be one that was made before root was dropped. */
		if (error != 0)
			pp_file_rotate();
		return;
	}
	was_created = true;
	/* A forked child is paused if its parent was. */
	sink = (struct pp_sink){ .write = write_bytes,
				 .rate_hz = settings->rate_hz,
				 .mode = settings->mode,
				 .is_paused = sink.write ? sink.is_paused : settings->paused };
	begin(open_piece(0, true));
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

static void release(uint64_t now_ns)
{
	pp_note("the recording was interrupted, so that the program could unmount its file system "
		"or make it read-only",
		0);
	pp_sys(fchmod, fd, 0600);
	close_file(PP_END_STOPPED);
	resume_ns = now_ns + RELEASE_NS;
}

/* The sink is closed once writing has failed, or the file has been removed or released. */
static uint64_t poll(uint64_t now_ns)
{
	struct stat status;

	if (fd >= 0 && pp_sys(fstat, fd, &status) == 0) {
		if (status.st_nlink == 0)
			error = -ENOENT;
		else if (pp_release_is_requested(&status))
			release(now_ns);
	}
	if (error != 0)
		close_file(PP_END_STOPPED);
	if (resume_ns && now_ns >= resume_ns) {
		resume_ns = 0;
		pp_file_rotate();
	}
	return resume_ns ?: PP_NEVER;
}

bool pp_file_is_released(void)
{
	return resume_ns != 0;
}

static void detach(enum pp_detach_reason reason)
{
	if (pp_detach_is_final(reason))
		close_file(PP_END_STOPPED);
}

void pp_file_rotate(void)
{
	if (pp_file_is_released())
		return;
	long next = open_piece(sink.piece + 1, true);

	/* After a chroot, a change of user or Landlock, the open file may be all that is left. */
	if (next < 0) {
		if (sink.stream && !was_refused)
			pp_note("not rotated, since this process can make no more files in the "
				"run's "
				"folder; its last piece holds the rest",
				(int)-next);
		was_refused = true;
		return;
	}
	was_refused = false;
	close_file(PP_END_PIECE);
	sink.piece++;
	begin(next);
	if (error != 0)
		close_file(PP_END_STOPPED);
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
	was_created = was_refused = false;
	resume_ns = 0;
	sink.stream = NULL;
}

const struct pp_component pp_component_file = {
	.sampler_after_fork = after_fork,
	.new_sampler = forget_descriptors,
	.attach = attach,
	.detach = detach,
	.poll = poll,
	.user_changing = pp_run_folder_admit,
};
