#include "cli/live/foreign_roots.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyze/input/load.h"
#include "analyze/store/keep.h"
#include "format/files/origin.h"

struct held_root {
	int fd;
	struct pp_file_place place;
};

struct pp_foreign_roots {
	GArray *held; /* struct held_root; the first is our own */
};

static void hold(struct pp_foreign_roots *roots, const char *path)
{
	struct held_root root = { .fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) };
	struct statx status = { 0 };

	if (root.fd < 0)
		return;
	statx(root.fd, "", AT_EMPTY_PATH, PP_FILE_PLACE_MASK, &status);
	root.place = pp_file_place_of(&status);
	for (size_t i = 0; i < roots->held->len; i++) {
		const struct held_root *other = &g_array_index(roots->held, struct held_root, i);

		if (memcmp(&other->place, &root.place, sizeof(root.place)) == 0) {
			close(root.fd);
			return;
		}
	}
	g_array_append_val(roots->held, root);
}

struct pp_foreign_roots *pp_foreign_roots_new(void)
{
	struct pp_foreign_roots *roots = g_new(struct pp_foreign_roots, 1);

	roots->held = g_array_new(false, false, sizeof(struct held_root));
	hold(roots, "/");
	return roots;
}

void pp_foreign_roots_note(struct pp_foreign_roots *roots, pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/root", pid);

	hold(roots, path);
}

/* A file is kept only if it has the identity stated, so each root may be tried for all modules. */
void pp_foreign_roots_finish(struct pp_foreign_roots *roots, const char *run)
{
	g_autoptr(pp_recording) recording =
		roots->held->len > 1 ? pp_recording_load((const char *[]){ run, NULL },
							 &(struct pp_load_options){ 0 }, NULL)
				     : NULL;

	for (size_t i = 0; i < roots->held->len; i++) {
		int fd = g_array_index(roots->held, struct held_root, i).fd;
		g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);

		if (i > 0 && recording)
			pp_keep_binaries(recording, path, NULL);
		close(fd);
	}
	g_array_unref(roots->held);
	g_free(roots);
}
