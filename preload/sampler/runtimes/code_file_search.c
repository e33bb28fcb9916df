/*
 * Files are looked for in passes that the sampler makes anyway. Nothing is lost by looking late: a
 * dump has its own times, and the order of a map's lines says which code came last.
 */
#include "preload/sampler/runtimes/code_file_search.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "preload/sampler/disk/file.h"
#include "preload/sampler/main/sampler.h"
#include "preload/sampler/proc/mappings.h"
#include "preload/sampler/runtimes/v8_builtins.h"
#include "preload/signal_safe/pure/text.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/modules.h"
#include "preload/signal_safe/state/record_queue.h"
#include "unwind/jit_code.h"

enum { MAX_FILES = 16 };

#define LOOK_PERIOD_NS (10 * PP_MS_NS)
/* For how long we wake to see whether a temporary file can be removed. */
#define TEMPORARY_PATIENCE_NS (10 * PP_SECOND_NS)

static struct {
	unsigned count;
	enum pp_runtime_id runtime;
	bool describes_itself, has_met_code;
	bool has_strays, had_strays; /* samples in code that nobody has described */
	uint64_t next_look_ns, next_scan_ns;
	struct pp_code_file files[MAX_FILES];
} known;

#define FOR_EACH_FILE(file)                                                                        \
	for (struct pp_code_file * (file) = known.files; (file) < known.files + known.count;       \
	     (file)++)

static struct pp_code_file *find(const char *folder, bool is_dump)
{
	FOR_EACH_FILE(file) {
		if (file->is_dump == is_dump && file->pid == pp_process.pid &&
		    strcmp(file->folder, folder) == 0)
			return file;
	}
	return NULL;
}

static void add(struct pp_code_file file)
{
	if (known.count == MAX_FILES || find(file.folder, file.is_dump))
		return;
	file.pid = pp_process.pid;
	if (!file.is_dump)
		pp_code_file_mark_leftover(&file);
	known.files[known.count++] = file;
}

void pp_runtime_expect_file(struct pp_code_file file)
{
	struct pp_code_file *usual = find(file.folder, file.is_dump);

	if (usual)
		*usual = known.files[--known.count];
	add(file);
}

void pp_runtime_announce(enum pp_runtime_id runtime, bool describes_itself, const char *version)
{
	pp_queue_put(&(struct pp_record){
		.type = PP_RECORD_RUNTIME,
		.runtime = { .id = runtime, .version = pp_text_bytes(version) },
	});
	known.runtime = runtime;
	known.describes_itself = describes_itself;
}

static void start(void)
{
	if (!pp_runtime_is_wanted(PP_RUNTIME_OTHER))
		return;
	add((struct pp_code_file){ .folder = PP_PERF_MAP_FOLDER });
	add((struct pp_code_file){ .folder = PP_PERF_MAP_FOLDER, .is_dump = true });
	if (pp_process.folder)
		add((struct pp_code_file){ .folder = pp_process.folder, .is_dump = true });
}

/* The child has the code that its parent's files describe so far, and may begin files of its own.
 */
static void after_fork(void)
{
	unsigned parents = known.count;
	struct pp_code_file inherited[MAX_FILES];
	unsigned kept = 0;

	for (struct pp_code_file *file = known.files; file < known.files + parents; file++) {
		char path[PATH_MAX];
		struct stat status;

		file->is_open = false;
		if ((file->is_dump && !file->inode) || file->is_temporary || file->is_given_up ||
		    !pp_code_file_path(file, path) || pp_sys(SYS_stat, path, &status) < 0)
			continue;
		file->end_limit = file->end_limit ?: (uint64_t)status.st_size;
		if (file->end_limit > file->offset)
			inherited[kept++] = *file;
	}
	memcpy(known.files, inherited, kept * sizeof(*inherited));
	known.count = kept;
	known.next_look_ns = known.next_scan_ns = 0;
	known.has_strays = known.had_strays = false;
	start();
}

static void remove_temporary(struct pp_code_file *file)
{
	char path[PATH_MAX];

	if (file->is_temporary && pp_code_file_path(file, path))
		pp_sys(SYS_unlink, path);
	file->is_temporary = false;
}

static void try_to_open(struct pp_code_file *file)
{
	if (file->is_open || !pp_code_file_open(file))
		return;
	remove_temporary(file);
	// Python's lines show whose they are; the rest of its map is from JITs such as Numba.
	if (file->runtime == PP_RUNTIME_OTHER && known.runtime != PP_RUNTIME_CPYTHON)
		file->runtime = known.runtime;
	// Two paths may lead to one file.
	FOR_EACH_FILE(other) {
		if (other != file && other->is_open && other->device == file->device &&
		    other->inode == file->inode) {
			pp_code_file_close(file);
			file->is_given_up = true;
		}
	}
}

static void consider_dump(const char *path)
{
	char ending[32], folder[PATH_MAX];

	pp_format(ending, sizeof(ending), "/jit-%u.dump", pp_process.pid);
	long length = (long)strlen(path) - (long)strlen(ending);

	if (length <= 0 || strcmp(path + length, ending) != 0 || known.count == MAX_FILES ||
	    !pp_format(folder, sizeof(folder), "%.*s", (int)length, path) || find(folder, true))
		return;
	char *copy = pp_map(length + 1);

	if (copy)
		add((struct pp_code_file){ .folder = memcpy(copy, folder, length + 1),
					   .is_dump = true });
}

static bool consider_mapping(const struct pp_mapped *mapped, void *context __attribute__((unused)))
{
	if (mapped->is_code)
		pp_v8_builtins_consider(mapped->start_avma, mapped->end_avma);
	// The writer of a jitdump maps it, which is how perf finds it too.
	if (mapped->path && !mapped->is_deleted && pp_runtime_is_wanted(PP_RUNTIME_OTHER))
		consider_dump(mapped->path);
	return true;
}

/* Dumps go first: they say more than a map of the same code. */
static void read_files(bool is_last)
{
	bool has_better = known.describes_itself;

	FOR_EACH_FILE(file) {
		if (file->is_open && file->is_dump)
			pp_code_file_read(file, is_last);
		has_better |= file->is_open && file->is_dump;
	}
	FOR_EACH_FILE(file) {
		file->may_repeat = has_better && !file->is_dump;
		if (file->is_open && !file->is_dump)
			pp_code_file_read(file, is_last);
	}
}

static void look_and_read(bool is_last)
{
	// Inherited files come first in the table, and so does their code.
	FOR_EACH_FILE(file)
		try_to_open(file);
	read_files(is_last);
}

static bool is_stray(uint64_t avma)
{
	struct pp_jit_code code;

	// Only the latest address is told, so the first of all is a reason to look, whatever it is.
	return avma && (!known.has_met_code ||
			(!pp_jit_code_find(avma, &code) && !pp_v8_builtins_hold(avma)));
}

static uint64_t poll(uint64_t now_ns)
{
	uint64_t avma = pp_modules_take_unknown_address();
	uint64_t age_ns = now_ns - PP_MIN(now_ns, pp_process.start_ns);

	// Most processes never get a file. Code that runs shows as a stray, so the rest can wait.
	if (avma || (now_ns >= known.next_look_ns && age_ns >= LOOK_PERIOD_NS)) {
		look_and_read(false);
		known.next_look_ns =
			now_ns + PP_MAX(LOOK_PERIOD_NS, PP_MIN(age_ns / 2, PP_SECOND_NS));
	} else {
		read_files(false);
	}
	known.has_strays |= is_stray(avma);
	known.had_strays |= known.has_strays;
	known.has_met_code |= avma != 0;
	if (known.has_strays && now_ns >= known.next_scan_ns) {
		uint64_t start_ns = pp_now_ns();

		pp_mappings_visit(consider_mapping, NULL);
		// A process may have 60,000 mappings: spend a thousandth of the time on them.
		known.next_scan_ns = start_ns + 1000 * (pp_now_ns() - start_ns);
		known.has_strays = false;
		look_and_read(false);
	}
	FOR_EACH_FILE(file) {
		if (file->is_temporary && age_ns < TEMPORARY_PATIENCE_NS)
			return now_ns + PP_MAX(LOOK_PERIOD_NS, age_ns / 2);
	}
	return PP_NEVER;
}

static void catch_up(bool is_last)
{
	uint64_t avma = pp_modules_take_unknown_address();

	// Most processes of a build are over before any JIT could matter.
	if (!avma && !known.had_strays && pp_now_ns() - pp_process.start_ns < LOOK_PERIOD_NS)
		return;
	look_and_read(is_last);
	known.had_strays |= is_stray(avma);
	if (known.had_strays) {
		pp_mappings_visit(consider_mapping, NULL);
		look_and_read(is_last);
	}
	known.has_strays = known.had_strays = false;
}

static void sink_closing(struct pp_sink *sink)
{
	catch_up(pp_file_is_sink(sink) && !pp_process.settings.rotate_ns);
	pp_scan_flush();
}

static void detach(enum pp_detach_reason reason)
{
	if (reason == PP_DETACH_EXEC || reason == PP_DETACH_SUSPEND)
		catch_up(false);
	if (reason == PP_DETACH_STOP || reason == PP_DETACH_SUSPEND) {
		FOR_EACH_FILE(file)
			pp_code_file_close(file);
	}
	FOR_EACH_FILE(file)
		remove_temporary(file);
}

const struct pp_component pp_component_code_files = {
	.start = start,
	.after_fork = after_fork,
	.poll = poll,
	.detach = detach,
	.sink_closing = sink_closing,
};
