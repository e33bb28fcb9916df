#include "cli/launch/preloadable.h"

#include <fcntl.h>
#include <glib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "format/files/program.h"

/* -1 unless it is a regular file. Opening a FIFO without O_NONBLOCK would wait for a writer. */
static int open_program(const char *path)
{
	return g_file_test(path, G_FILE_TEST_IS_REGULAR)
		       ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
		       : -1;
}

/* The file's first bytes, followed by zeros. */
static void read_head(const char *path, char head[PP_SCRIPT_LINE_SIZE + 1])
{
	int file = open_program(path);

	memset(head, 0, PP_SCRIPT_LINE_SIZE + 1);
	if (file < 0)
		return;
	if (read(file, head, PP_SCRIPT_LINE_SIZE) < 0)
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
static enum pp_obstacle check_rights(const char *path)
{
	struct statvfs mount;
	struct stat status;

	if (stat(path, &status) != 0 || statvfs(path, &mount) != 0 || mount.f_flag & ST_NOSUID ||
	    prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1)
		return PP_OBSTACLE_NONE;
	bool has_capabilities = getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0;

	return pp_program_mode_obstacle(&status, getuid(), getgid())
		       ?: (has_capabilities ? PP_OBSTACLE_CAPABILITIES : PP_OBSTACLE_NONE);
}

static enum pp_obstacle check_linking(const char *path)
{
	g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);

	if (!file)
		return PP_OBSTACLE_NONE;
	return pp_program_linking_obstacle((struct pp_bytes){ g_mapped_file_get_contents(file),
							      g_mapped_file_get_length(file) },
					   path);
}

enum pp_obstacle pp_obstacle_of(const char *program, char **interpreter_ret)
{
	g_autofree char *path = g_find_program_in_path(program);
	char head[PP_SCRIPT_LINE_SIZE + 1];

	*interpreter_ret = NULL;
	for (int scripts = 0; path && scripts <= PP_MAX_SCRIPTS; scripts++) {
		read_head(path, head);
		if (!g_str_has_prefix(head, "#!")) {
			*interpreter_ret = scripts ? g_strdup(path) : NULL;
			return (head[0] ? check_linking(path) : PP_OBSTACLE_NONE)
				       ?: check_rights(path);
		}
		g_free(path);
		path = interpreter_of(head);
	}
	return PP_OBSTACLE_NONE;
}
