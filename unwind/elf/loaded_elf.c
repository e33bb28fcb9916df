#include "unwind/elf/loaded_elf.h"

#include <elf.h>

/* Far more than any linker writes. They bound the time that garbage can take. */
enum { MAX_HEADERS = 256, MAX_NOTES = 256, MAX_DYNAMIC_ENTRIES = 256, MAX_CHAIN_LENGTH = 256 };
enum { MAX_VERSIONS = 256 };

static bool read_bytes(const struct pp_elf *elf, uint64_t avma, void *bytes_ret, size_t size)
{
	return pp_memory_copy(elf->memory, avma, bytes_ret, size) == size;
}

/* Read element `index` of the array at `array_avma`, whose elements have `size` bytes. */
static bool read_element(const struct pp_elf *elf, uint64_t array_avma, uint64_t index,
			 void *element_ret, size_t size)
{
	return read_bytes(elf, array_avma + index * size, element_ret, size);
}

/* Is `text` at `avma`, with its NUL? */
/* Program headers */

/* The first header of that type from index `*next` on. `*next` is left after it. */
static bool next_header(const struct pp_elf *elf, uint32_t type, unsigned *next,
			Elf64_Phdr *header_ret)
{
	while (*next < elf->header_count &&
	       read_element(elf, elf->headers_avma, (*next)++, header_ret, sizeof(*header_ret))) {
		if (header_ret->p_type == type)
			return true;
	}
	return false;
}

struct pp_elf pp_elf_from_headers(struct pp_memory *memory, uint64_t bias, uint64_t headers_avma,
				  unsigned count)
{
	return (struct pp_elf){ .memory = memory,
				.bias = bias,
				.headers_avma = headers_avma,
				.header_count = count < MAX_HEADERS ? count : MAX_HEADERS };
}

bool pp_elf_open(struct pp_memory *memory, uint64_t start_avma, struct pp_elf *ret)
{
	Elf64_Ehdr header;
	Elf64_Phdr first;
	unsigned next = 0;

	if (pp_memory_copy(memory, start_avma, &header, sizeof(header)) != sizeof(header) ||
	    __builtin_memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
	    header.e_ident[EI_CLASS] != ELFCLASS64)
		return false;
	*ret = pp_elf_from_headers(memory, 0, start_avma + header.e_phoff, header.e_phnum);
	if (!next_header(ret, PT_LOAD, &next, &first) || first.p_offset >= PP_LEAST_PAGE_BYTES)
		return false;
	/* The file's first byte is at `start_avma`, and was linked for p_vaddr - p_offset. */
	ret->bias = start_avma - (first.p_vaddr - first.p_offset);
	ret->entry_avma = header.e_entry ? ret->bias + header.e_entry : 0;
	ret->file_size = header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr);
	return true;
}

struct pp_extent pp_elf_extent(const struct pp_elf *elf)
{
	Elf64_Phdr load;
	unsigned next = 0;

	/* The ELF specification has PT_LOAD headers in ascending order. */
	if (!next_header(elf, PT_LOAD, &next, &load))
		return (struct pp_extent){ 0 };
	uint64_t start_avma = elf->bias + load.p_vaddr, end_avma;

	do
		end_avma = elf->bias + load.p_vaddr + load.p_memsz;
	while (next_header(elf, PT_LOAD, &next, &load));
	return (struct pp_extent){ start_avma, end_avma > start_avma ? end_avma - start_avma : 0 };
}

struct pp_extent pp_elf_segment(const struct pp_elf *elf, uint64_t avma, uint32_t flags)
{
	Elf64_Phdr load;

	for (unsigned next = 0; next_header(elf, PT_LOAD, &next, &load);) {
		uint64_t start_avma = elf->bias + load.p_vaddr;

		if ((load.p_flags & flags) == flags && avma - start_avma < load.p_filesz)
			return (struct pp_extent){ start_avma, load.p_filesz };
	}
	return (struct pp_extent){ 0 };
}

struct pp_extent pp_elf_data(const struct pp_elf *elf, uint64_t max_size)
{
	const uint64_t word_mask = ~(uint64_t)(sizeof(uint64_t) - 1);
	struct pp_extent data = { 0 };
	Elf64_Phdr load;

	for (unsigned next = 0; next_header(elf, PT_LOAD, &next, &load);) {
		uint64_t end_avma = (elf->bias + load.p_vaddr + load.p_filesz) & word_mask;
		uint64_t size = (load.p_filesz < max_size ? load.p_filesz : max_size) & word_mask;

		/* Of several it is the last with a .bss, which those of patchelf lack. */
		if ((load.p_flags & PF_W) && (data.size == 0 || load.p_memsz > load.p_filesz))
			data = (struct pp_extent){ end_avma - size, size };
	}
	return data;
}

/* Notes */

static bool is_small_and_readable(const struct pp_elf *elf, struct pp_extent body)
{
	char byte;

	return body.size <= PP_LEAST_PAGE_BYTES && read_bytes(elf, body.avma, &byte, 1) &&
	       read_bytes(elf, body.avma + body.size - 1, &byte, 1);
}

/*
 * A PT_NOTE segment is a series of: an Elf64_Nhdr, the owner's name, padding, the body, padding.
 * The padding is to 4 bytes, or to 8 if the segment is so aligned, as .note.gnu.property is.
 */
struct pp_extent pp_elf_note(const struct pp_elf *elf, const char *owner, uint32_t type)
{
	unsigned budget = MAX_NOTES;
	Elf64_Phdr notes;

	for (unsigned next = 0; next_header(elf, PT_NOTE, &next, &notes);) {
		uint64_t avma = elf->bias + notes.p_vaddr, pad = notes.p_align == 8 ? 7 : 3;
		Elf64_Nhdr note;

		for (uint64_t offset = 0; budget > 0 && offset + sizeof(note) <= notes.p_filesz &&
					  read_bytes(elf, avma + offset, &note, sizeof(note));
		     budget--) {
			uint64_t name_offset = offset + sizeof(note);
			uint64_t body_offset = (name_offset + note.n_namesz + pad) & ~pad;
			struct pp_extent body = { avma + body_offset, note.n_descsz };

			if (body_offset + body.size > notes.p_filesz)
				break;
			/* Go counts its padding in n_namesz, so that may exceed the name. */
			if (note.n_type == type && note.n_namesz > pp_text_bytes(owner).size &&
			    pp_memory_has_text(elf->memory, avma + name_offset, owner) &&
			    is_small_and_readable(elf, body))
				return body;
			offset = (body_offset + body.size + pad) & ~pad;
		}
	}
	return (struct pp_extent){ 0 };
}

/* Dynamic symbols */

/* A value in `relocated` has the bias already. */
static struct pp_elf_symbols read_dynamic(const struct pp_elf *elf, struct pp_extent dynamic,
					  struct pp_extent relocated)
{
	struct pp_elf_symbols tables = { .elf = *elf };
	Elf64_Dyn entry;

	for (unsigned i = 0; i < MAX_DYNAMIC_ENTRIES && i < dynamic.size / sizeof(entry); i++) {
		if (!read_element(elf, dynamic.avma, i, &entry, sizeof(entry)) ||
		    entry.d_tag == DT_NULL)
			break;
		/* glibc adds the bias in place if the section is writable. The vDSO's is not. */
		bool is_relocated = entry.d_un.d_ptr - relocated.avma < relocated.size;
		uint64_t avma = entry.d_un.d_ptr + (is_relocated ? 0 : elf->bias);

		if (entry.d_tag == DT_SYMTAB)
			tables.symbols_avma = avma;
		else if (entry.d_tag == DT_STRTAB)
			tables.names_avma = avma;
		else if (entry.d_tag == DT_VERSYM)
			tables.versions_avma = avma;
		else if (entry.d_tag == DT_VERDEF) /* to this one it never does */
			tables.definitions_avma = entry.d_un.d_ptr + elf->bias;
		else if (entry.d_tag == DT_GNU_HASH)
			tables.gnu_hash_avma = avma;
		else if (entry.d_tag == DT_HASH)
			tables.sysv_hash_avma = avma;
	}
	return tables;
}

struct pp_elf_symbols pp_elf_symbols(const struct pp_elf *elf)
{
	Elf64_Phdr dynamic;

	if (!next_header(elf, PT_DYNAMIC, &(unsigned){ 0 }, &dynamic))
		return (struct pp_elf_symbols){ .elf = *elf };
	return read_dynamic(elf, (struct pp_extent){ elf->bias + dynamic.p_vaddr, dynamic.p_memsz },
			    pp_elf_extent(elf));
}

/* The bias of a prelinked object may be negative. */
struct pp_elf_symbols pp_elf_symbols_at(struct pp_memory *memory, uint64_t bias,
					uint64_t dynamic_avma)
{
	const struct pp_elf elf = pp_elf_from_headers(memory, bias, 0, 0);
	uint64_t least_avma = (int64_t)bias > 0 ? bias : 0;

	return read_dynamic(&elf, (struct pp_extent){ dynamic_avma, UINT64_MAX },
			    (struct pp_extent){ least_avma, INT64_MAX - least_avma });
}

uint16_t pp_elf_symbols_version(const struct pp_elf_symbols *tables, const char *version)
{
	uint64_t avma = tables->definitions_avma;
	Elf64_Verdef definition;
	Elf64_Verdaux name;

	for (unsigned i = 0; avma && i < MAX_VERSIONS; i++) {
		if (!read_bytes(&tables->elf, avma, &definition, sizeof(definition)) ||
		    !read_bytes(&tables->elf, avma + definition.vd_aux, &name, sizeof(name)))
			break;
		if (pp_memory_has_text(tables->elf.memory, tables->names_avma + name.vda_name,
				       version))
			return definition.vd_ndx;
		avma = definition.vd_next ? avma + definition.vd_next : 0;
	}
	return 0;
}

/* A name, at the version with this index; with 0, at the default one. */
struct wanted_symbol {
	const char *name;
	uint16_t version;
};

/* Where symbol `index` lies in its table, if it is the wanted definition; otherwise 0. */
static uint64_t symbol_at(const struct pp_elf_symbols *tables, uint32_t index,
			  struct wanted_symbol wanted)
{
	const struct pp_elf *elf = &tables->elf;
	Elf64_Versym version = 0;
	Elf64_Sym symbol;

	if (!read_element(elf, tables->symbols_avma, index, &symbol, sizeof(symbol)) ||
	    symbol.st_shndx == SHN_UNDEF || symbol.st_value == 0 ||
	    ELF64_ST_TYPE(symbol.st_info) == STT_TLS ||
	    !pp_memory_has_text(elf->memory, tables->names_avma + symbol.st_name, wanted.name))
		return 0;
	if (tables->versions_avma)
		read_element(elf, tables->versions_avma, index, &version, sizeof(version));
	if (wanted.version ? (version & ~PP_VERSYM_HIDDEN) != wanted.version
			   : version & PP_VERSYM_HIDDEN)
		return 0;
	return tables->symbols_avma + index * sizeof(symbol);
}

/* A bucket or a link of a chain. 0, which is no symbol's index, if it cannot be read. */
static uint32_t hash_word(const struct pp_elf *elf, uint64_t array_avma, uint64_t index)
{
	uint32_t word;

	return read_element(elf, array_avma, index, &word, sizeof(word)) ? word : 0;
}

/*
 * DT_GNU_HASH has a header, a Bloom filter, the buckets, and a word for each symbol from
 * `first_symbol` on. A bucket holds the first of a run of symbols. A symbol's word is its hash,
 * but for the lowest bit, which ends the run.
 */
static uint64_t find_by_gnu_hash(const struct pp_elf_symbols *tables, struct wanted_symbol wanted)
{
	const struct pp_elf *elf = &tables->elf;
	struct {
		uint32_t buckets, first_symbol, filter_words, filter_shift;
	} header;
	uint32_t hash = 5381; /* Bernstein's hash */

	for (const char *at = wanted.name; *at; at++)
		hash = hash * 33 + (uint8_t)*at;
	if (!read_bytes(elf, tables->gnu_hash_avma, &header, sizeof(header)) || header.buckets == 0)
		return 0;
	uint64_t buckets_avma =
		tables->gnu_hash_avma + sizeof(header) + header.filter_words * sizeof(uint64_t);
	uint64_t hashes_avma = buckets_avma + header.buckets * sizeof(uint32_t);
	uint32_t index = hash_word(elf, buckets_avma, hash % header.buckets);

	for (unsigned i = 0; i < MAX_CHAIN_LENGTH && index != 0; i++, index++) {
		uint32_t word = hash_word(elf, hashes_avma, index - header.first_symbol);
		uint64_t symbol = (word ^ hash) <= 1 ? symbol_at(tables, index, wanted) : 0;

		if (symbol || (word & 1))
			return symbol;
	}
	return 0;
}

/* DT_HASH has two counts, the buckets, and for each symbol the index of the next in its bucket. */
static uint64_t find_by_sysv_hash(const struct pp_elf_symbols *tables, struct wanted_symbol wanted)
{
	const struct pp_elf *elf = &tables->elf;
	uint32_t buckets = hash_word(elf, tables->sysv_hash_avma, 0), hash = 0;
	uint64_t buckets_avma = tables->sysv_hash_avma + 2 * sizeof(uint32_t);
	uint64_t symbol = 0;

	if (buckets == 0)
		return 0;
	/* The System V ABI's hash has 28 bits. Those that leave at the top come back at bit 4. */
	for (const char *at = wanted.name; *at; at++) {
		hash = hash * 16 + (uint8_t)*at;
		hash = (hash ^ (hash >> 28) * 16) % (1u << 28);
	}
	uint32_t index = hash_word(elf, buckets_avma, hash % buckets);

	for (unsigned i = 0; i < MAX_CHAIN_LENGTH && index != 0 && !symbol; i++) {
		symbol = symbol_at(tables, index, wanted);
		index = hash_word(elf, buckets_avma, (uint64_t)buckets + index);
	}
	return symbol;
}

static uint64_t find_export(const struct pp_elf_symbols *tables, struct wanted_symbol wanted)
{
	if (!tables->symbols_avma || !tables->names_avma)
		return 0;
	if (tables->gnu_hash_avma)
		return find_by_gnu_hash(tables, wanted);
	return tables->sysv_hash_avma ? find_by_sysv_hash(tables, wanted) : 0;
}

uint64_t pp_elf_symbol_entry(const struct pp_elf_symbols *tables, const char *name,
			     const char *version)
{
	uint16_t index = version ? pp_elf_symbols_version(tables, version) : 0;
	uint64_t entry_avma =
		index ? find_export(tables, (struct wanted_symbol){ name, index }) : 0;

	return entry_avma ?: find_export(tables, (struct wanted_symbol){ name, 0 });
}

uint64_t pp_elf_export_entry(const struct pp_elf *elf, const char *name)
{
	const struct pp_elf_symbols tables = pp_elf_symbols(elf);

	return pp_elf_symbol_entry(&tables, name, NULL);
}

struct pp_extent pp_elf_export_extent(const struct pp_elf *elf, const char *name)
{
	uint64_t entry_avma = pp_elf_export_entry(elf, name);
	Elf64_Sym symbol;

	return entry_avma && read_bytes(elf, entry_avma, &symbol, sizeof(symbol))
		       ? (struct pp_extent){ elf->bias + symbol.st_value, symbol.st_size }
		       : (struct pp_extent){ 0 };
}

size_t pp_elf_first_export(const struct pp_elf *elf, const char *const *names, size_t count)
{
	const struct pp_elf_symbols tables = pp_elf_symbols(elf);
	size_t index = 0;

	while (index < count && !pp_elf_symbol_entry(&tables, names[index], NULL))
		index++;
	return index;
}

uint64_t pp_elf_export(const struct pp_elf *elf, const char *name)
{
	return pp_elf_export_extent(elf, name).avma;
}
