/* The input is an ELF image, as a recording holds one for the vDSO. Seed it with small programs. */
#include "symbolize/symbolize.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(pp_symbolizer) symbolizer =
		pp_symbolizer_create(&(struct pp_symbolizer_options){ .lines = true });
	struct pp_module_record module = { .path = { "[image]", 7 }, .image = { data, size } };
	struct pp_binary *binary = pp_symbolizer_binary(symbolizer, &module, 0);
	const struct pp_source_frame *frames;

	for (uint64_t svma = 0; svma < 0x2000; svma += 13) {
		pp_binary_lookup(binary, svma, &frames);
		pp_binary_survey_source(binary, svma);
		pp_binary_code(binary, svma, &(struct pp_native_code){ 0 });
	}
	pp_binary_functions_of_size(binary, 1);
	for (uint64_t svma = 0; svma < 0x800; svma++) {
		struct pp_call_path path;

		pp_call_path_find((struct pp_code_place){ binary, svma },
				  (struct pp_code_place){ binary, svma - 32 }, &path);
	}
	pp_binary_status(binary);
	return 0;
}
