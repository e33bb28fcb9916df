#include "format/files/program.h"

#include <elf.h>
#include <string.h>

/* The bytes from `offset` on. The cursor has failed if there are fewer. */
static struct pp_cursor bytes_from(struct pp_bytes file, uint64_t offset)
{
	struct pp_cursor cursor = pp_cursor_over(file.data, file.size);

	pp_cursor_take(&cursor, offset);
	return cursor;
}

static uint64_t number_at(struct pp_bytes file, uint64_t offset, size_t size)
{
	struct pp_cursor cursor = bytes_from(file, offset);

	return pp_cursor_uint(&cursor, size);
}

/* Whether the last name in the path starts with `prefix`. */
static bool is_named(struct pp_bytes path, const char *prefix)
{
	const char *text = path.data;
	size_t start = path.size, length = strlen(prefix);

	while (start > 0 && text[start - 1] != '/')
		start--;
	return path.size - start >= length && memcmp(text + start, prefix, length) == 0;
}

/* A dynamically linked ELF file names its loader in a PT_INTERP segment. */
enum pp_obstacle pp_program_linking_obstacle(struct pp_bytes start, const char *path)
{
	if (start.size < sizeof(Elf64_Ehdr) || memcmp(start.data, ELFMAG, SELFMAG) != 0)
		return PP_OBSTACLE_NONE;
	if (number_at(start, EI_CLASS, 1) == ELFCLASS32)
		return PP_OBSTACLE_32_BIT;
	uint64_t segment = number_at(start, offsetof(Elf64_Ehdr, e_phoff), sizeof(Elf64_Off));
	uint64_t count = number_at(start, offsetof(Elf64_Ehdr, e_phnum), sizeof(Elf64_Half));

	if (bytes_from(start, segment).left < count * sizeof(Elf64_Phdr))
		return PP_OBSTACLE_NONE;
	for (; count > 0; count--, segment += sizeof(Elf64_Phdr)) {
		if (number_at(start, segment + offsetof(Elf64_Phdr, p_type), sizeof(Elf64_Word)) !=
		    PT_INTERP)
			continue;
		uint64_t offset = number_at(start, segment + offsetof(Elf64_Phdr, p_offset),
					    sizeof(Elf64_Off));
		struct pp_cursor loader = bytes_from(start, offset);

		return is_named(pp_cursor_string(&loader), "ld-musl-") ? PP_OBSTACLE_MUSL
								       : PP_OBSTACLE_NONE;
	}
	/* glibc's loader has no loader of its own, but does preload when it is run as a program. */
	return is_named(pp_text_bytes(path), "ld-linux") || is_named(pp_text_bytes(path), "ld.so")
		       ? PP_OBSTACLE_NONE
		       : PP_OBSTACLE_STATIC;
}

enum pp_obstacle pp_program_mode_obstacle(const struct stat *status, uint32_t uid, uint32_t gid)
{
	if (status->st_mode & S_ISUID && status->st_uid != uid)
		return PP_OBSTACLE_SETUID;
	if (status->st_mode & S_ISGID && status->st_mode & S_IXGRP && status->st_gid != gid)
		return PP_OBSTACLE_SETGID;
	return PP_OBSTACLE_NONE;
}
