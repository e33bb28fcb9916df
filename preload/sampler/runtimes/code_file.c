#include "preload/sampler/runtimes/code_file.h"

#include <fcntl.h>
#include <string.h>
#include <time.h>

#include "format/text.h"
#include "preload/blocking/jit_code.h"
#include "preload/blocking/sys.h"
#include "preload/sampler/record/sinks.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"

// No link is followed, and a pipe does not hold us up.
enum { OPEN_FLAGS = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY };

static uint8_t *buffer;

static void note(const struct pp_code_file *file, const char *trouble, long error)
{
	char path[PATH_MAX], text[PATH_MAX + 200];

	pp_code_file_path(&file->name, path);
	pp_format(text, sizeof(text), "%s %s", path, trouble);
	pp_note(text, (int)-error);
}

static long read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
	return pp_sys(pread64, fd, bytes, size, offset);
}

/* False, with a status of zeros, if the kernel tells nothing of the file. */
static bool look_at(const struct pp_code_file *file, int fd, struct pp_code_look *look_ret)
{
	*look_ret = (struct pp_code_look){ .fd = fd,
					   .is_dump = file->name.is_dump,
					   .read = read_at,
					   .start_ns = pp_process.start_ns,
					   .tick_ns = pp_process.tick_ns };
	bool is_known = pp_sys(fstat, fd, &look_ret->status) == 0;

	look_ret->now_ns = pp_now_ns();
	look_ret->day_ns = pp_clock_ns(CLOCK_REALTIME);
	look_ret->boot_ns = pp_clock_ns(CLOCK_BOOTTIME);
	return is_known;
}

static long open_path(const struct pp_code_file *file, struct pp_code_look *look_ret)
{
	char path[PATH_MAX];
	long fd = pp_code_file_path(&file->name, path) ? pp_sys(openat, AT_FDCWD, path, OPEN_FLAGS)
						       : -ENAMETOOLONG;

	if (fd >= 0)
		look_at(file, (int)fd, look_ret);
	return fd;
}

void pp_code_file_mark_leftover(struct pp_code_file *file)
{
	struct pp_code_look look;
	long fd = open_path(file, &look);

	if (fd < 0)
		return;
	pp_code_tail_mark_leftover(&file->tail, &look);
	pp_sys(close, fd);
}

bool pp_code_file_open(struct pp_code_file *file)
{
	struct pp_code_look look;
	long fd = file->is_given_up ? -ENOENT : open_path(file, &look);
	bool is_refused =
		fd >= 0 ? !pp_code_file_is_trusted(&look.status, pp_sys(getuid), pp_sys(geteuid))
			: fd == -ELOOP;

	if (is_refused && !file->was_refused)
		note(file, PP_CODE_FILE_REFUSED, 0);
	file->was_refused |= is_refused;
	if (fd < 0)
		return false;
	if (is_refused || !pp_code_tail_begin(&file->tail, &look)) {
		pp_sys(close, fd);
		return false;
	}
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

/* V8 spells it as in "JS:~name". */
static bool is_v8_bytecode(struct pp_bytes name)
{
	const char *colon = memchr(name.data, ':', name.size);

	return colon && colon + 1 < (const char *)name.data + name.size && colon[1] == '~';
}

/* No address shows that bytecode is known, and V8's callback has said more of it. */
static bool is_repeated(const struct pp_code_file *file, const struct pp_record *record)
{
	if (file->runtime == PP_RUNTIME_NODE && pp_runtimes.describes_itself &&
	    is_v8_bytecode(record->code.name))
		return true;
	return file->may_repeat && pp_jit_code_is_known(record);
}

static void put_code(void *context, const struct pp_record *record)
{
	if (is_repeated(context, record))
		return;
	pp_jit_code_try_register(record);
	pp_sinks_put(record);
}

/* The file keeps its size, so its writer does not notice. */
static void free_what_was_read(struct pp_code_file *file)
{
	enum { LEAST_SIZE = 64 << 10 };
	char path[PATH_MAX];
	struct stat status;

	// The writer may have begun the file anew.
	if (file->tail.offset < file->freed_size)
		file->freed_size = 0;
	if (file->tail.offset < file->freed_size + LEAST_SIZE ||
	    !pp_code_file_path(&file->name, path))
		return;
	long fd = pp_sys(openat, AT_FDCWD, path, OPEN_FLAGS | O_WRONLY);

	file->freed_size = file->tail.offset;
	if (fd < 0)
		return;
	if (pp_sys(fstat, fd, &status) == 0 && status.st_dev == file->tail.device &&
	    status.st_ino == file->tail.inode)
		pp_sys(fallocate, fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
		       file->tail.offset);
	pp_sys(close, fd);
}

void pp_code_file_read(struct pp_code_file *file, bool is_last)
{
	struct pp_code_look look;

	if (!look_at(file, file->fd, &look))
		return;
	if (!buffer && pp_code_tail_has_news(&file->tail, &look, is_last) &&
	    !(buffer = pp_map(PP_CODE_TAIL_BUFFER_SIZE))) {
		give_up(file, PP_CODE_FILE_UNREADABLE, -ENOMEM);
		return;
	}
	struct pp_code_tail_result result = pp_code_tail_read(
		&file->tail, &look, is_last,
		&(struct pp_code_receiver){ buffer, file->runtime, put_code, file });

	if (result.is_over)
		give_up(file, result.trouble, -result.error);
	if (file->is_consumed)
		free_what_was_read(file);
}
