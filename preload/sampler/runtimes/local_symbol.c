#include "preload/sampler/runtimes/local_symbol.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>

#include "preload/blocking/sys.h"

static bool read_at(long fd, uint64_t offset, void *bytes_ret, size_t size)
{
	return pp_sys(pread64, fd, bytes_ret, size, offset) == (long)size;
}

static bool read_section(long fd, const Elf64_Ehdr *header, uint64_t index, Elf64_Shdr *section_ret)
{
	return index < header->e_shnum &&
	       read_at(fd, header->e_shoff + index * sizeof(*section_ret), section_ret,
		       sizeof(*section_ret));
}

/* Linkers put it near the end. */
static bool find_tables(long fd, Elf64_Shdr *symbols_ret, Elf64_Shdr *names_ret)
{
	Elf64_Ehdr header;

	if (!read_at(fd, 0, &header, sizeof(header)) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
		return false;
	for (uint64_t i = header.e_shnum; i-- > 0 && read_section(fd, &header, i, symbols_ret);) {
		if (symbols_ret->sh_type == SHT_SYMTAB)
			return read_section(fd, &header, symbols_ret->sh_link, names_ret);
	}
	return false;
}

static uint64_t search(long fd, const char *name, uint64_t size)
{
	static Elf64_Sym symbols[1024];
	Elf64_Shdr table, names;
	char found[64];
	size_t name_size = strlen(name) + 1;

	if (name_size > sizeof(found) || !find_tables(fd, &table, &names))
		return 0;
	for (uint64_t at = 0; at < table.sh_size; at += sizeof(symbols)) {
		size_t part = PP_MIN(table.sh_size - at, sizeof(symbols));

		if (!read_at(fd, table.sh_offset + at, symbols, part))
			break;
		for (const Elf64_Sym *each = symbols; each < symbols + part / sizeof(*each);
		     each++) {
			if (each->st_size == size && ELF64_ST_TYPE(each->st_info) == STT_OBJECT &&
			    each->st_shndx != SHN_UNDEF &&
			    read_at(fd, names.sh_offset + each->st_name, found, name_size) &&
			    memcmp(found, name, name_size) == 0)
				return each->st_value;
		}
	}
	return 0;
}

uint64_t pp_local_variable(const char *path, const char *name, uint64_t size)
{
	// In a jail the path may lead to something else, such as a pipe.
	long fd = pp_sys(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	if (fd < 0)
		return 0;
	uint64_t svma = search(fd, name, size);

	pp_sys(close, fd);
	return svma;
}
