/* An open ELF file, and what is needed to tell whether it is the right one. */
#ifndef PP_SYMBOLIZE_ELF_FILE_H
#define PP_SYMBOLIZE_ELF_FILE_H

#include <gelf.h>
#include <glib.h>
#include <sys/stat.h>

#include "format/cursor.h"
#include "symbolize/ranges.h"

struct pp_elf_file {
	Elf *elf;
	char *path;	       /* NULL for an image in memory */
	char *build_id;	       /* in hex; empty if it has none */
	struct pp_ranges code; /* executable sections, or segments if it has no sections */
	struct pp_ranges fdes; /* of an .eh_frame with no index, once it has been scanned */
	bool has_scanned_fdes;
	bool has_sections;
	bool has_code; /* false for a separate debug file */
	bool has_symtab;
	bool has_dwarf;
	void *image;	    /* the bytes that pp_elf_adopt was given, or NULL */
	struct stat status; /* when it was opened; of an image, only the size */
	int fd;		    /* -1 unless it is from pp_elf_file_peek */
	bool is_copy;	    /* it was found by its key */
	bool is_partial;    /* such a copy, of only the tables that a process had in memory */
};

/*
 * A descriptor for reading `path`, or -1 and errno. Never blocks, and never opens a FIFO or a
 * device: a recording may name any path. What is not a regular file gives ENOEXEC.
 */
int pp_open_regular_file(const char *path);

/* NULL and errno on failure; ENOEXEC if it is not a 64-bit ELF file. No descriptor stays open. */
struct pp_elf_file *pp_elf_file_open(const char *path);
/* Likewise, but nothing is mapped, so no fault follows if the file shrinks. `fd` stays open. */
struct pp_elf_file *pp_elf_file_peek(const char *path);
/* Likewise from memory. Takes ownership of `image`, which is from g_malloc, even on failure. */
struct pp_elf_file *pp_elf_adopt(void *image, size_t size);
void pp_elf_file_close(struct pp_elf_file *file);

/* The section's name, or "". */
const char *pp_elf_section_name(const struct pp_elf_file *file, const GElf_Shdr *header);

/* The contents of the first section with that name, as libelf holds them; or NULL, or empty. */
Elf_Data *pp_elf_section_data(Elf *elf, const char *name);
struct pp_bytes pp_elf_section_bytes(Elf *elf, const char *name);

/* The string table that a section links to. Empty if there is none. */
struct pp_bytes pp_elf_linked_strings(const struct pp_elf_file *file, const GElf_Shdr *header);

/* The string at `offset` in a string table. NULL if it is outside, or the table ends in no NUL. */
const char *pp_elf_string(struct pp_bytes table, uint64_t offset);

/* The file's bytes from `svma` to the end of its PT_LOAD segment. Empty if there are none. */
struct pp_cursor pp_elf_at(const struct pp_elf_file *file, uint64_t svma);

/* The whole file. */
struct pp_bytes pp_elf_bytes(const struct pp_elf_file *file);

/* A build id in hex. Release it with g_free. */
char *pp_build_id_text(struct pp_bytes build_id);

#endif
