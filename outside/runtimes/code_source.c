#include "outside/runtimes/code_source.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "outside/proc/task.h"

/* A pipe does not hold us up. */
enum { OPEN_FLAGS = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY };

void pp_code_target_note(const struct pp_code_target *target, int error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	target->client.put(target->client.context,
			   &(struct pp_record){ .type = PP_RECORD_NOTE,
						.time_ns = pp_monotonic_ns(),
						.note = { error, pp_text_bytes(text) } });
}

struct pp_code_source *pp_code_source_new(const struct pp_code_target *target, const char *folder,
					  bool is_dump)
{
	struct pp_code_source source = {
		.folder = g_strdup(folder),
		.name = is_dump ? g_strdup_printf("jit-%d.dump", target->view.own_pid)
				: g_strdup_printf("perf-%d.map", target->view.own_pid),
		.is_dump = is_dump,
		.fd = -1,
	};

	return g_memdup2(&source, sizeof(source));
}

void pp_code_source_close(struct pp_code_source *source)
{
	if (source->fd >= 0)
		close(source->fd);
	source->fd = -1;
	source->tail = (struct pp_code_tail){ 0 };
}

void pp_code_source_free(struct pp_code_source *source)
{
	pp_code_source_close(source);
	g_free(source->folder);
	g_free(source->name);
	g_free(source);
}

bool pp_code_source_is(const struct pp_code_source *source, const struct stat *status)
{
	return source->fd >= 0 && status->st_dev == source->tail.device &&
	       status->st_ino == source->tail.inode;
}

static long read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
	ssize_t got = pread(fd, bytes, size, (off_t)offset);

	return got < 0 ? -errno : got;
}

/* Its status is zeros if the kernel tells nothing of the file. */
static struct pp_code_look look_at(const struct pp_code_source *source,
				   const struct pp_code_target *target, int fd)
{
	struct pp_code_look look = { .fd = fd,
				     .is_dump = source->is_dump,
				     .read = read_at,
				     .start_ns = target->client.start_ns };
	struct timespec tick;

	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	fstat(fd, &look.status);
	look.tick_ns = tick.tv_nsec;
	look.now_ns = pp_monotonic_ns();
	look.day_ns = pp_read_clock_ns(CLOCK_REALTIME);
	look.boot_ns = pp_read_clock_ns(CLOCK_BOOTTIME);
	return look;
}

static bool refuse(struct pp_code_source *source, const struct pp_code_target *target)
{
	if (!source->was_refused)
		pp_code_target_note(target, 0, "%s/%s " PP_CODE_FILE_REFUSED, source->folder,
				    source->name);
	source->was_refused = true;
	return false;
}

/* The file is judged before it is opened, since opening a device can have effects. */
static bool open_if_trusted(struct pp_code_source *source, struct pp_code_target *target, int place)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", place);
	struct stat status;

	// The process may have changed its user.
	pp_process_view_update(&target->view);
	if (fstat(place, &status) != 0 ||
	    !pp_code_file_is_trusted(&status, target->view.uid, target->view.effective_uid))
		return refuse(source, target);
	int fd = open(path, OPEN_FLAGS);

	if (fd < 0)
		return false;
	struct pp_code_look look = look_at(source, target, fd);

	if (pp_code_tail_begin(&source->tail, &look))
		source->fd = fd;
	else
		close(fd);
	return source->fd >= 0;
}

static bool open_at(struct pp_code_source *source, struct pp_code_target *target, int folder,
		    const char *name, int flags)
{
	int place = source->is_given_up ? -1 : openat(folder, name, O_PATH | O_CLOEXEC | flags);

	if (place < 0)
		return false;
	bool is_open = open_if_trusted(source, target, place);

	close(place);
	return is_open;
}

bool pp_code_source_open(struct pp_code_source *source, struct pp_code_target *target)
{
	int folder = pp_process_view_open_folder(&target->view, source->folder);

	if (folder < 0)
		return false;
	bool is_open = open_at(source, target, folder, source->name, O_NOFOLLOW);

	close(folder);
	return is_open;
}

bool pp_code_source_open_held(struct pp_code_source *source, struct pp_code_target *target,
			      const char *link)
{
	return open_at(source, target, AT_FDCWD, link, 0);
}

struct code_delivery {
	const struct pp_code_source *source;
	struct pp_code_target *target;
};

/* The ranges' allocator gets no context, so this says whose memory it is giving out. */
static _Thread_local GPtrArray *current_blocks;

static void *allocate(size_t size)
{
	void *block = g_try_malloc0(size);

	g_ptr_array_add(current_blocks, block);
	return block;
}

static void put_code(void *context, const struct pp_record *record)
{
	const struct code_delivery *delivery = context;
	const struct pp_code_source *source = delivery->source;
	const struct pp_jit_client *client = &delivery->target->client;
	const struct pp_code_record *code = &record->code;

	current_blocks = delivery->target->blocks;
	if (record->type == PP_RECORD_CODE_MOVE)
		pp_jit_ranges_move(client->ranges, code->avma, code->new_avma, allocate);
	else if (source->is_repeat && source->is_repeat(source->context, record))
		return;
	else
		pp_jit_ranges_add(client->ranges, code->avma, code->size, code->unwinding,
				  allocate);
	delivery->target->has_code = true;
	client->put(client->context, record);
}

void pp_code_source_read(struct pp_code_source *source, struct pp_code_target *target, bool is_last)
{
	if (source->fd < 0)
		return;
	struct pp_code_look look = look_at(source, target, source->fd);
	struct pp_code_tail_result result = { true, PP_CODE_FILE_UNREADABLE, ENOMEM };
	void *buffer = pp_code_tail_has_news(&source->tail, &look, is_last)
			       ? mmap(NULL, PP_CODE_TAIL_BUFFER_SIZE, PROT_READ | PROT_WRITE,
				      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
			       : NULL;

	if (buffer != MAP_FAILED)
		result = pp_code_tail_read(
			&source->tail, &look, is_last,
			&(struct pp_code_receiver){ buffer, target->runtime, put_code,
						    &(struct code_delivery){ source, target } });
	if (buffer && buffer != MAP_FAILED)
		munmap(buffer, PP_CODE_TAIL_BUFFER_SIZE);
	if (result.trouble)
		pp_code_target_note(target, result.error, "%s/%s %s", source->folder, source->name,
				    result.trouble);
	if (result.is_over) {
		source->is_given_up = true;
		pp_code_source_close(source);
	}
}
