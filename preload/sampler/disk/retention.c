#include "preload/sampler/disk/retention.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "preload/blocking/files.h"
#include "preload/blocking/sys.h"
#include "preload/sampler/disk/file.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/pure/text.h"
#include "preload/signal_safe/state/process.h"

#define MARK ".rotated"
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

struct dated_piece {
	uint64_t key;	  /* of its run and period; 0 for a free place */
	uint64_t time_ns; /* when any of its files was last written */
};

/* The output folder is gone through three times: to count, to date and to remove. */
struct retention_scan {
	void (*visit)(struct retention_scan *scan, const char *name, uint64_t key, uint64_t number);
	int output, run;
	bool is_own_run_only; /* `output` is that run: the process may no longer see others */
	uint64_t run_inode;
	size_t files_in_run, removed_in_run;

	struct dated_piece *pieces; /* a hash table */
	size_t files, places, count;
	uint64_t oldest_kept_ns;
};

bool pp_retention_mark_run(void)
{
	return pp_sys(mknodat, pp_file_run_folder(), MARK, S_IFREG | 0600, 0) == 0;
}

static uint64_t written_ns(const struct stat *status)
{
	return pp_timespec_ns(status->st_mtim);
}

/* The name is PID-STARTNS.preprof, or PID-STARTNS-NUMBER.preprof. */
static void visit_file(const char *name, void *context)
{
	struct retention_scan *scan = context;
	uint64_t rotate_ns = pp_process.settings.rotate_ns, numbers[3] = { 0 };
	const char *rest = name;
	size_t count = 1;

	numbers[0] = pp_take_number(&rest, 10);
	for (; count < 3 && *rest == '-'; count++) {
		rest++;
		numbers[count] = pp_take_number(&rest, 10);
	}
	rest = pp_after(rest, PP_STREAM_SUFFIX);
	if (!numbers[0] || count < 2 || !rest || *rest)
		return;

	uint64_t period = rotate_ns ? numbers[1] / rotate_ns + numbers[2] : 0;
	uint64_t key = scan->run_inode * PP_GOLDEN_RATIO + period;

	scan->files_in_run++;
	scan->visit(scan, name, key ?: 1, numbers[2]);
}

/* The library's own jitdump is alone in a folder, jit-PID-START. */
static void remove_dump_folder(const struct retention_scan *scan, const char *name, unsigned pid)
{
	long folder = pp_sys(openat, scan->run, name, FOLDER_FLAGS | O_NOFOLLOW);
	char file[32];

	if (folder < 0)
		return;
	pp_format(file, sizeof(file), "jit-%u.dump", pid);
	pp_sys(unlinkat, folder, file, 0);
	pp_sys(close, folder);
	pp_sys(unlinkat, scan->run, name, AT_REMOVEDIR);
}

/* A jitdump is large, and is of no use once the pieces of its process are gone. */
static void remove_dump(const char *name, void *context)
{
	const struct retention_scan *scan = context;
	const char *rest = pp_after(name, "jit-");
	uint64_t pid = rest ? pp_take_number(&rest, 10) : 0;
	struct stat status;

	if (pid && *rest == '-' && scan->removed_in_run == scan->files_in_run)
		remove_dump_folder(scan, name, pid);
	if (pid == 0 || !pp_after(rest, ".dump") ||
	    pp_sys(newfstatat, scan->run, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
		return;
	if (scan->removed_in_run == scan->files_in_run ||
	    (written_ns(&status) < scan->oldest_kept_ns && pp_sys(kill, pid, 0) == -ESRCH))
		pp_sys(unlinkat, scan->run, name, 0);
}

static void visit_run(const char *name, void *context)
{
	struct retention_scan *scan = context;
	struct stat status;

	scan->run = pp_sys(openat, scan->output, name, FOLDER_FLAGS | O_NOFOLLOW);
	if (scan->run < 0)
		return;
	scan->files_in_run = scan->removed_in_run = 0;
	if (pp_sys(faccessat, scan->run, MARK, F_OK) == 0 &&
	    pp_sys(fstat, scan->run, &status) == 0) {
		scan->run_inode = status.st_ino;
		pp_list_folder(scan->run, visit_file, scan);
	}
	if (scan->removed_in_run > 0)
		pp_list_folder(scan->run, remove_dump, scan);
	if (scan->removed_in_run > 0 && scan->removed_in_run == scan->files_in_run) {
		pp_sys(unlinkat, scan->run, MARK, 0);
		pp_sys(unlinkat, scan->output, name, AT_REMOVEDIR);
	}
	pp_sys(close, scan->run);
}

static void visit_runs(struct retention_scan *scan)
{
	if (scan->is_own_run_only)
		visit_run(".", scan);
	else
		pp_list_folder(scan->output, visit_run, scan);
}

static void count_file(struct retention_scan *scan, const char *name, uint64_t key, uint64_t number)
{
	(void)name, (void)key, (void)number;
	scan->files++;
}

/* The piece with this key, or the free place for it. */
static struct dated_piece *find_piece(const struct retention_scan *scan, uint64_t key)
{
	size_t place = (pp_hash_pair(0, key) >> 32) % scan->places;

	while (scan->pieces[place].key && scan->pieces[place].key != key)
		place = (place + 1) % scan->places;
	return &scan->pieces[place];
}

static void date_file(struct retention_scan *scan, const char *name, uint64_t key, uint64_t number)
{
	struct dated_piece *piece = find_piece(scan, key);
	struct stat status;

	if (scan->count + 1 == scan->places ||
	    pp_sys(newfstatat, scan->run, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
		return;
	scan->count += !piece->key;
	piece->key = key;
	// A file and its successor are written within one tick; the number puts them in order.
	piece->time_ns = PP_MAX(piece->time_ns, written_ns(&status) + number);
}

/* The latest time that at least `keep` pieces are no older than, found bit by bit. */
static uint64_t find_oldest_kept(const struct retention_scan *scan, size_t keep)
{
	uint64_t time_ns = 0;

	for (uint64_t bit = UINT64_C(1) << 63; bit; bit >>= 1) {
		size_t newer = 0;

		for (size_t i = 0; i < scan->places; i++)
			newer += scan->pieces[i].time_ns >= (time_ns | bit);
		if (newer >= keep)
			time_ns |= bit;
	}
	return time_ns;
}

/* A writer holds a lock on its file. */
static void remove_file(struct retention_scan *scan, const char *name, uint64_t key,
			uint64_t number)
{
	const struct dated_piece *piece = find_piece(scan, key);

	(void)number;
	if (!piece->key || piece->time_ns >= scan->oldest_kept_ns)
		return;

	long fd = pp_sys(openat, scan->run, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return;
	if (pp_sys(flock, fd, LOCK_SH | LOCK_NB) != -EWOULDBLOCK)
		scan->removed_in_run += pp_sys(unlinkat, scan->run, name, 0) == 0;
	pp_sys(close, fd);
}

static void remove_old(struct retention_scan *scan, size_t keep)
{
	scan->visit = count_file;
	visit_runs(scan);
	if (scan->files <= keep)
		return;
	scan->places = 2 * scan->files + 64;
	scan->pieces = pp_map(scan->places * sizeof(struct dated_piece));
	if (!scan->pieces)
		return;
	scan->visit = date_file;
	visit_runs(scan);
	if (scan->count > keep) {
		scan->oldest_kept_ns = find_oldest_kept(scan, keep);
		scan->visit = remove_file;
		visit_runs(scan);
	}
	pp_unmap(scan->pieces, scan->places * sizeof(struct dated_piece));
}

void pp_retention_remove_old(void)
{
	if (!pp_process.settings.keep)
		return;

	long output = pp_sys(openat, pp_file_run_folder(), "..", FOLDER_FLAGS);
	struct retention_scan scan = { .output = output >= 0 ? output : pp_file_run_folder(),
				       .is_own_run_only = output < 0 };

	remove_old(&scan, pp_process.settings.keep);
	if (output >= 0)
		pp_sys(close, output);
}
