#include "cli/launch/preloadable.h"

#include <elf.h>
#include <fcntl.h>
#include <glib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "format/cursor.h"

/* The kernel's limits on a "#!" line, and on scripts that are run by scripts. */
enum { HEAD_SIZE = 256, MAX_SCRIPTS = 5 };

/* -1 unless it is a regular file. Opening a FIFO without O_NONBLOCK would wait for a writer. */
static int open_program(const char *path)
{
	return g_file_test(path, G_FILE_TEST_IS_REGULAR)
		       ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
		       : -1;
}

/* The file's first bytes, followed by zeros. */
static void read_head(const char *path, char head[HEAD_SIZE + 1])
{
	int file = open_program(path);

	memset(head, 0, HEAD_SIZE + 1);
	if (file < 0)
		return;
	if (read(file, head, HEAD_SIZE) < 0)
		head[0] = '\0';
	close(file);
}

static char *interpreter_of(const char *head)
{
	g_autofree char *line = g_strndup(head + 2, strcspn(head + 2, "\n"));
	char *rest, *word = strtok_r(line, " \t", &rest);

	if (!word || !g_str_has_suffix(word, "/env"))
		return g_strdup(word);
	do
		word = strtok_r(NULL, " \t", &rest);
	while (word && (word[0] == '-' || strchr(word, '=')));
	return word ? g_find_program_in_path(word) : NULL;
}

/* If exec raises the process's privileges (AT_SECURE), the loader ignores paths in LD_PRELOAD. */
static enum pp_loading check_rights(const char *path)
{
	struct statvfs mount;
	struct stat status;

	if (stat(path, &status) != 0 || statvfs(path, &mount) != 0 || mount.f_flag & ST_NOSUID ||
	    prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1)
		return PP_LOADING_PRELOADS;
	if (status.st_mode & S_ISUID && status.st_uid != getuid())
		return PP_LOADING_SETUID;
	if (status.st_mode & S_ISGID && status.st_mode & S_IXGRP && status.st_gid != getgid())
		return PP_LOADING_SETGID;
	if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
		return PP_LOADING_CAPABILITIES;
	return PP_LOADING_PRELOADS;
}

/* glibc's loader has no loader of its own, but does preload when it is run as a program. */
static bool is_loader(const char *path)
{
	g_autofree char *name = g_path_get_basename(path);

	return g_str_has_prefix(name, "ld-linux") || strcmp(name, "ld.so") == 0;
}

/* The bytes from `offset` on. The cursor has failed if the file is shorter. */
static struct pp_cursor file_from(GMappedFile *file, uint64_t offset)
{
	struct pp_cursor cursor =
		pp_cursor_over(g_mapped_file_get_contents(file), g_mapped_file_get_length(file));

	pp_cursor_take(&cursor, offset);
	return cursor;
}

static uint64_t number_at(GMappedFile *file, uint64_t offset, size_t size)
{
	struct pp_cursor cursor = file_from(file, offset);

	return pp_cursor_uint(&cursor, size);
}

/* A dynamically linked 64-bit ELF file names its loader in a PT_INTERP segment. */
static enum pp_loading check_linking(GMappedFile *file, const char *path)
{
	uint64_t segment = number_at(file, offsetof(Elf64_Ehdr, e_phoff), sizeof(Elf64_Off));
	uint64_t count = number_at(file, offsetof(Elf64_Ehdr, e_phnum), sizeof(Elf64_Half));

	if (file_from(file, sizeof(Elf64_Ehdr)).failed ||
	    file_from(file, segment + count * sizeof(Elf64_Phdr)).failed)
		return PP_LOADING_PRELOADS;
	for (; count > 0; count--, segment += sizeof(Elf64_Phdr)) {
		if (number_at(file, segment + offsetof(Elf64_Phdr, p_type), sizeof(Elf64_Word)) !=
		    PT_INTERP)
			continue;
		uint64_t offset = number_at(file, segment + offsetof(Elf64_Phdr, p_offset),
					    sizeof(Elf64_Off));
		struct pp_cursor at = file_from(file, offset);
		struct pp_bytes loader = pp_cursor_string(&at);

		return loader.size && strstr(loader.data, "ld-musl-") ? PP_LOADING_MUSL
								      : PP_LOADING_PRELOADS;
	}
	return is_loader(path) ? PP_LOADING_PRELOADS : PP_LOADING_STATIC;
}

static enum pp_loading check_file(const char *path, const char *head)
{
	bool is_elf = memcmp(head, ELFMAG, SELFMAG) == 0;

	if (is_elf && head[EI_CLASS] == ELFCLASS32)
		return PP_LOADING_32_BIT;
	g_autoptr(GMappedFile) file = is_elf ? g_mapped_file_new(path, false, NULL) : NULL;
	enum pp_loading loading = file ? check_linking(file, path) : PP_LOADING_PRELOADS;

	return loading != PP_LOADING_PRELOADS ? loading : check_rights(path);
}

enum pp_loading pp_loading_of(const char *program, char **interpreter_ret)
{
	g_autofree char *path = g_find_program_in_path(program);
	char head[HEAD_SIZE + 1];

	*interpreter_ret = NULL;
	for (int scripts = 0; path && scripts <= MAX_SCRIPTS; scripts++) {
		read_head(path, head);
		if (!g_str_has_prefix(head, "#!")) {
			*interpreter_ret = scripts ? g_strdup(path) : NULL;
			return check_file(path, head);
		}
		g_free(path);
		path = interpreter_of(head);
	}
	return PP_LOADING_PRELOADS;
}
