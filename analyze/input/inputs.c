#include "analyze/input/inputs.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "analyze/base/units.h"
#include "analyze/input/stream_input.h"
#include "format/files/run_names.h"

static int compare_names(const void *one, const void *other)
{
	return strverscmp(*(char *const *)one, *(char *const *)other);
}

/* In a user's folder, that user could have put a link to any file. */
static bool is_recording_file(const char *path)
{
	return g_str_has_suffix(path, PP_STREAM_SUFFIX) &&
	       g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
	       !(pp_user_folder_of(path) && g_file_test(path, G_FILE_TEST_IS_SYMLINK));
}

static bool is_user_folder(const char *path)
{
	g_autofree char *name = g_path_get_basename(path);

	return pp_user_folder_parse_name(name) != 0 && g_file_test(path, G_FILE_TEST_IS_DIR);
}

/*
 * Add the paths of the recording's files in `path`, and of its subfolders, each in order. The files
 * in a run's folders for users are the run's.
 */
// NOLINTNEXTLINE(misc-no-recursion): a user's folder has none within it
static bool list_folder(const char *path, GPtrArray *files, GPtrArray *folders, GError **error)
{
	g_autoptr(GDir) folder = g_dir_open(path, 0, error);
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

	if (!folder)
		return false;
	for (const char *name; (name = g_dir_read_name(folder));)
		if (name[0] != '.')
			g_ptr_array_add(names, g_build_filename(path, name, NULL));
	g_ptr_array_sort(names, compare_names);
	for (size_t i = 0; i < names->len; i++) {
		const char *entry = names->pdata[i];

		if (is_recording_file(entry))
			g_ptr_array_add(files, g_strdup(entry));
		else if (is_user_folder(entry) && !is_user_folder(path))
			list_folder(entry, files, NULL, NULL);
		else if (folders && g_file_test(entry, G_FILE_TEST_IS_DIR))
			g_ptr_array_add(folders, g_strdup(entry));
	}
	return true;
}

/*
 * When a run began. Its folder's name is not enough: that has whole seconds and a process id, which
 * wraps. A run with no readable file gets the time of its first file, so that it can still be the
 * newest, and the user sees why it fails.
 */
static uint64_t run_time_ns(const GPtrArray *files)
{
	uint64_t earliest = PP_FOREVER;

	/* Its first process has the lowest id, or if ids wrapped, any process is near enough. */
	for (size_t i = 0; i < files->len && earliest == PP_FOREVER; i++)
		earliest = pp_stream_file_start(files->pdata[i]);
	struct stat status;

	if (earliest == PP_FOREVER && stat(files->pdata[0], &status) == 0)
		earliest = status.st_mtim.tv_sec * UINT64_C(1000000000) + status.st_mtim.tv_nsec;
	return earliest;
}

static bool is_named_as_run(const char *path)
{
	return g_regex_match_simple("/\\d{8}-\\d{6}-\\d+[^/]*$", path, G_REGEX_RAW, 0);
}

static bool list_runs(const char *input, const GPtrArray *folders, bool all_runs, GPtrArray *files,
		      struct pp_recording *recording, GError **error)
{
	g_autoptr(GError) failure = NULL;
	const char *newest = NULL, *empty = NULL;
	uint64_t newest_ns = 0;
	size_t runs = 0;

	for (size_t i = 0; i < folders->len; i++) {
		g_autoptr(GPtrArray) own = g_ptr_array_new_with_free_func(g_free);
		g_autoptr(GError) refusal = NULL;

		if (!list_folder(folders->pdata[i], own, NULL, &refusal)) {
			pp_recording_warn(recording, "%s", refusal->message);
			if (!failure)
				failure = g_steal_pointer(&refusal);
		}
		if (own->len == 0) {
			if (is_named_as_run(folders->pdata[i]) && !failure)
				empty = folders->pdata[i];
			continue;
		}
		empty = NULL;
		runs++;
		if (all_runs) {
			g_ptr_array_extend_and_steal(files, g_steal_pointer(&own));
			continue;
		}
		uint64_t time_ns = run_time_ns(own);

		if (time_ns >= newest_ns) {
			newest = folders->pdata[i];
			newest_ns = time_ns;
		}
	}
	if (runs > 0 && empty)
		pp_recording_warn(recording,
				  "the last run, %s, wrote nothing (is the disk full?); this is an "
				  "earlier one",
				  empty);
	if (runs == 0 && failure)
		g_propagate_error(error, g_steal_pointer(&failure));
	else if (runs == 0)
		g_set_error(error, PP_READ_ERROR, 0,
			    "%s holds no recording: it has no runs and no *" PP_STREAM_SUFFIX
			    " files",
			    input);
	else if (runs > 1 && !all_runs)
		pp_recording_warn(recording, "reading %s, the newest of %s; --all-runs merges them",
				  newest, pp_plural(runs, "run", "runs").text);
	return runs > 0 && (all_runs || list_folder(newest, files, NULL, error));
}

bool pp_input_list(const char *input, bool all_runs, GPtrArray *files,
		   struct pp_recording *recording, GError **error)
{
	struct stat status;

	if (stat(input, &status) != 0) {
		bool is_default = errno == ENOENT && g_str_equal(input, PP_DEFAULT_INPUT);

		g_set_error(
			error, PP_READ_ERROR, 0, "cannot open %s: %s%s", input, g_strerror(errno),
			is_default ? "; name a recording, or make one with `preprof record`" : "");
		return false;
	}
	if (!S_ISDIR(status.st_mode)) {
		g_ptr_array_add(files, g_strdup(input));
		recording->has_loose_files = true;
		return true;
	}
	g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
	size_t count_before = files->len;

	if (!list_folder(input, files, folders, error))
		return false;
	if (files->len == count_before)
		return list_runs(input, folders, all_runs, files, recording, error);

	/* A capture may have been saved beside the runs of an output folder. */
	g_autoptr(GPtrArray) others = g_ptr_array_new_with_free_func(g_free);

	for (size_t i = 0; i < folders->len; i++)
		list_folder(folders->pdata[i], all_runs ? files : others, NULL, NULL);
	if (others->len > 0)
		pp_recording_warn(recording,
				  "reading the files in %s but not the runs in its subfolders; "
				  "--all-runs merges them",
				  input);
	return true;
}

static int compare_times(const void *one, const void *other, void *times)
{
	return PP_COMPARE(GPOINTER_TO_SIZE(g_hash_table_lookup(times, *(void *const *)one)),
			  GPOINTER_TO_SIZE(g_hash_table_lookup(times, *(void *const *)other)));
}

GPtrArray *pp_input_runs(const char *input)
{
	g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) times = g_hash_table_new(NULL, NULL);
	GPtrArray *runs = g_ptr_array_new_with_free_func(g_free);

	list_folder(input, files, folders, NULL);
	for (size_t i = 0; i < folders->len; i++) {
		g_ptr_array_set_size(files, 0);
		// One that cannot be listed stays in, so that reading it says why.
		if (list_folder(folders->pdata[i], files, NULL, NULL) && files->len == 0)
			continue;
		char *run = g_strdup(folders->pdata[i]);

		g_ptr_array_add(runs, run);
		g_hash_table_insert(times, run,
				    GSIZE_TO_POINTER(files->len ? run_time_ns(files) : 0));
	}
	g_ptr_array_sort_with_data(runs, compare_times, times);
	return runs;
}
