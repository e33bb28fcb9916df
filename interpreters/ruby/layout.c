#include "interpreters/ruby/layout.h"

const struct pp_ruby_layout pp_ruby_layouts[] = {
	{ 31, 40, 64, 120, 1 << 12, 0, 0 },	{ 32, 48, 64, 112, 1 << 12, 0, 0 },
	{ 33, 48, 56, 112, 1 << 12, 152, 128 }, { 34, 48, 56, 112, 1 << 13, 152, 128 },
	{ 40, 48, 56, 112, 1 << 13, 152, 136 },
};

enum pp_identity pp_ruby_identify(const struct pp_elf *elf, struct pp_interpreter *interpreter)
{
	enum { MAX_DATA_BYTES = 64 << 10 };
	struct pp_ruby *ruby = pp_ruby_of(interpreter);
	uint64_t api = pp_word_at(elf->memory, pp_elf_export(elf, "ruby_api_version"));
	uint32_t major = api, minor = api >> 32;
	int32_t patchlevel = pp_word_at(elf->memory, pp_elf_export(elf, "ruby_patchlevel"));

	pp_copy_version(elf, pp_elf_export(elf, "ruby_version"), interpreter);
	ruby->data = pp_elf_data(elf, MAX_DATA_BYTES);
	ruby->vm_avma = pp_elf_export(elf, "ruby_current_vm_ptr");
	/* Previews and development builds have a patch level of -1. */
	for (size_t i = 0; i < PP_RUBY_LAYOUTS && patchlevel >= 0; i++) {
		ruby->layout = pp_ruby_layouts[i];
		if (major == ruby->layout.version / 10U && minor == ruby->layout.version % 10U)
			return PP_IS_READABLE;
	}
	return PP_IS_UNKNOWN_VERSION;
}
