#include "analyze/input/run_window.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyze/input/recent_records.h"
#include "format/files/run_names.h"
#include "format/readers/stream_read.h"

/* A sample is read some time after it was taken, so a little more than the window is kept. */
enum { MARGIN_NS = 500000000 };

struct followed_file {
	char *path;
	FILE *in; /* NULL once there is no more to read */
	struct pp_stream_follower *follower;
	struct pp_recent_records *recent;
	uint64_t now_ns, freed_bytes;
	char *problem; /* words that follow its path, or NULL */
};

struct pp_run_window {
	char *run;
	GHashTable *files; /* struct followed_file, by its path */
	uint64_t from_ns;
	int open_error, free_error; /* errno; the first is of the latest advance */
};

static void stop_reading(struct followed_file *file)
{
	g_clear_pointer(&file->follower, pp_stream_follower_destroy);
	g_clear_pointer(&file->in, fclose);
}

static void file_destroy(void *data)
{
	struct followed_file *file = data;

	stop_reading(file);
	pp_recent_records_destroy(file->recent);
	g_free(file->problem);
	g_free(file->path);
	g_free(file);
}

struct pp_run_window *pp_run_window_create(const char *run)
{
	struct pp_run_window window = {
		.run = g_strdup(run),
		.files = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, file_destroy),
	};

	return g_memdup2(&window, sizeof(window));
}

void pp_run_window_destroy(struct pp_run_window *window)
{
	g_hash_table_unref(window->files);
	g_free(window->run);
	g_free(window);
}

static bool add_record(void *context, const struct pp_record *record)
{
	struct followed_file *file = context;

	pp_recent_records_add(file->recent, record, file->now_ns);
	return true;
}

static bool add_sample(void *context, const struct pp_stream_sample *sample, uint32_t shared)
{
	struct followed_file *file = context;

	pp_recent_records_add_sample(file->recent, sample, shared, file->now_ns);
	return true;
}

/* Holes will be punched in it, so it must be no other file under a second name. */
static void open_file(struct pp_run_window *window, const char *path)
{
	int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat status;

	if (fd < 0) {
		window->open_error = errno;
		return;
	}
	if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_nlink != 1) {
		close(fd);
		return;
	}
	struct followed_file *file = g_new0(struct followed_file, 1);

	file->path = g_strdup(path);
	file->in = fdopen(fd, "rb");
	file->recent = pp_recent_records_create();
	file->follower = pp_stream_follower_create(
		file->in, &(struct pp_stream_visitor){ add_record, add_sample, file });
	g_hash_table_insert(window->files, file->path, file);
}

enum folder_level { OUTPUT_FOLDER, RUN_FOLDER, USERS_FOLDER };

// NOLINTNEXTLINE(misc-no-recursion): a user's folder has none within it
static void find_files(struct pp_run_window *window, const char *path, enum folder_level level)
{
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);

	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		g_autofree char *item = g_build_filename(path, name, NULL);

		if (level == OUTPUT_FOLDER && pp_is_run_name(name))
			find_files(window, item, RUN_FOLDER);
		else if (level != USERS_FOLDER && pp_user_folder_parse_name(name))
			find_files(window, item, USERS_FOLDER);
		else if (g_str_has_suffix(name, PP_STREAM_SUFFIX) &&
			 !g_hash_table_contains(window->files, item))
			open_file(window, item);
	}
}

/* The file keeps its size and its header, so its writer does not notice. */
static void free_space(struct pp_run_window *window, struct followed_file *file,
		       uint64_t read_bytes)
{
	enum { STEP_BYTES = 64 << 10 };
	uint64_t start = MAX(file->freed_bytes, STEP_BYTES),
		 end = read_bytes / STEP_BYTES * STEP_BYTES;

	if (end <= start)
		return;
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fileno(file->in));
	int fd = open(path, O_WRONLY | O_CLOEXEC);

	if (fd < 0 || fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)start,
				(off_t)(end - start)) != 0)
		window->free_error = errno;
	if (fd >= 0)
		close(fd);
	file->freed_bytes = end;
}

static void read_news(struct pp_run_window *window, struct followed_file *file, uint64_t now_ns)
{
	file->now_ns = now_ns;

	struct pp_stream_result result = pp_stream_follow(file->follower);

	free_space(window, file, result.good_bytes);
	if (result.write_errno)
		file->problem =
			g_strdup_printf("could not be written: %s", g_strerror(result.write_errno));
	else if (result.status != PP_STREAM_OK)
		file->problem = g_strdup("cannot be read any further");
	if (file->problem || pp_recent_records_have_ended(file->recent))
		stop_reading(file);
}

/*
 * A file that a kill or an exec has cut off has no END. The kernel grants a read lease only on a
 * file that nobody has open for writing. Where it grants none, the process's id must tell.
 */
static bool has_writer(const struct followed_file *file)
{
	int fd = fileno(file->in);

	// Whoever opens it meanwhile causes a signal, which must be one that is ignored.
	fcntl(fd, F_SETSIG, SIGURG);
	if (fcntl(fd, F_SETLEASE, F_RDLCK) == 0) {
		fcntl(fd, F_SETLEASE, F_UNLCK);
		return false;
	}
	return errno == EAGAIN || kill((pid_t)pp_recent_records_pid(file->recent), 0) == 0 ||
	       errno != ESRCH;
}

void pp_run_window_advance(struct pp_run_window *window, uint64_t from_ns, uint64_t now_ns)
{
	GHashTableIter files;
	void *value;

	window->from_ns = from_ns;
	window->open_error = 0;
	find_files(window, window->run, OUTPUT_FOLDER);
	g_hash_table_iter_init(&files, window->files);
	while (g_hash_table_iter_next(&files, NULL, &value)) {
		struct followed_file *file = value;

		if (file->in)
			read_news(window, file, now_ns);
		if (pp_recent_records_expire(file->recent, from_ns - MIN(from_ns, MARGIN_NS)) ||
		    file->problem || (file->in && has_writer(file)))
			continue;
		unlink(file->path);
		g_hash_table_iter_remove(&files);
	}
}

static void clip_image(struct pp_image *image, uint64_t from_ns)
{
	size_t count = 0;

	for (size_t i = 0; i < image->samples->len; i++) {
		struct pp_sample sample = g_array_index(image->samples, struct pp_sample, i);

		if (sample.time_ns <= from_ns)
			continue;
		sample.weight = MIN(sample.weight, sample.time_ns - from_ns);
		g_array_index(image->samples, struct pp_sample, count++) = sample;
	}
	g_array_set_size(image->samples, count);
	image->first_ns = CLAMP(from_ns, image->first_ns, image->last_ns);
}

static int compare_paths(const void *one, const void *other)
{
	return strcmp(((const struct followed_file *)one)->path,
		      ((const struct followed_file *)other)->path);
}

static void warn_of_errors(const struct pp_run_window *window, struct pp_recording *recording)
{
	if (window->open_error)
		pp_recording_warn(recording,
				  "some processes are missing: cannot open their files: %s",
				  g_strerror(window->open_error));
	if (window->free_error)
		pp_recording_warn(recording, "%s grows, since its space cannot be given back: %s",
				  window->run, g_strerror(window->free_error));
}

struct pp_recording *pp_run_window_recording(struct pp_run_window *window)
{
	struct pp_recording *recording = pp_recording_create();
	g_autoptr(GList) files = g_list_sort(g_hash_table_get_values(window->files), compare_paths);
	g_autoptr(GHashTable) starts = g_hash_table_new(NULL, NULL); /* by image */

	for (const GList *link = files; link; link = link->next) {
		const struct followed_file *file = link->data;
		uint64_t from_ns = window->from_ns;
		struct pp_image *image =
			pp_recent_records_replay(file->recent, recording, file->path, &from_ns);

		g_ptr_array_add(recording->files, g_strdup(file->path));
		g_hash_table_insert(starts, image, GSIZE_TO_POINTER(from_ns));
		if (file->problem)
			pp_recording_warn(recording, "%s %s", file->path, file->problem);
		recording->is_damaged |= file->problem != NULL;
	}
	warn_of_errors(window, recording);
	pp_recording_finish(recording);
	for (size_t i = 0; i < recording->images->len; i++)
		clip_image(
			recording->images->pdata[i],
			GPOINTER_TO_SIZE(g_hash_table_lookup(starts, recording->images->pdata[i])));
	return recording;
}
