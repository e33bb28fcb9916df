/*
 * Following the path of something that is about to be written, one name at a time, so that no other
 * user's symbolic link decides where it goes. The kernel's fs.protected_symlinks does less: it may
 * be off, and it looks only at a path's last name, in sticky folders.
 *
 * The library and the tools share this, and each brings its own way to the kernel.
 */
#ifndef PP_FORMAT_FILES_PATH_WALK_H
#define PP_FORMAT_FILES_PATH_WALK_H

#include <errno.h>
#include <linux/limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

/* Beside the values of errno: the path leads through another user's link. */
enum { PP_EFOREIGN = 4000 };
#define PP_EFOREIGN_TEXT "the path leads through another user's symbolic link"

/* For a place that takes only the kernel's codes. It too refuses such a link with EACCES. */
static inline int pp_path_errno(long error)
{
	return error == -PP_EFOREIGN ? EACCES : (int)-error;
}

/* Each fails with a negative errno. */
struct pp_file_calls {
	/* openat, with O_PATH and O_CLOEXEC added. */
	long (*open)(long folder, const char *name, int flags);
	/* fstatat, which follows no link, and takes "" for `folder` itself. */
	long (*status)(long folder, const char *name, struct stat *status_ret);
	/* readlinkat of a link that was opened with O_NOFOLLOW. */
	long (*read_link)(long link, char *text_ret, size_t size);
	/* mkdirat, with just this mode whatever the umask is. */
	long (*make_folder)(long folder, const char *name, unsigned mode);
	void (*close)(long fd);
	uint32_t (*user)(void);
};

/* Returns an O_PATH descriptor. Missing folders are made with `mode`, unless that is 0. */
long pp_path_open_folder(const struct pp_file_calls *calls, const char *path, unsigned mode);

struct pp_path_end {
	char name[NAME_MAX + 1]; /* in the folder; it need not exist */
	bool is_descriptor;	 /* it is a link of the kernel's, such as /proc/self/fd/1 */
};

/* The same for the folder that holds a file, after following the links that lead to the file. */
long pp_path_open_parent(const struct pp_file_calls *calls, const char *path,
			 struct pp_path_end *end_ret);

/*
 * The mode for a folder that holds private files. Others may pass through root's, though not list
 * it, so that a service which drops root still reaches what is its own in there.
 */
static inline unsigned pp_private_folder_mode(uint32_t uid)
{
	return uid == 0 ? 0711 : 0700;
}

#endif
