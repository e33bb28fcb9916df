#include "preload/sampler/disk/retention.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "preload/host/start/run.h"
#include "preload/sampler/disk/file.h"
#include "preload/signal_safe/pure/text.h"

#define MARK ".rotated"
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

struct piece {
	uint64_t key;	  /* of its run and period; 0 for a free place */
	uint64_t time_ns; /* when any of its files was last written */
};

/* The output folder is gone through three times: to count, to date and to remove. */
struct survey {
	void (*visit)(struct survey *survey, const char *name, uint64_t key, uint64_t number);
	int output, run;
	bool is_own_run_only; /* `output` is that run: the process may no longer see others */
	uint64_t run_inode;
	size_t files_in_run, removed_in_run;

	struct piece *pieces; /* a hash table */
	size_t files, places, count;
	uint64_t oldest_kept_ns;
};

bool pp_retention_mark_run(void)
{
	return pp_sys(SYS_mknodat, pp_file_run_folder(), MARK, S_IFREG | 0600, 0) == 0;
}

static uint64_t written_ns(const struct stat *status)
{
	return status->st_mtim.tv_sec * PP_SECOND_NS + status->st_mtim.tv_nsec;
}

/* The name is PID-STARTNS.preprof, or PID-STARTNS-NUMBER.preprof. */
static void visit_file(const char *name, void *context)
{
	struct survey *survey = context;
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
	uint64_t key = survey->run_inode * UINT64_C(0x9e3779b97f4a7c15) + period;

	survey->files_in_run++;
	survey->visit(survey, name, key ?: 1, numbers[2]);
}

/* The library's own jitdump is alone in a folder, jit-PID-START. */
static void remove_dump_folder(const struct survey *survey, const char *name, unsigned pid)
{
	long folder = pp_sys(SYS_openat, survey->run, name, FOLDER_FLAGS | O_NOFOLLOW);
	char file[32];

	if (folder < 0)
		return;
	pp_format(file, sizeof(file), "jit-%u.dump", pid);
	pp_sys(SYS_unlinkat, folder, file, 0);
	pp_sys(SYS_close, folder);
	pp_sys(SYS_unlinkat, survey->run, name, AT_REMOVEDIR);
}

/* A jitdump is large, and is of no use once the pieces of its process are gone. */
static void remove_dump(const char *name, void *context)
{
	const struct survey *survey = context;
	const char *rest = pp_after(name, "jit-");
	uint64_t pid = rest ? pp_take_number(&rest, 10) : 0;
	struct stat status;

	if (pid && *rest == '-' && survey->removed_in_run == survey->files_in_run)
		remove_dump_folder(survey, name, pid);
	if (pid == 0 || !pp_after(rest, ".dump") ||
	    pp_sys(SYS_newfstatat, survey->run, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
		return;
	if (survey->removed_in_run == survey->files_in_run ||
	    (written_ns(&status) < survey->oldest_kept_ns && pp_sys(SYS_kill, pid, 0) == -ESRCH))
		pp_sys(SYS_unlinkat, survey->run, name, 0);
}

static void visit_run(const char *name, void *context)
{
	struct survey *survey = context;
	struct stat status;

	survey->run = pp_sys(SYS_openat, survey->output, name, FOLDER_FLAGS | O_NOFOLLOW);
	if (survey->run < 0)
		return;
	survey->files_in_run = survey->removed_in_run = 0;
	if (pp_sys(SYS_faccessat, survey->run, MARK, F_OK) == 0 &&
	    pp_sys(SYS_fstat, survey->run, &status) == 0) {
		survey->run_inode = status.st_ino;
		pp_list_folder(survey->run, visit_file, survey);
	}
	if (survey->removed_in_run > 0)
		pp_list_folder(survey->run, remove_dump, survey);
	if (survey->removed_in_run > 0 && survey->removed_in_run == survey->files_in_run) {
		pp_sys(SYS_unlinkat, survey->run, MARK, 0);
		pp_sys(SYS_unlinkat, survey->output, name, AT_REMOVEDIR);
	}
	pp_sys(SYS_close, survey->run);
}

static void visit_runs(struct survey *survey)
{
	if (survey->is_own_run_only)
		visit_run(".", survey);
	else
		pp_list_folder(survey->output, visit_run, survey);
}

static void count_file(struct survey *survey, const char *name, uint64_t key, uint64_t number)
{
	(void)name, (void)key, (void)number;
	survey->files++;
}

/* The piece with this key, or the free place for it. */
static struct piece *find_piece(const struct survey *survey, uint64_t key)
{
	size_t place = (key * UINT64_C(0xd6e8feb86659fd93) >> 32) % survey->places;

	while (survey->pieces[place].key && survey->pieces[place].key != key)
		place = (place + 1) % survey->places;
	return &survey->pieces[place];
}

static void date_file(struct survey *survey, const char *name, uint64_t key, uint64_t number)
{
	struct piece *piece = find_piece(survey, key);
	struct stat status;

	if (survey->count + 1 == survey->places ||
	    pp_sys(SYS_newfstatat, survey->run, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
		return;
	survey->count += !piece->key;
	piece->key = key;
	// A file and its successor are written within one tick; the number puts them in order.
	piece->time_ns = PP_MAX(piece->time_ns, written_ns(&status) + number);
}

/* The latest time that at least `keep` pieces are no older than, found bit by bit. */
static uint64_t find_oldest_kept(const struct survey *survey, size_t keep)
{
	uint64_t time_ns = 0;

	for (uint64_t bit = UINT64_C(1) << 63; bit; bit >>= 1) {
		size_t newer = 0;

		for (size_t i = 0; i < survey->places; i++)
			newer += survey->pieces[i].time_ns >= (time_ns | bit);
		if (newer >= keep)
			time_ns |= bit;
	}
	return time_ns;
}

/* A writer holds a lock on its file. */
static void remove_file(struct survey *survey, const char *name, uint64_t key, uint64_t number)
{
	const struct piece *piece = find_piece(survey, key);

	(void)number;
	if (!piece->key || piece->time_ns >= survey->oldest_kept_ns)
		return;

	long fd = pp_sys(SYS_openat, survey->run, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return;
	if (pp_sys(SYS_flock, fd, LOCK_SH | LOCK_NB) != -EWOULDBLOCK)
		survey->removed_in_run += pp_sys(SYS_unlinkat, survey->run, name, 0) == 0;
	pp_sys(SYS_close, fd);
}

static void remove_old(struct survey *survey, size_t keep)
{
	survey->visit = count_file;
	visit_runs(survey);
	if (survey->files <= keep)
		return;
	survey->places = 2 * survey->files + 64;
	survey->pieces = pp_map(survey->places * sizeof(struct piece));
	if (!survey->pieces)
		return;
	survey->visit = date_file;
	visit_runs(survey);
	if (survey->count > keep) {
		survey->oldest_kept_ns = find_oldest_kept(survey, keep);
		survey->visit = remove_file;
		visit_runs(survey);
	}
	pp_unmap(survey->pieces, survey->places * sizeof(struct piece));
}

void pp_retention_remove_old(void)
{
	if (!pp_process.settings.keep)
		return;

	long output = pp_sys(SYS_openat, pp_file_run_folder(), "..", FOLDER_FLAGS);
	struct survey survey = { .output = output >= 0 ? output : pp_file_run_folder(),
				 .is_own_run_only = output < 0 };

	remove_old(&survey, pp_process.settings.keep);
	if (output >= 0)
		pp_sys(SYS_close, output);
}
