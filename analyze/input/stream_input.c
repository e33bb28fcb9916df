#include "analyze/input/stream_input.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "analyze/base/units.h"
#include "analyze/model/image_heap.h"
#include "format/files/run_names.h"
#include "format/readers/stream_read.h"

struct stream_import {
	struct pp_recording *recording;
	struct pp_image *image;
	const char *path;
	uint32_t folder_user; /* see pp_user_folder_of */
	FILE *in;
	pp_progress *progress;
	uint64_t bytes_before, bytes_in_all, samples;
};

static bool add_record(void *context, const struct pp_record *record)
{
	struct stream_import *input = context;

	if (record->type == PP_RECORD_PROCESS)
		input->image = pp_recording_begin_image(input->recording, input->path, record);
	else if (input->image &&
		 !pp_image_heap_add(input->image, record, !input->recording->skips_heap))
		pp_image_add_record(input->image, record);
	if (input->image && record->type == PP_RECORD_PROGRESS && !input->folder_user)
		pp_recording_note_user(input->recording, input->image, record->progress.new_uid);
	return input->image;
}

static bool add_sample(void *context, const struct pp_stream_sample *sample, uint32_t shared)
{
	struct stream_import *input = context;

	if (!input->image)
		return false;
	pp_image_add_sample(input->image, sample, shared);
	if (input->progress && ++input->samples % 4096 == 0)
		input->progress("reading", input->bytes_before + MAX(ftello(input->in), 0),
				input->bytes_in_all);
	return true;
}

/* What is wrong with a file, as words that follow its name; or NULL. */
static char *describe_problem(struct pp_stream_result result, bool has_image)
{
	if (result.status == PP_STREAM_OTHER_VERSION)
		return g_strdup_printf("is in version %u of the format, and this preprof reads "
				       "version %d; use a newer preprof",
				       result.version, PP_STREAM_VERSION);
	if (result.write_errno)
		return g_strdup_printf("ends early because writing it failed: %s",
				       g_strerror(result.write_errno));
	switch (result.status) {
	case PP_STREAM_CUT:
		return g_strdup_printf("is cut short after byte %" PRIu64
				       ", or still being written",
				       result.good_bytes);
	case PP_STREAM_DAMAGED:
		return g_strdup_printf("is damaged after byte %" PRIu64, result.good_bytes);
	case PP_STREAM_EMPTY:
		return g_strdup(
			"is empty: writing it failed (is the disk full?), or has not begun");
	case PP_STREAM_FOREIGN:
		return g_strdup("is not a preprof recording");
	case PP_STREAM_UNREADABLE:
		return g_strdup_printf("cannot be read: %s", g_strerror(result.read_errno));
	default:
		return has_image ? NULL : g_strdup("describes no process: it was cut at its start");
	}
}

/* Words to end the sentence that says that `in` is not a recording. */
static const char *advise_on_foreign(FILE *in)
{
	char start[8] = "";

	if (fseeko(in, 0, SEEK_SET) != 0)
		return "; an archive or a .nettrace must be a file, not a pipe";
	if (fread(start, 1, sizeof(start) - 1, in) == 0)
		return "";
	if (g_str_has_prefix(start, "\177ELF"))
		return ": it is a program, which `preprof record --` runs and profiles";
	if (g_str_has_prefix(start, "PERFILE"))
		return ": it is perf's, and `perf report` reads it";
	if (g_regex_match_simple("^(\\x1f\\x8b|\\x28\\xb5\\x2f\\xfd|\\xfd7zXZ|BZh|PK\\x03)", start,
				 G_REGEX_RAW, 0))
		return ": it is compressed, but not a whole archive from `preprof archive`; unpack "
		       "it first";
	return "";
}

/* What was wrong with a file, and cost nothing. */
static void warn_of_oddities(const struct stream_import *input, struct pp_stream_result result)
{
	if (result.restored_bytes > 0)
		pp_recording_warn(input->recording,
				  "%s has damaged blocks (%s) that were restored from its parity",
				  input->path, pp_format_size(result.restored_bytes).text);
	if (result.further_files > 0)
		pp_recording_warn(
			input->recording,
			"%s is %s joined together; all are read, and what repeats counts once",
			input->path, pp_plural(result.further_files + 1, "file", "files").text);
}

static bool read_input(struct stream_import *input, GError **error)
{
	struct pp_stream_visitor visitor = { add_record, add_sample, input };
	struct pp_stream_result result = pp_stream_read(input->in, &visitor);
	g_autofree char *problem = describe_problem(result, input->image);

	warn_of_oddities(input, result);
	if (!problem)
		return true;
	if (!input->image) {
		g_set_error(error, PP_READ_ERROR, result.status, "%s %s%s", input->path, problem,
			    result.status == PP_STREAM_FOREIGN ? advise_on_foreign(input->in) : "");
		return false;
	}
	input->image->undecoded_samples += result.lost_samples;
	if (result.has_resumed)
		pp_recording_warn(
			input->recording,
			"%s %s; %s and %s that depend on them are lost, and the rest is used",
			input->path, problem, pp_format_size(result.lost_bytes).text,
			pp_plural(result.lost_samples, "sample", "samples").text);
	else
		pp_recording_warn(input->recording, "%s %s; what precedes that is used",
				  input->path, problem);
	/* A last block that is half written is what a growing or killed process leaves. */
	if (result.status != PP_STREAM_CUT || result.write_errno ||
	    input->image->ending != PP_ENDING_NONE)
		input->recording->is_damaged = input->image->is_damaged = true;
	return true;
}

bool pp_stream_input_read(struct pp_recording *recording, FILE *in, const char *path,
			  GError **error)
{
	return read_input(&(struct stream_import){ .recording = recording, .path = path, .in = in },
			  error);
}

struct stream_file {
	const char *path;
	uint64_t size;
	uint32_t folder_user;
	uint64_t realtime_ns, time_ns, pid, piece; /* from its PROCESS record */
};

static bool note_process(void *context, const struct pp_record *record)
{
	struct stream_file *file = context;

	if (record->type == PP_RECORD_PROCESS) {
		file->realtime_ns = record->process.realtime_ns;
		file->time_ns = record->time_ns;
		file->pid = record->process.pid;
		file->piece = record->process.piece;
	}
	return false;
}

static bool stop_at_sample(G_GNUC_UNUSED void *context,
			   G_GNUC_UNUSED const struct pp_stream_sample *sample,
			   G_GNUC_UNUSED uint32_t shared)
{
	return false;
}

/* A pipe can be read only once, so it is left alone. */
static struct stream_file identify(const char *path)
{
	struct stream_file file = { .path = path,
				    .realtime_ns = PP_FOREVER,
				    .folder_user = pp_user_folder_of(path) };
	struct stat status;

	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return file;
	FILE *in = fopen(path, "rbe");

	file.size = status.st_size;
	if (in) {
		pp_stream_read(in,
			       &(struct pp_stream_visitor){ note_process, stop_at_sample, &file });
		fclose(in);
	}
	return file;
}

uint64_t pp_stream_file_start(const char *path)
{
	return identify(path).realtime_ns;
}

/* 0 for a file and its copy. */
static int compare_starts(const struct stream_file *one, const struct stream_file *other)
{
	int order = PP_COMPARE(one->time_ns, other->time_ns);

	order = order ?: PP_COMPARE(one->realtime_ns, other->realtime_ns);
	order = order ?: PP_COMPARE(one->folder_user, other->folder_user);
	order = order ?: PP_COMPARE(one->pid, other->pid);
	return order ?: PP_COMPARE(one->piece, other->piece);
}

static bool is_empty(const struct stream_file *file)
{
	return file->size == 0 && !file->pid && g_file_test(file->path, G_FILE_TEST_IS_REGULAR);
}

/* Of two copies of a growing file, the longer comes first. Empty files come last. */
static int compare_files(const void *one_entry, const void *other_entry)
{
	const struct stream_file *one = one_entry, *other = other_entry;

	return PP_COMPARE(is_empty(one), is_empty(other)) ?: compare_starts(one, other) ?: PP_COMPARE(other->size, one->size);
}

static bool read_file(struct stream_import *input, GError **error)
{
	input->image = NULL;
	input->folder_user = pp_user_folder_of(input->path);
	input->in = fopen(input->path, "rbe");
	if (!input->in) {
		g_set_error(error, PP_READ_ERROR, PP_STREAM_UNREADABLE, "cannot open %s: %s",
			    input->path, g_strerror(errno));
		return false;
	}
	bool is_used = read_input(input, error);

	fclose(input->in);
	return is_used;
}

static GHashTable *find_killed_children(const struct pp_recording *recording)
{
	GHashTable *pids = g_hash_table_new(NULL, NULL);
	struct pp_record record;

	for (size_t i = 0; i < recording->images->len; i++)
		for (size_t at = 0; pp_image_next_event(recording->images->pdata[i], &at, &record);)
			if (record.type == PP_RECORD_CHILD_EXIT && WIFSIGNALED(record.child.status))
				g_hash_table_add(pids, GUINT_TO_POINTER(record.child.pid));
	return pids;
}

/*
 * Whether the file is empty since a signal came between its making and its first write, which is no
 * damage. `*killed` is filled at the first need, when all other files have been read.
 */
static bool was_killed_at_once(const struct pp_recording *recording, const struct stream_file *file,
			       GHashTable **killed)
{
	g_autofree char *name = is_empty(file) ? g_path_get_basename(file->path) : NULL;
	struct pp_piece_id piece;

	if (!name || !pp_piece_parse_name(name, &piece) || piece.number > 0)
		return false;
	if (!*killed)
		*killed = find_killed_children(recording);
	return g_hash_table_contains(*killed, GUINT_TO_POINTER(piece.pid));
}

bool pp_stream_input_read_files(struct pp_recording *recording, const GPtrArray *paths,
				pp_progress *progress, GError **error)
{
	enum { MAX_WARNINGS = 5 };
	g_autoptr(GArray) files = g_array_new(false, false, sizeof(struct stream_file));
	g_autoptr(GError) first_failure = NULL;
	g_autoptr(GHashTable) killed = NULL;
	struct stream_import input = { .recording = recording, .progress = progress };
	size_t failures = 0, copies = 0;

	for (size_t i = 0; i < paths->len; i++) {
		struct stream_file file = identify(paths->pdata[i]);

		g_array_append_val(files, file);
		input.bytes_in_all += file.size;
	}
	g_array_sort(files, compare_files);
	for (size_t i = 0; i < files->len; i++) {
		const struct stream_file *file = &g_array_index(files, struct stream_file, i);
		bool is_copy = i > 0 && file->pid && compare_starts(file - 1, file) == 0;
		g_autoptr(GError) failure = NULL;

		input.path = file->path;
		copies += is_copy;
		if (!is_copy && !was_killed_at_once(recording, file, &killed) &&
		    !read_file(&input, &failure)) {
			/*
			 * A *.preprof file that is no recording is damage. Any other is the user's
			 * mistake.
			 */
			if (failure->code == PP_STREAM_FOREIGN &&
			    !g_str_has_suffix(file->path, PP_STREAM_SUFFIX)) {
				g_propagate_error(error, g_steal_pointer(&failure));
				return false;
			}
			recording->is_damaged = true;
			if (++failures <= MAX_WARNINGS)
				pp_recording_warn(recording, "%s", failure->message);
			if (!first_failure)
				first_failure = g_steal_pointer(&failure);
		}
		input.bytes_before += file->size;
	}
	if (copies > 0)
		pp_recording_warn(recording, "the input has %s twice; each counts once",
				  pp_plural(copies, "file", "files").text);
	if (failures > MAX_WARNINGS)
		pp_recording_warn(
			recording, "%s could not be read either",
			pp_plural(failures - MAX_WARNINGS, "more file", "more files").text);
	if (first_failure && recording->images->len == 0) {
		g_propagate_error(error, g_steal_pointer(&first_failure));
		return false;
	}
	return true;
}
