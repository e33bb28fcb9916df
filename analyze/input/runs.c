#include "analyze/input/runs.h"

#include <inttypes.h>

#include "analyze/input/archive.h"
#include "analyze/input/stream_input.h"
#include "format/files/run_names.h"
#include "format/readers/stream_read.h"

/* A file that begins this long after its image did is a capture, or a later piece. */
#define LATE_NS UINT64_C(1000000000)

/* What a file says of its place among processes. Times are times of day. */
struct file_kinship {
	const char *path;
	uint64_t first_ns, last_ns;
	char *folder; /* of its run, if that is known. The rest is read only if not */
	char *host_name, *command;
	uint64_t pid, parent_pid, image_start_ns, clock_offset_ns;
	bool is_late, is_later_piece;
	GArray *started; /* uint64_t: the pids that it forked, spawned or saw exec, its own too */
};

struct file_run {
	GPtrArray *paths;
	const struct file_kinship *first;
	uint64_t last_ns;
};

static void kinship_clear(void *entry)
{
	struct file_kinship *file = entry;

	g_free(file->folder);
	g_free(file->host_name);
	g_free(file->command);
	g_clear_pointer(&file->started, g_array_unref);
}

static bool note_record(void *context, const struct pp_record *record)
{
	struct file_kinship *file = context;
	const struct pp_process_record *process = &record->process;

	if (record->type == PP_RECORD_PROCESS && !file->host_name) {
		file->host_name = g_strndup(process->host_name.data ?: "", process->host_name.size);
		file->command = g_base64_encode(process->arguments.data, process->arguments.size);
		file->pid = process->pid;
		file->parent_pid = process->parent_pid;
		file->image_start_ns = process->start_ns;
		file->clock_offset_ns = process->realtime_ns - record->time_ns;
		file->is_late = record->time_ns > process->start_ns + LATE_NS;
		file->is_later_piece = process->piece > 0;
	} else if (record->type == PP_RECORD_CHILD || record->type == PP_RECORD_EXEC) {
		g_array_append_val(file->started, record->child.pid);
	}
	file->last_ns = MAX(file->last_ns, record->time_ns + file->clock_offset_ns);
	return true;
}

static bool pass_sample(G_GNUC_UNUSED void *context,
			G_GNUC_UNUSED const struct pp_stream_sample *sample,
			G_GNUC_UNUSED uint32_t shared)
{
	return true;
}

/* The folder of the run that a file is in; NULL if that folder may hold several. */
static char *run_folder_of(const char *path)
{
	g_autofree char *own = g_path_get_dirname(path);
	g_autofree char *folder = pp_user_folder_of(path) ? g_path_get_dirname(own) : g_strdup(own);

	return g_regex_match_simple(PP_ARCHIVE_RECORDINGS "\\d+$", folder, G_REGEX_RAW, 0)
		       ? NULL
		       : g_steal_pointer(&folder);
}

static struct file_kinship examine(const char *path, bool is_loose)
{
	struct file_kinship file = { .path = path,
				     .first_ns = pp_stream_file_start(path),
				     .folder = is_loose ? NULL : run_folder_of(path) };
	FILE *in = file.folder || file.first_ns == PP_FOREVER ? NULL : fopen(path, "rbe");

	if (in) {
		file.started = g_array_new(false, false, sizeof(uint64_t));
		pp_stream_read(in, &(struct pp_stream_visitor){ note_record, pass_sample, &file });
		fclose(in);
	}
	return file;
}

static int compare_starts(const void *one, const void *other)
{
	return PP_COMPARE(((const struct file_kinship *)one)->first_ns,
			  ((const struct file_kinship *)other)->first_ns);
}

/* The ways in which a file can belong to the run of an earlier one. */
enum kin_link { LINK_PIECE, LINK_STARTED, LINK_PARENT };

static char *link_key(enum kin_link link, const struct file_kinship *file, uint64_t pid)
{
	return g_strdup_printf("%d %" PRIu64 " %" PRIu64 " %s", link, pid,
			       link == LINK_PIECE ? file->image_start_ns : 0, file->host_name);
}

/* The run of a file that has no folder to go by, or NULL if it begins one. */
static struct file_run *find_kin(GHashTable *links, const struct file_kinship *file,
				 struct file_run *latest)
{
	g_autofree char *piece = link_key(LINK_PIECE, file, file->pid);
	g_autofree char *started = link_key(LINK_STARTED, file, file->pid);
	g_autofree char *parent = link_key(LINK_PARENT, file, file->parent_pid);
	struct file_run *run = file->is_later_piece ? g_hash_table_lookup(links, piece) : NULL;

	if (!run && !file->is_late)
		run = g_hash_table_lookup(links, started) ?: g_hash_table_lookup(links, parent);
	g_hash_table_remove(links, started);
	if (run || !latest || !latest->first->host_name || file->first_ns >= latest->last_ns)
		return run;
	// The processes between may not have been recorded. But the same command is another run.
	return file->is_late || !g_str_equal(file->command, latest->first->command) ? latest : NULL;
}

static void note_links(GHashTable *links, const struct file_kinship *file, struct file_run *run)
{
	g_hash_table_insert(links, link_key(LINK_PIECE, file, file->pid), run);
	g_hash_table_insert(links, link_key(LINK_PARENT, file, file->pid), run);
	for (size_t i = 0; i < file->started->len; i++) {
		uint64_t pid = g_array_index(file->started, uint64_t, i);

		g_hash_table_insert(links, link_key(LINK_STARTED, file, pid), run);
		g_hash_table_insert(links, link_key(LINK_PARENT, file, pid), run);
	}
	run->last_ns = MAX(run->last_ns, file->last_ns);
}

GPtrArray *pp_group_by_run(const GPtrArray *paths, bool are_loose)
{
	g_autoptr(GArray) files = g_array_new(false, false, sizeof(struct file_kinship));
	g_autoptr(GHashTable) links = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) folders = g_hash_table_new(g_str_hash, g_str_equal);
	g_autofree struct file_run *runs = g_new0(struct file_run, paths->len);
	GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);

	g_array_set_clear_func(files, kinship_clear);
	for (size_t i = 0; i < paths->len; i++) {
		struct file_kinship file = examine(paths->pdata[i], are_loose);

		g_array_append_val(files, file);
	}
	g_array_sort(files, compare_starts);
	for (size_t i = 0; i < files->len; i++) {
		const struct file_kinship *file = &g_array_index(files, struct file_kinship, i);
		struct file_run *run = NULL, *latest = groups->len ? &runs[groups->len - 1] : NULL;

		if (file->folder)
			run = g_hash_table_lookup(folders, file->folder);
		else if (file->host_name)
			run = find_kin(links, file, latest);
		else if (g_str_has_suffix(file->path, PP_STREAM_SUFFIX))
			run = latest; // it cannot be read, and reading that run will say so
		if (!run) {
			run = &runs[groups->len];
			*run = (struct file_run){ .paths = g_ptr_array_new(), .first = file };
			g_ptr_array_add(groups, run->paths);
		}
		g_ptr_array_add(run->paths, (void *)file->path);
		if (file->folder)
			g_hash_table_insert(folders, file->folder, run);
		else if (file->host_name)
			note_links(links, file, run);
	}
	return groups;
}
