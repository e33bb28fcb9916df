#include "analyze/input/load.h"

#include <sys/stat.h>

#include "analyze/input/archive.h"
#include "analyze/input/handover.h"
#include "analyze/input/inputs.h"
#include "analyze/input/nettrace_input.h"
#include "analyze/input/runs.h"
#include "analyze/input/stream_input.h"

/* What a user's folder holds is put down to that user alone, when it is read. */
static void note_owner(struct pp_recording *recording, const char *path, bool is_archive)
{
	GArray *owners = recording->owners;
	struct stat status;

	if (stat(path, &status) != 0 || S_ISDIR(status.st_mode) ||
	    (!is_archive && pp_user_folder_of(path) == status.st_uid))
		return;
	for (size_t i = 0; i < owners->len; i++)
		if (g_array_index(owners, uint32_t, i) == status.st_uid)
			return;
	g_array_append_val(owners, status.st_uid);
}

/* Add the files of one input to the recording's. */
static bool list_input(struct pp_recording *recording, const char *input,
		       const struct pp_load_options *options, GError **error)
{
	if (g_str_equal(input, "-"))
		input = "/dev/stdin";
	if (!pp_is_archive_file(input))
		return pp_input_list(input, options->all_runs, recording->files, recording, error);
	note_owner(recording, input, true);
	return pp_archive_unpack(recording, input, recording->files, options->progress, error);
}

bool pp_recording_read_files(struct pp_recording *recording, const struct pp_load_options *options,
			     GError **error)
{
	g_autoptr(GPtrArray) streams = g_ptr_array_new();
	const GPtrArray *files = recording->files;

	recording->skips_heap = !options->all_measures && !pp_options_weigh_heap(options);
	for (size_t i = 0; i < files->len; i++) {
		note_owner(recording, files->pdata[i], false);
		if (!pp_is_nettrace_file(files->pdata[i]))
			g_ptr_array_add(streams, files->pdata[i]);
		else if (!pp_recording_read_nettrace(recording, files->pdata[i], error))
			return false;
	}
	if (!pp_stream_input_read_files(recording, streams, options->progress, error))
		return false;
	pp_recording_finish(recording);
	pp_settle_handovers(recording);
	return true;
}

struct pp_recording *pp_recording_load(const char *const *inputs,
				       const struct pp_load_options *options, GError **error)
{
	static const char *const default_inputs[] = { PP_DEFAULT_INPUT, NULL };
	g_autoptr(pp_recording) recording = pp_recording_create();

	for (inputs = inputs && *inputs ? inputs : default_inputs; *inputs; inputs++)
		if (!list_input(recording, *inputs, options, error))
			return NULL;
	return pp_recording_read_files(recording, options, error) ? g_steal_pointer(&recording)
								  : NULL;
}

GPtrArray *pp_archive_list_runs(const char *path, const struct pp_load_options *options,
				GError **error)
{
	g_autoptr(pp_recording) whole = pp_recording_create();

	if (!list_input(whole, path, options, error))
		return NULL;
	g_autoptr(GPtrArray) groups = pp_group_by_run(whole->files, false);
	GPtrArray *runs = g_ptr_array_new();

	for (size_t i = 0; i < groups->len; i++)
		g_ptr_array_add(runs, pp_recording_create_part(whole, groups->pdata[i]));
	return runs;
}
