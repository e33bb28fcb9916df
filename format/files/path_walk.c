#include "format/files/path_walk.h"

#include <fcntl.h>
#include <string.h>

enum { MAX_LINKS = 40 }; /* as in the kernel */

struct path_walk {
	const struct pp_file_calls *calls;
	long folder; /* how far it has come */
	unsigned mode, links;
	/* What is still to go lies at the end of `text`, so a link's target can go before it. */
	char *rest;
	char text[PATH_MAX];
};

/* Take a descriptor, or pass on an error. */
static long move_to(struct path_walk *walk, long folder)
{
	if (folder < 0)
		return folder;
	if (walk->folder >= 0)
		walk->calls->close(walk->folder);
	walk->folder = folder;
	return 0;
}

/* Go on with the first `size` bytes of `path`, and then with what was left. */
static long prepend(struct path_walk *walk, const char *path, size_t size)
{
	if (size == 0)
		return -ENOENT;
	if (size > (size_t)(walk->rest - walk->text))
		return -ENAMETOOLONG;
	walk->rest = memmove(walk->rest - size, path, size);
	if (*walk->rest != '/' && walk->folder >= 0)
		return 0;
	return move_to(walk,
		       walk->calls->open(AT_FDCWD, *walk->rest == '/' ? "/" : ".", O_DIRECTORY));
}

/* Returns the name's length, which is 0 at the end of the path. */
static long take_name(struct path_walk *walk, char *name_ret)
{
	long length = 0;

	while (*walk->rest == '/')
		walk->rest++;
	for (; *walk->rest && *walk->rest != '/'; walk->rest++) {
		if (length == NAME_MAX)
			return -ENAMETOOLONG;
		name_ret[length++] = *walk->rest;
	}
	name_ret[length] = '\0';
	return length;
}

/* Nobody can plant a link in /proc, and the text of one there need not be a path. */
static bool is_kernels(const struct path_walk *walk, const struct stat *link)
{
	struct stat self;

	return walk->calls->status(AT_FDCWD, "/proc/self", &self) == 0 && S_ISLNK(self.st_mode) &&
	       self.st_dev == link->st_dev;
}

/*
 * In a user namespace the system's own links belong to the overflow id, as "/" does. So do those of
 * all other users, which is why they count only in a folder where not everybody can make one.
 */
static bool is_trusted(const struct path_walk *walk, const struct stat *link)
{
	const struct pp_file_calls *calls = walk->calls;
	struct stat root, folder;

	if (link->st_uid == 0 || link->st_uid == calls->user())
		return true;
	return calls->status(AT_FDCWD, "/", &root) == 0 && root.st_uid == link->st_uid &&
	       calls->status(walk->folder, "", &folder) == 0 && !(folder.st_mode & S_IWOTH);
}

enum link_kind { LINK_FOLLOWED, LINK_OF_KERNEL, LINK_NONE };

/* The owner and the target come from one descriptor, so the link cannot be swapped in between. */
static long follow_open_link(struct path_walk *walk, long link)
{
	size_t room = walk->rest - walk->text;
	struct stat status;
	long result = walk->calls->status(link, "", &status);

	if (result < 0 || !S_ISLNK(status.st_mode))
		return result < 0 ? result : LINK_NONE;
	if (is_kernels(walk, &status))
		return LINK_OF_KERNEL;
	if (!is_trusted(walk, &status))
		return -PP_EFOREIGN;
	if (++walk->links > MAX_LINKS)
		return -ELOOP;
	result = walk->calls->read_link(link, walk->text, room);
	if (result == (long)room)
		return -ENAMETOOLONG;
	return result < 0 ? result : prepend(walk, walk->text, result);
}

/* Returns an enum link_kind. */
static long follow_link(struct path_walk *walk, const char *name)
{
	long link = walk->calls->open(walk->folder, name, O_NOFOLLOW);

	if (link < 0)
		return link == -ENOENT ? LINK_NONE : link;
	long result = follow_open_link(walk, link);

	walk->calls->close(link);
	return result;
}

static long enter(struct path_walk *walk, const char *name)
{
	const struct pp_file_calls *calls = walk->calls;
	long next = calls->open(walk->folder, name, O_DIRECTORY | O_NOFOLLOW);

	if (next == -ENOENT && walk->mode) {
		next = calls->make_folder(walk->folder, name, walk->mode);
		if (next == 0 || next == -EEXIST)
			next = calls->open(walk->folder, name, O_DIRECTORY | O_NOFOLLOW);
	}
	if (next != -ENOTDIR && next != -ELOOP)
		return move_to(walk, next);
	long kind = follow_link(walk, name);

	if (kind == LINK_OF_KERNEL)
		return move_to(walk, calls->open(walk->folder, name, O_DIRECTORY));
	return kind == LINK_NONE ? -ENOTDIR : kind;
}

/* With no `end_ret`, the last name is entered too. */
static long walk_names(struct path_walk *walk, struct pp_path_end *end_ret)
{
	char name[NAME_MAX + 1];

	for (;;) {
		long result = take_name(walk, name);

		if (result <= 0)
			return result == 0 && end_ret ? -EISDIR : result;
		if (*walk->rest || !end_ret) {
			result = enter(walk, name);
		} else if ((result = follow_link(walk, name)) > LINK_FOLLOWED) {
			memcpy(end_ret->name, name, strlen(name) + 1);
			end_ret->is_descriptor = result == LINK_OF_KERNEL;
			return 0;
		}
		if (result < 0)
			return result;
	}
}

static long walk_path(const struct pp_file_calls *calls, const char *path, unsigned mode,
		      struct pp_path_end *end_ret)
{
	struct path_walk walk = { .calls = calls, .folder = -1, .mode = mode };

	walk.rest = walk.text + sizeof(walk.text) - 1;
	long error = prepend(&walk, path, strlen(path)) ?: walk_names(&walk, end_ret);

	if (error && walk.folder >= 0)
		calls->close(walk.folder);
	return error ?: walk.folder;
}

long pp_path_open_folder(const struct pp_file_calls *calls, const char *path, unsigned mode)
{
	return walk_path(calls, path, mode, NULL);
}

long pp_path_open_parent(const struct pp_file_calls *calls, const char *path,
			 struct pp_path_end *end_ret)
{
	return walk_path(calls, path, 0, end_ret);
}
