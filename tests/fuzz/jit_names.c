/* The input is taken as a name in each runtime's spelling, and as a table of inlined methods. */
#include "analyze/passes/identity.h"
#include "analyze/runtimes/generated_names.h"
#include "analyze/runtimes/jit_frames.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *spelling = g_strndup(size ? (const char *)data : "", size);
	g_autoptr(pp_profile) profile = pp_profile_create(pp_recording_create());
	g_autoptr(GArray) frames = g_array_new(false, false, sizeof(uint32_t));

	for (int runtime = PP_RUNTIME_OTHER; runtime <= PP_RUNTIME_LAST; runtime++) {
		g_autoptr(pp_jit_namer) namer = pp_jit_namer_create(profile, true);
		struct pp_code code = { .name = spelling,
					.inlines = { data, size },
					.runtime = runtime };

		pp_jit_namer_name(namer, &code, runtime, frames);
	}
	uint32_t ordinal;

	pp_identify_functions(profile);
	g_free(pp_name_stem(spelling, &ordinal));
	return 0;
}
