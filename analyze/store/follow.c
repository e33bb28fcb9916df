#include "analyze/store/follow.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyze/store/keep.h"
#include "format/files/binary_keys.h"
#include "format/files/run_names.h"
#include "format/stream/decode.h"
#include "symbolize/symbolize.h"

/* The thread rests this many times as long as a look took, however many files the run has. */
enum { LEAST_REST_US = 100000, REST_FACTOR = 200 };

/* A file that has not been written for this long is forgotten, so that memory stays flat. */
enum { QUIET_SECONDS = 30 };

struct pp_follower {
	char *run;
	GThread *thread;
	GAsyncQueue *stop;   /* gets an item when it is to end */
	GHashTable *offsets; /* by path: how much of a file has been looked at */
	GHashTable *seen;    /* keys */
	time_t looked_time;  /* when the look before began */

	/* During a look. */
	GHashTable *earlier_offsets;
	struct pp_keeping *keeping; /* NULL until there is something to keep */
};

/* What a package manager installs can wait for the end, when copying it disturbs nobody. */
static bool is_installed(struct pp_bytes path)
{
	g_autofree char *text = g_strndup(path.size ? path.data : "", path.size);

	return g_regex_match_simple("^/(usr|opt|s?bin|lib(64)?)/", text, G_REGEX_RAW, 0);
}

static void keep_module(struct pp_follower *follower, const struct pp_module_record *module,
			uint32_t user)
{
	char key[PP_KEY_SIZE];

	if (!pp_binary_key(module, "", key) ||
	    !g_hash_table_add(follower->seen, pp_store_entry_name(key, user)) ||
	    module->is_preprof || module->is_fleeting || module->image.size > 0 ||
	    is_installed(module->path))
		return;
	if (!follower->keeping)
		follower->keeping = pp_keeping_create(follower->run, NULL);
	pp_keeping_add(follower->keeping, module, user);
}

/* A record that is damaged does no harm: a file is kept only if it has the identity stated. */
static void look_at_block(struct pp_follower *follower, struct pp_cursor block, uint32_t user)
{
	struct pp_record record;

	while (block.left > 0) {
		uint64_t type = pp_cursor_uleb(&block), size = pp_cursor_uleb(&block);

		if (size > block.left)
			return;
		struct pp_cursor payload = pp_cursor_split(&block, size);

		if (type == PP_RECORD_MODULE && pp_stream_take_fields(&payload, type, &record))
			keep_module(follower, &record.module, user);
	}
}

/* Returns the offset of the first block that is not all there. */
static size_t look_at_blocks(struct pp_follower *follower, int fd, size_t offset, size_t end,
			     uint32_t user)
{
	uint8_t header[PP_BLOCK_HEADER_SIZE];

	while (pread(fd, header, sizeof(header), (off_t)offset) == sizeof(header)) {
		struct pp_cursor cursor = pp_cursor_over(header, sizeof(header));
		size_t size = pp_cursor_u32(&cursor), start = offset + sizeof(header);

		if (size == 0 || size > PP_BLOCK_MAX_SIZE || start + size > end)
			break;
		g_autofree uint8_t *block = g_malloc(size);

		if (pread(fd, block, size, (off_t)start) != (ssize_t)size)
			break;
		look_at_block(follower, pp_cursor_over(block, size), user);
		offset = start + size;
	}
	return offset;
}

static void look_at_file(struct pp_follower *follower, const char *path, uint32_t user)
{
	size_t offset = GPOINTER_TO_SIZE(g_hash_table_lookup(follower->earlier_offsets, path))
				?: PP_STREAM_HEADER_SIZE;
	struct stat status;

	/* It was read to its end at an earlier look. If it ever grows, it is read anew. */
	if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
	    status.st_mtime + QUIET_SECONDS < follower->looked_time)
		return;
	int fd = (size_t)status.st_size > offset
			 ? open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)
			 : -1;

	if (fd >= 0) {
		offset = look_at_blocks(follower, fd, offset, status.st_size, user);
		close(fd);
	}
	g_hash_table_insert(follower->offsets, g_strdup(path), GSIZE_TO_POINTER(offset));
}

// NOLINTNEXTLINE(misc-no-recursion): a user's folder has none within it
static void look_at_folder(struct pp_follower *follower, const char *path, uint32_t user)
{
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);

	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		g_autofree char *item = g_build_filename(path, name, NULL);

		if (g_str_has_suffix(name, PP_STREAM_SUFFIX))
			look_at_file(follower, item, user);
		else if (!user && pp_user_folder_parse_name(name))
			look_at_folder(follower, item, pp_user_folder_parse_name(name));
	}
}

static GHashTable *new_table(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

/* What cannot be kept now is tried again, and reported, at the end of the run. */
static void look(struct pp_follower *follower)
{
	g_autoptr(GHashTable) earlier = follower->offsets;
	time_t now = time(NULL);

	follower->earlier_offsets = earlier;
	follower->offsets = new_table();
	look_at_folder(follower, follower->run, 0);
	follower->looked_time = now;
	if (follower->keeping)
		pp_keeping_finish(g_steal_pointer(&follower->keeping), NULL);
}

static int64_t own_cpu_us(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * G_USEC_PER_SEC + time.tv_nsec / 1000;
}

static void *follow(void *pointer)
{
	struct pp_follower *follower = pointer;
	int64_t rest_us = LEAST_REST_US;

	while (!g_async_queue_timeout_pop(follower->stop, rest_us)) {
		int64_t before_us = own_cpu_us();
		size_t seen = g_hash_table_size(follower->seen);

		look(follower);
		/* The time that a copy takes says nothing of what the next look will. */
		if (seen == g_hash_table_size(follower->seen))
			rest_us = MAX(REST_FACTOR * (own_cpu_us() - before_us), LEAST_REST_US);
	}
	return NULL;
}

struct pp_follower *pp_follower_start(const char *run)
{
	struct pp_follower *follower = g_new0(struct pp_follower, 1);

	follower->run = g_strdup(run);
	follower->stop = g_async_queue_new();
	follower->offsets = new_table();
	follower->seen = new_table();
	follower->thread = g_thread_try_new("keep", follow, follower, NULL);
	return follower;
}

void pp_follower_stop(struct pp_follower *follower)
{
	if (!follower)
		return;
	g_async_queue_push(follower->stop, follower);
	if (follower->thread)
		g_thread_join(follower->thread);
	g_async_queue_unref(follower->stop);
	g_hash_table_unref(follower->offsets);
	g_hash_table_unref(follower->seen);
	g_free(follower->run);
	g_free(follower);
}
