#include "format/retention/retention.h"

#include <fcntl.h>
#include <string.h>

#include "format/control/control.h"
#include "format/files/binary_keys.h"
#include "format/files/run_names.h"
#include "format/stream/decode.h"
#include "format/text.h"

#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

struct dated_piece {
	uint64_t key;	  /* of its run and period; 0 for a free place */
	uint64_t time_ns; /* when any of its files was last written */
};

struct piece_file {
	const char *name;
	struct pp_piece_id id;
	uint64_t key;
};

/* The output folder is gone through three times for each user: to count, to date and to remove. */
struct retention_scan {
	void (*visit)(struct retention_scan *scan, const struct piece_file *file);
	const struct pp_retention *job;
	const struct pp_retention_calls *calls;
	uint32_t user;	    /* whose folder in each run is looked at; 0 for the run itself */
	uint32_t next_user; /* the lowest above that which has a folder, or 0 */

	long run, folder;
	uint64_t run_inode;
	size_t files_in_folder, removed_in_folder;
	bool is_run_in_use;

	struct dated_piece *pieces; /* a hash table */
	size_t files, places, count;
	uint64_t oldest_kept_ns;
};

static uint64_t written_ns(const struct stat *status)
{
	return pp_timespec_ns(status->st_mtim);
}

/* A date such as 2026-12-29 has the form of a piece's name, but no process starts that early. */
static bool parse_piece_name(const char *name, struct pp_piece_id *id_ret)
{
	return pp_piece_parse_name(name, id_ret) && id_ret->start_ns >= PP_MS_NS;
}

static void visit_file(const char *name, void *context)
{
	struct retention_scan *scan = context;
	uint64_t rotate_ns = scan->job->rotate_ns;
	struct piece_file file = { .name = name };

	if (!parse_piece_name(name, &file.id))
		return;
	uint64_t period = rotate_ns ? file.id.start_ns / rotate_ns + file.id.number : 0;

	file.key = scan->run_inode * PP_GOLDEN_RATIO + period ?: 1;
	scan->files_in_folder++;
	scan->visit(scan, &file);
}

/* The library's own jitdump is alone in a folder, jit-PID-START. */
static void remove_dump_folder(const struct retention_scan *scan, const char *name, unsigned pid)
{
	long folder = scan->calls->open(scan->folder, name, FOLDER_FLAGS);
	char file[32];

	if (folder < 0)
		return;
	pp_format(file, sizeof(file), "jit-%u.dump", pid);
	scan->calls->remove(folder, file, 0);
	scan->calls->close(folder);
	scan->calls->remove(scan->folder, name, AT_REMOVEDIR);
}

/* A jitdump is large, and is of no use once the pieces of its process are gone. Nor is a socket. */
static void remove_companion(const char *name, void *context)
{
	const struct retention_scan *scan = context;
	const char *rest = pp_after(name, "jit-") ?: pp_after(name, PP_CONTROL_PREFIX);
	uint64_t pid = rest ? pp_take_number(&rest, 10) : 0;
	bool is_last = scan->removed_in_folder == scan->files_in_folder, is_ours;
	struct stat status;

	if (pid == 0 || scan->calls->status(scan->folder, name, &status) != 0)
		return;
	if (S_ISDIR(status.st_mode) && is_last && *rest == '-') {
		rest++;
		if (pp_take_number(&rest, 10) && !*rest)
			remove_dump_folder(scan, name, pid);
		return;
	}
	is_ours = *name == 'j' ? strcmp(rest, ".dump") == 0 : S_ISSOCK(status.st_mode) && is_last;
	if (is_ours &&
	    (is_last || (written_ns(&status) < scan->oldest_kept_ns && scan->calls->is_gone(pid))))
		scan->calls->remove(scan->folder, name, 0);
}

/* A piece is dated by the last of its files, which may be a period later than the copy's user's. */
static void remove_copy(const char *name, void *context)
{
	const struct retention_scan *scan = context;
	uint64_t grace_ns = scan->job->rotate_ns + 2 * PP_COPY_REFRESH_NS;
	struct stat status;

	if (!pp_is_copy_name(name) || scan->calls->status(scan->folder, name, &status) != 0)
		return;
	if (scan->removed_in_folder == scan->files_in_folder ||
	    (scan->job->rotate_ns && written_ns(&status) + grace_ns < scan->oldest_kept_ns))
		scan->calls->remove(scan->folder, name, 0);
}

/* Takes the descriptor. Returns whether the folder's last piece was removed. */
static bool visit_folder(struct retention_scan *scan, long folder)
{
	if (folder < 0)
		return false;
	scan->folder = folder;
	scan->files_in_folder = scan->removed_in_folder = 0;
	scan->calls->list(folder, visit_file, scan);
	if (scan->removed_in_folder > 0) {
		scan->calls->list(folder, remove_companion, scan);
		scan->calls->list(folder, remove_copy, scan);
	}
	scan->calls->close(folder);
	return scan->removed_in_folder > 0 && scan->removed_in_folder == scan->files_in_folder;
}

static void note_user(const char *name, void *context)
{
	struct retention_scan *scan = context;
	uint32_t user = pp_user_folder_parse_name(name);

	if (user > scan->user && (!scan->next_user || user < scan->next_user))
		scan->next_user = user;
}

static void note_piece(const char *name, void *context)
{
	struct retention_scan *scan = context;
	struct pp_piece_id id;

	scan->is_run_in_use |= parse_piece_name(name, &id);
}

static void remove_user_folder(const char *name, void *context)
{
	struct retention_scan *scan = context;

	if (pp_user_folder_parse_name(name))
		scan->is_run_in_use |= scan->calls->remove(scan->run, name, AT_REMOVEDIR) != 0;
}

static void remove_run_if_empty(struct retention_scan *scan, const char *name)
{
	scan->is_run_in_use = false;
	scan->calls->list(scan->run, note_piece, scan);
	if (!scan->is_run_in_use)
		scan->calls->list(scan->run, remove_user_folder, scan);
	if (scan->is_run_in_use)
		return;
	scan->calls->remove(scan->run, PP_RETENTION_MARK, 0);
	scan->calls->remove(scan->job->output, name, AT_REMOVEDIR);
}

static void visit_run(const char *name, void *context)
{
	struct retention_scan *scan = context;
	char folder[PP_RUN_NAME_SIZE] = ".";
	struct stat status;

	scan->run = pp_is_run_name(name) ? scan->calls->open(scan->job->output, name, FOLDER_FLAGS)
					 : -1;
	if (scan->run < 0)
		return;
	if (scan->user)
		pp_user_folder_name(scan->user, folder);
	if (scan->calls->status(scan->run, PP_RETENTION_MARK, &status) == 0 &&
	    scan->calls->status(scan->run, "", &status) == 0 && status.st_uid == scan->job->owner) {
		scan->run_inode = status.st_ino;
		if (scan->job->owner == 0 && !scan->pieces)
			scan->calls->list(scan->run, note_user, scan);
		if (visit_folder(scan, scan->calls->open(scan->run, folder, FOLDER_FLAGS)))
			remove_run_if_empty(scan, name);
	}
	scan->calls->close(scan->run);
}

static void visit_runs(struct retention_scan *scan)
{
	if (scan->job->output >= 0)
		scan->calls->list(scan->job->output, visit_run, scan);
	else
		visit_folder(scan, scan->calls->open(scan->job->own_folder, ".", FOLDER_FLAGS));
}

static void count_file(struct retention_scan *scan, const struct piece_file *file)
{
	(void)file;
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

static void date_file(struct retention_scan *scan, const struct piece_file *file)
{
	struct dated_piece *piece = find_piece(scan, file->key);
	struct stat status;

	if (scan->count + 1 == scan->places ||
	    scan->calls->status(scan->folder, file->name, &status) != 0)
		return;
	scan->count += !piece->key;
	piece->key = file->key;
	// A file and its successor are written within one tick; the number puts them in order.
	piece->time_ns = PP_MAX(piece->time_ns, written_ns(&status) + file->id.number);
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

/* Whether the file is the very piece that its name says. One that is empty could not be written. */
static bool has_own_name(const struct retention_scan *scan, long fd, struct pp_piece_id id)
{
	uint8_t start[256];
	long size = scan->calls->read_start(fd, start, sizeof(start));
	struct pp_cursor cursor = pp_cursor_over(start, PP_MAX(size, 0));
	struct pp_record record;

	pp_cursor_take(&cursor, PP_STREAM_HEADER_SIZE + PP_BLOCK_HEADER_SIZE);
	uint64_t type = pp_cursor_uleb(&cursor);

	pp_cursor_uleb(&cursor);
	/* Its numbers come first, and are all that is needed. */
	pp_stream_take_fields(&cursor, type, &record);
	return size == 0 ||
	       (type == PP_RECORD_PROCESS && record.process.pid == id.pid &&
		record.process.start_ns == id.start_ns && record.process.piece == id.number);
}

/* A writer holds a lock on its file. */
static void remove_file(struct retention_scan *scan, const struct piece_file *file)
{
	const struct dated_piece *piece = find_piece(scan, file->key);

	if (!piece->key || piece->time_ns >= scan->oldest_kept_ns)
		return;
	long fd = scan->calls->open(scan->folder, file->name,
				    O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0)
		return;
	if (!scan->calls->is_locked(fd) && has_own_name(scan, fd, file->id))
		scan->removed_in_folder += scan->calls->remove(scan->folder, file->name, 0) == 0;
	scan->calls->close(fd);
}

static void remove_old(struct retention_scan *scan, size_t keep)
{
	scan->visit = count_file;
	visit_runs(scan);
	if (scan->files <= keep)
		return;
	scan->places = 2 * scan->files + 64;
	scan->pieces = scan->calls->map(scan->places * sizeof(struct dated_piece));
	if (!scan->pieces)
		return;
	scan->visit = date_file;
	visit_runs(scan);
	if (scan->count > keep) {
		scan->oldest_kept_ns = find_oldest_kept(scan, keep);
		scan->visit = remove_file;
		visit_runs(scan);
	}
	scan->calls->unmap(scan->pieces, scan->places * sizeof(struct dated_piece));
}

void pp_retention_apply(const struct pp_retention *job, const struct pp_retention_calls *calls)
{
	uint32_t user = 0;

	do {
		struct retention_scan scan = { .job = job, .calls = calls, .user = user };

		remove_old(&scan, job->keep);
		user = scan.next_user;
	} while (user);
}
