/* The input is taken as machine code of each CPU, and as the name of a function. */
#include <elf.h>

#include "analyze/code/disassembly.h"
#include "analyze/stats/function_search.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint16_t machines[] = { EM_X86_64, EM_AARCH64 };
	g_autoptr(GStringChunk) texts = g_string_chunk_new(256);
	g_autoptr(GArray) sampled = g_array_new(false, false, sizeof(uint64_t));
	g_autoptr(pp_profile) profile = pp_profile_create(pp_recording_create());
	g_autofree char *name = g_strndup(size ? (const char *)data : "", size);

	g_array_append_vals(sampled, &(uint64_t){ size / 2 }, 1);
	for (size_t i = 0; i < G_N_ELEMENTS(machines); i++)
		g_array_unref(
			pp_disassemble(&(struct pp_machine_code){ machines[i], 0, { data, size } },
				       sampled, texts));
	g_free(pp_functions_named(profile, name, NULL));
	g_free(pp_function_last_name(name));
	return 0;
}
