#include "analyze/input/load.h"

#include <sys/stat.h>

#include "analyze/input/archive.h"
#include "analyze/input/inputs.h"
#include "analyze/input/nettrace_input.h"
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

struct pp_recording *pp_recording_load(const char *const *inputs,
				       const struct pp_load_options *options, GError **error)
{
	static const char *const default_inputs[] = { PP_DEFAULT_INPUT, NULL };
	g_autoptr(pp_recording) recording = pp_recording_create();
	g_autoptr(GPtrArray) streams = g_ptr_array_new();
	GPtrArray *files = recording->files;

	pp_kind_selector_init(&recording->kinds, options->kind);
	for (inputs = inputs && *inputs ? inputs : default_inputs; *inputs; inputs++) {
		const char *input = g_str_equal(*inputs, "-") ? "/dev/stdin" : *inputs;
		bool is_archive = pp_is_archive_file(input);

		if (is_archive)
			note_owner(recording, input, true);
		if (is_archive
			    ? !pp_archive_unpack(recording, input, files, options->progress, error)
			    : !pp_input_list(input, options->all_runs, files, recording, error))
			return NULL;
	}
	for (size_t i = 0; i < files->len; i++) {
		note_owner(recording, files->pdata[i], false);
		if (!pp_is_nettrace_file(files->pdata[i]))
			g_ptr_array_add(streams, files->pdata[i]);
		else if (!pp_recording_read_nettrace(recording, files->pdata[i], error))
			return NULL;
	}
	if (!pp_stream_input_read_files(recording, streams, options->progress, error))
		return NULL;
	pp_recording_finish(recording);
	return g_steal_pointer(&recording);
}
