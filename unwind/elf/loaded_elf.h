/*
 * Reading a 64-bit ELF object as the loader has mapped it: program headers, notes and dynamic
 * symbols. Section headers are not loaded, and so are not used.
 *
 * Context: async-signal-safe, with a few hundred bytes of stack; every loop has a fixed bound.
 * Input:   the bytes may be garbage. All are read through a struct pp_memory and its cached view,
 *          so headers and notes in an object's first page cost one callback together.
 */
#ifndef PP_UNWIND_ELF_LOADED_ELF_H
#define PP_UNWIND_ELF_LOADED_ELF_H

#include "unwind/memory/target.h"

/* Addresses in the target. A size of 0 means that there are none. */
struct pp_extent {
	uint64_t avma, size;
};

/* Borrows `memory`. There is nothing to release. */
struct pp_elf {
	struct pp_memory *memory;
	uint64_t bias; /* what the loader added to the addresses in the file */
	uint64_t headers_avma;
	unsigned header_count;
	/* These two come from the ELF header, so pp_elf_from_headers leaves them 0. */
	uint64_t entry_avma; /* 0 if the object has no entry point */
	uint64_t file_size;  /* up to the end of the section headers: all of the vDSO's image */
};

/* False if there is no ELF header at `start_avma`, or its first PT_LOAD does not map it. */
bool pp_elf_open(struct pp_memory *memory, uint64_t start_avma, struct pp_elf *ret);

/* From dl_iterate_phdr's dlpi_addr, dlpi_phdr and dlpi_phnum. Reads nothing. */
struct pp_elf pp_elf_from_headers(struct pp_memory *memory, uint64_t bias, uint64_t headers_avma,
				  unsigned count);

/* From the first PT_LOAD's address to the last one's end in memory, not rounded to pages. */
struct pp_extent pp_elf_extent(const struct pp_elf *elf);

/* The part from the file of the PT_LOAD that holds `avma` and has all of the PF_ `flags`. */
struct pp_extent pp_elf_segment(const struct pp_elf *elf, uint64_t avma, uint32_t flags);

/* The end of the initialized, writable data, where .data is: at most `max_size` bytes of words. */
struct pp_extent pp_elf_data(const struct pp_elf *elf, uint64_t max_size);

/*
 * The body (descriptor) of the first note with that owner and type. It has at most
 * PP_LEAST_PAGE_BYTES, and its first and last bytes were readable. Larger notes are passed over.
 */
struct pp_extent pp_elf_note(const struct pp_elf *elf, const char *owner, uint32_t type);

/*
 * The address of a dynamic symbol that the object defines, or 0. Of several versions it is the
 * default, as with dlsym. An STT_GNU_IFUNC gives its resolver, and a thread-local symbol gives 0.
 */
uint64_t pp_elf_export(const struct pp_elf *elf, const char *name);

/* The same symbol, with its size. */
struct pp_extent pp_elf_export_extent(const struct pp_elf *elf, const char *name);

/* The address of its Elf64_Sym, or 0. */
uint64_t pp_elf_export_entry(const struct pp_elf *elf, const char *name);

/*
 * The index of the first of these names that the object exports, or `count`. This is much cheaper
 * than a call for each name.
 */
size_t pp_elf_first_export(const struct pp_elf *elf, const char *const *names, size_t count);

/* In a DT_VERSYM entry: the symbol is an old version, name@VERSION rather than name@@VERSION. */
enum { PP_VERSYM_HIDDEN = 0x8000 };

/* For many lookups: where the tables of the dynamic section are; 0 for one that is missing. */
struct pp_elf_symbols {
	struct pp_elf elf;
	uint64_t symbols_avma, names_avma, gnu_hash_avma, sysv_hash_avma;
	uint64_t versions_avma, definitions_avma; /* DT_VERSYM and DT_VERDEF */
};

struct pp_elf_symbols pp_elf_symbols(const struct pp_elf *elf);

/* From a link_map's l_addr and l_ld. Its `elf` has no headers. */
struct pp_elf_symbols pp_elf_symbols_at(struct pp_memory *memory, uint64_t bias,
					uint64_t dynamic_avma);

/* The index of a version that the object defines, or 0. */
uint16_t pp_elf_symbols_version(const struct pp_elf_symbols *tables, const char *version);

/* As pp_elf_export_entry, but the definition at `version`, which may be NULL, comes first. */
uint64_t pp_elf_symbol_entry(const struct pp_elf_symbols *tables, const char *name,
			     const char *version);

#endif
