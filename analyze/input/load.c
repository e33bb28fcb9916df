#include "analyze/input/load.h"

#include "analyze/input/archive.h"
#include "analyze/input/inputs.h"
#include "analyze/input/nettrace_input.h"
#include "analyze/input/stream_input.h"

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

		if (pp_is_archive_file(input)
			    ? !pp_archive_unpack(recording, input, files, options->progress, error)
			    : !pp_input_list(input, options->all_runs, files, recording, error))
			return NULL;
	}
	for (size_t i = 0; i < files->len; i++) {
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
