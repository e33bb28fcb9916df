#include "cli/launch/preloadable.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "symbolize/elf_file.h"

/* The kernel's limits on a "#!" line, and on scripts that are run by scripts. */
enum { HEAD_SIZE = 256, MAX_SCRIPTS = 5 };

/* The file's first bytes, followed by zeros. */
static void read_head(const char *path, char head[HEAD_SIZE + 1])
{
	int file = pp_open_regular_file(path);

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

/* The loader is secure, and ignores preloads, if exec gives the process rights that it lacked. */
static enum pp_loading judge_rights(const char *path)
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

static enum pp_loading judge_linking(const struct pp_elf *file)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type != PT_INTERP)
			continue;
		struct pp_cursor at = pp_elf_at(file, segment.p_vaddr);
		struct pp_bytes loader = pp_cursor_string(&at);

		return loader.size && strstr(loader.data, "ld-musl-") ? PP_LOADING_MUSL
								      : PP_LOADING_PRELOADS;
	}
	return is_loader(file->path) ? PP_LOADING_PRELOADS : PP_LOADING_STATIC;
}

static enum pp_loading judge_file(const char *path, const char *head)
{
	if (memcmp(head, ELFMAG, SELFMAG) == 0 && head[EI_CLASS] == ELFCLASS32)
		return PP_LOADING_32_BIT;

	struct pp_elf *file = pp_elf_open(path);
	enum pp_loading loading = file ? judge_linking(file) : PP_LOADING_PRELOADS;

	if (file)
		pp_elf_close(file);
	return loading != PP_LOADING_PRELOADS ? loading : judge_rights(path);
}

enum pp_loading pp_loading_judge(const char *program, char **interpreter_ret)
{
	g_autofree char *path = g_find_program_in_path(program);
	char head[HEAD_SIZE + 1];

	*interpreter_ret = NULL;
	for (int scripts = 0; path && scripts <= MAX_SCRIPTS; scripts++) {
		read_head(path, head);
		if (!g_str_has_prefix(head, "#!")) {
			*interpreter_ret = scripts ? g_strdup(path) : NULL;
			return judge_file(path, head);
		}
		g_free(path);
		path = interpreter_of(head);
	}
	return PP_LOADING_PRELOADS;
}
