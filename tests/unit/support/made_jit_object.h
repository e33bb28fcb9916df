/* ELF objects such as a JIT gives to gdb, made by hand. For unit tests and test programs alike. */
#ifndef PP_TESTS_MADE_JIT_OBJECT_H
#define PP_TESTS_MADE_JIT_OBJECT_H

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { PP_MADE_JIT_FUNCTIONS = 8, PP_MADE_JIT_NAME_SIZE = 16 };

struct pp_made_jit_function {
	char name[PP_MADE_JIT_NAME_SIZE];
	uint32_t offset, size;
	uint8_t cfa_offset; /* from sp, throughout; under 128. With 0 it has no FDE */
};

struct pp_made_jit_object {
	Elf64_Ehdr header;
	struct {
		uint8_t cie[24];
		struct {
			uint32_t length, cie_distance;
			int64_t start; /* from its own address */
			uint64_t size;
			uint8_t program[8];
		} fdes[PP_MADE_JIT_FUNCTIONS];
	} frames;
	Elf64_Rela relocations[PP_MADE_JIT_FUNCTIONS];
	Elf64_Sym symbols[2 + PP_MADE_JIT_FUNCTIONS];
	char names[1 + PP_MADE_JIT_FUNCTIONS][PP_MADE_JIT_NAME_SIZE];
	Elf64_Shdr sections[6];
};

#define PP_MADE_SECTION(type, field)                                                               \
	.sh_type = (type), .sh_offset = offsetof(struct pp_made_jit_object, field),                \
	.sh_size = sizeof(object->field)

/* Unless it is linked, it is as LLVM's are: its FDEs find their code through relocations. */
static inline void pp_made_jit_object(struct pp_made_jit_object *object, uint64_t text_avma,
				      const struct pp_made_jit_function *functions, unsigned count,
				      bool is_linked)
{
	enum { TEXT = 1, FRAMES, RELOCATIONS, SYMBOLS, NAMES, FRAMES_AVMA = 0x5000 };
	unsigned fdes = 0;

	*object = (struct pp_made_jit_object){
		.header = { .e_ident = { 0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
			    .e_type = is_linked ? ET_DYN : ET_REL,
			    .e_shoff = offsetof(struct pp_made_jit_object, sections),
			    .e_shentsize = sizeof(Elf64_Shdr),
			    .e_shnum = NAMES + 1,
			    .e_shstrndx = NAMES },
		// "zR", with 8-byte relative addresses. CFA = sp + 8, and the return address is under it.
		.frames.cie = { 20, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1c, 0xc, 7, 8, 0x90, 1 },
		.symbols[1] = { .st_info = STT_SECTION, .st_shndx = TEXT },
		.names[0] = "\0.eh_frame",
		.sections = {
			[TEXT] = { .sh_type = SHT_NOBITS, .sh_addr = text_avma },
			[FRAMES] = { PP_MADE_SECTION(SHT_PROGBITS, frames), .sh_name = 1, .sh_addr = FRAMES_AVMA },
			[RELOCATIONS] = { PP_MADE_SECTION(is_linked ? SHT_NULL : SHT_RELA, relocations), .sh_info = FRAMES },
			[SYMBOLS] = { PP_MADE_SECTION(SHT_SYMTAB, symbols), .sh_link = NAMES },
			[NAMES] = { PP_MADE_SECTION(SHT_STRTAB, names) },
		},
	};
	for (unsigned i = 0; i < count; i++) {
		const struct pp_made_jit_function *function = &functions[i];
		uint32_t at = sizeof(object->frames.cie) + fdes * sizeof(*object->frames.fdes);

		memcpy(object->names[1 + i], function->name, sizeof(function->name));
		object->symbols[2 + i] = (Elf64_Sym){
			.st_name = (1 + i) * PP_MADE_JIT_NAME_SIZE,
			.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
			.st_shndx = TEXT,
			.st_value = (is_linked ? text_avma : 0) + function->offset,
			.st_size = function->size,
		};
		if (function->cfa_offset == 0)
			continue;
		object->relocations[fdes] =
			(Elf64_Rela){ at + 8, ELF64_R_INFO(1, R_X86_64_PC64), function->offset };
		object->frames.fdes[fdes++] = (__typeof__(*object->frames.fdes)){
			.length = sizeof(*object->frames.fdes) - 4,
			.cie_distance = at + 4,
			.start = is_linked ? text_avma + function->offset - (FRAMES_AVMA + at + 8)
					   : 0,
			.size = function->size,
			.program = { 0, 0xe /* DW_CFA_def_cfa_offset */, function->cfa_offset },
		};
	}
}

#endif
