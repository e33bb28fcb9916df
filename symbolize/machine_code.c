#include "symbolize/machine_code.h"

const struct pp_code_decoder *pp_code_decoder_of(const struct pp_elf_file *file)
{
	GElf_Ehdr header;

	if (!file || !gelf_getehdr(file->elf, &header))
		return NULL;
	if (header.e_machine == EM_X86_64)
		return &pp_x86_64_code;
	return header.e_machine == EM_AARCH64 ? &pp_aarch64_code : NULL;
}
