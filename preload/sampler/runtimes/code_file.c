#include "preload/sampler/runtimes/code_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "format/jit/perf_map.h"
#include "format/stream/encode.h"
#include "format/text.h"
#include "preload/blocking/jit_code.h"
#include "preload/blocking/sys.h"
#include "preload/sampler/record/sinks.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"

enum {
	// The buffer is as large as a record can be, but only the pages in use take memory.
	BUFFER_SIZE = PP_JITDUMP_MAX_FUNCTION_SIZE,
	FIRST_READ_SIZE = 128 << 10,
	LINES_ROOM_SIZE = 4 << 20,
	SUMMED_SIZE = 2048,
	// No link is followed, and a pipe does not hold us up.
	OPEN_FLAGS = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY,
};

static uint8_t *buffer;

static void note(const struct pp_code_file *file, const char *trouble, long error)
{
	char path[PATH_MAX], text[PATH_MAX + 200];

	pp_code_file_path(&file->name, path);
	pp_format(text, sizeof(text), "%s %s", path, trouble);
	pp_note(text, (int)-error);
}

static uint64_t changed_ns(const struct stat *status)
{
	return pp_timespec_ns(status->st_mtim);
}

/* When the file was last written, by our clock. A file's own time lags by up to a tick. */
static uint64_t written_ns(const struct stat *status)
{
	uint64_t now_ns = pp_now_ns(), day_ns = pp_clock_ns(CLOCK_REALTIME);
	uint64_t age_ns = day_ns - PP_MIN(day_ns, changed_ns(status) + pp_process.tick_ns / 2);

	return now_ns - PP_MIN(now_ns, age_ns);
}

/* The checksum of the last bytes before `end`. */
static uint32_t sum_before(int fd, uint64_t end)
{
	uint8_t bytes[SUMMED_SIZE];
	uint64_t size = PP_MIN(end, sizeof(bytes));
	long got = pp_sys(pread64, fd, bytes, size, end - size);

	return got > 0 ? pp_stream_checksum(bytes, got) : 0;
}

static long open_path(const struct pp_code_file *file, struct stat *status_ret)
{
	char path[PATH_MAX];
	long fd = pp_code_file_path(&file->name, path) ? pp_sys(openat, AT_FDCWD, path, OPEN_FLAGS)
						       : -ENAMETOOLONG;

	if (fd >= 0 && pp_sys(fstat, fd, status_ret) < 0)
		*status_ret = (struct stat){ 0 };
	return fd;
}

static void remember_leftover(struct pp_code_file *file, int fd, const struct stat *status)
{
	file->leftover_size = status->st_size;
	file->leftover_changed_ns = changed_ns(status);
	file->leftover_sum = sum_before(fd, status->st_size);
}

void pp_code_file_mark_leftover(struct pp_code_file *file)
{
	struct stat status;
	long fd = open_path(file, &status);

	if (fd < 0)
		return;
	remember_leftover(file, fd, &status);
	pp_sys(close, fd);
}

/* A dump is written anew from its start, but some writers of maps append to what they find. */
static bool is_leftover(struct pp_code_file *file, int fd, const struct stat *status)
{
	bool is_older = written_ns(status) + 2 * pp_process.tick_ns < pp_process.start_ns &&
			!file->end_limit;

	if (is_older && !file->name.is_dump)
		remember_leftover(file, fd, status);
	return is_older || (file->leftover_size == (uint64_t)status->st_size &&
			    file->leftover_changed_ns == changed_ns(status));
}

/* Anyone can put a file of that name into a shared folder. */
static bool is_trusted(const struct stat *status)
{
	return S_ISREG(status->st_mode) && status->st_nlink <= 1 &&
	       (status->st_uid == pp_sys(geteuid) || status->st_uid == pp_sys(getuid));
}

static void start_over(struct pp_code_file *file)
{
	file->offset = file->seen_size = file->freed_size = 0;
	file->reader = (struct pp_jitdump_reader){ 0 };
}

bool pp_code_file_open(struct pp_code_file *file)
{
	struct stat status;
	long fd = file->is_given_up ? -ENOENT : open_path(file, &status);
	bool is_refused = fd >= 0 ? !is_trusted(&status) : fd == -ELOOP;

	if (is_refused && !file->was_refused)
		note(file, "was not read: it is not a plain file of the process's user", 0);
	file->was_refused |= is_refused;
	if (fd < 0)
		return false;
	if (is_refused || status.st_size == 0 || is_leftover(file, fd, &status)) {
		pp_sys(close, fd);
		return false;
	}
	if (status.st_dev != file->device || status.st_ino != file->inode) {
		start_over(file);
		if (file->leftover_size > 0 && (uint64_t)status.st_size > file->leftover_size &&
		    sum_before(fd, file->leftover_size) == file->leftover_sum)
			file->offset = file->leftover_size;
	}
	file->device = status.st_dev;
	file->inode = status.st_ino;
	file->fd = fd;
	file->is_open = true;
	return true;
}

void pp_code_file_close(struct pp_code_file *file)
{
	if (file->is_open)
		pp_sys(close, file->fd);
	file->is_open = false;
}

static void give_up(struct pp_code_file *file, const char *trouble, long error)
{
	if (trouble)
		note(file, trouble, error);
	file->is_given_up = true;
	pp_code_file_close(file);
}

/* The part of a file that is new, and the times between which it was written. */
struct file_growth {
	uint64_t start, end;
	uint64_t from_ns, until_ns;
	bool is_last;
	struct pp_jit_times times;
};

/* `end` is where the record ends in the file. */
static void describe(struct pp_code_file *file, const struct file_growth *growth, uint64_t end,
		     struct pp_record *record)
{
	struct pp_bytes name = record->code.name;

	if (file->may_repeat && pp_jit_code_is_known(record))
		return;
	record->code.runtime = name.size > 4 && memcmp(name.data, "py::", 4) == 0
				       ? PP_RUNTIME_CPYTHON
				       : file->runtime;
	record->time_ns = pp_jit_clock_convert(&file->clock, &growth->times, record->time_ns);
	// With no time, or one of an unknown clock, take the writing to have gone at an even pace.
	if (record->time_ns == 0) {
		double part = (double)(end - growth->start) / (double)(growth->end - growth->start);

		record->time_ns = growth->from_ns +
				  (uint64_t)(part * (double)(growth->until_ns - growth->from_ns));
	}
	// Even a true time is that of the writing, and code may run before it is described.
	record->code.flags = PP_CODE_TIME_IS_LATE;
	pp_jit_code_try_register(record);
	pp_sinks_put(record);
}

/* Consume the whole records in the first `size` bytes of the buffer. Returns how many bytes. */
static size_t take_records(struct pp_code_file *file, const struct file_growth *growth, size_t size)
{
	struct pp_cursor input = pp_cursor_over(buffer, size);
	uint64_t end = file->offset + size;
	enum pp_jitdump_status status = PP_JITDUMP_NEEDS_MORE;
	struct pp_record record;

	file->reader.lines_room = buffer + BUFFER_SIZE;
	file->reader.lines_room_size = LINES_ROOM_SIZE;
	for (;;) {
		if (file->name.is_dump)
			status = pp_jitdump_next(&file->reader, &input, &record);
		if (file->name.is_dump
			    ? status != PP_JITDUMP_RECORD || file->reader.is_ours
			    : !pp_perf_map_next(&input, growth->is_last && end == growth->end,
						&record))
			break;
		describe(file, growth, end - input.left, &record);
	}
	if (file->reader.is_ours)
		give_up(file, NULL, 0);
	else if (status == PP_JITDUMP_DAMAGED)
		give_up(file, "is damaged, so code that it describes later has no names", 0);
	return size - input.left;
}

static void read_growth(struct pp_code_file *file, const struct file_growth *growth)
{
	for (size_t room = FIRST_READ_SIZE; file->is_open && file->offset < growth->end;) {
		long got = pp_sys(pread64, file->fd, buffer,
				  PP_MIN(room, growth->end - file->offset), file->offset);

		if (got < 0)
			give_up(file, "could not be read, so some code has no names", got);
		if (got <= 0)
			return;
		size_t taken = take_records(file, growth, got);

		file->offset += taken;
		if (taken > 0)
			continue;
		if ((size_t)got < room)
			return;
		if (room == BUFFER_SIZE)
			give_up(file, "has a line of over 32 MB, so later code has no names", 0);
		room *= 2;
	}
}

/* The file keeps its size, so its writer does not notice. */
static void free_what_was_read(struct pp_code_file *file)
{
	enum { LEAST_SIZE = 64 << 10 };
	char path[PATH_MAX];
	struct stat status;

	if (file->offset < file->freed_size + LEAST_SIZE || !pp_code_file_path(&file->name, path))
		return;
	long fd = pp_sys(openat, AT_FDCWD, path, OPEN_FLAGS | O_WRONLY);

	file->freed_size = file->offset;
	if (fd < 0)
		return;
	if (pp_sys(fstat, fd, &status) == 0 && status.st_dev == file->device &&
	    status.st_ino == file->inode)
		pp_sys(fallocate, fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, file->offset);
	pp_sys(close, fd);
}

/* A coarse clock lags by up to a tick. A parent's file is older than this process. */
static struct pp_jit_times possible_times(const struct pp_code_file *file)
{
	uint64_t start_ns = file->end_limit ? 0 : pp_process.start_ns;

	return (struct pp_jit_times){
		.earliest_ns = start_ns - PP_MIN(start_ns, 2 * pp_process.tick_ns),
		.now_ns = pp_now_ns(),
		.day_ns = pp_clock_ns(CLOCK_REALTIME),
		.boot_ns = pp_clock_ns(CLOCK_BOOTTIME),
	};
}

void pp_code_file_read(struct pp_code_file *file, bool is_last)
{
	struct stat status;

	if (pp_sys(fstat, file->fd, &status) < 0)
		return;
	uint64_t size = file->end_limit ? PP_MIN(file->end_limit, (uint64_t)status.st_size)
					: (uint64_t)status.st_size;
	uint64_t now_ns = pp_now_ns();

	if (size < file->seen_size)
		start_over(file);
	if (size > file->offset && (size > file->seen_size || is_last)) {
		// A forked child inherits code that was all there when it began.
		uint64_t from_ns = PP_MAX(file->seen_ns, pp_process.start_ns);
		uint64_t until_ns =
			file->end_limit ? from_ns : PP_MAX(from_ns, written_ns(&status));

		buffer = buffer ?: pp_map(BUFFER_SIZE + LINES_ROOM_SIZE);
		if (buffer)
			read_growth(file,
				    &(struct file_growth){ file->offset, size, from_ns, until_ns,
							   is_last, possible_times(file) });
		else
			give_up(file, "could not be read, so some code has no names", -ENOMEM);
	}
	file->seen_size = size;
	file->seen_ns = now_ns;
	if (file->is_consumed)
		free_what_was_read(file);
}
