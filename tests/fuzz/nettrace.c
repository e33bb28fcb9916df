/* The input is a .nettrace file, taken as far as the statistics. Seed it with short traces. */
#include "analyze/input/nettrace_input.h"
#include "analyze/passes/pipeline.h"
#include "output/views/gc_view.h"
#include "output/views/jit_view.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(pp_recording) recording = pp_recording_create();

	if (!pp_recording_add_nettrace(recording, "input", (struct pp_bytes){ data, size }, NULL))
		return 0;
	pp_recording_finish(recording);
	g_autoptr(pp_profile) profile =
		pp_profile_build(g_steal_pointer(&recording), &(struct pp_load_options){ 0 }, NULL);

	if (!profile)
		return 0;
	g_autoptr(pp_gc_stats) gc = pp_gc_stats_create(profile);
	g_autoptr(pp_jit_stats) jit = pp_jit_stats_create(profile, NULL, NULL);

	json_decref(pp_gc_json(profile, gc));
	json_decref(pp_jit_json(profile, jit));
	return 0;
}
