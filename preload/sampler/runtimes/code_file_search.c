/*
 * Finding the perf maps and jitdumps of this process: where a runtime was asked to put them, where
 * JITs usually do, and among the mapped files. Context: the sampler.
 *
 * Files are looked for in rounds that the sampler makes anyway. Nothing is lost by looking late: a
 * dump has its own times, and the order of a map's lines says which code came last.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "format/text.h"
#include "preload/blocking/sys.h"
#include "preload/sampler/disk/file.h"
#include "preload/sampler/proc/mappings.h"
#include "preload/sampler/record/sink.h"
#include "preload/sampler/runtimes/code_file.h"
#include "preload/sampler/runtimes/gdb_jit.h"
#include "preload/sampler/scan/thread_scan.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/modules.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/runtimes.h"
#include "unwind/memory/jit_ranges.h"

enum { MAX_FILES = 16 };

#define LOOK_PERIOD_NS (10 * PP_MS_NS)
/* For how long we wake to see whether a temporary file can be removed. */
#define TEMPORARY_PATIENCE_NS (10 * PP_SECOND_NS)

static struct {
	unsigned count;
	bool is_started, has_met_code;
	/* Samples in code that nobody has described: since the last scan, and the last catch-up. */
	bool has_unknown_code, had_unknown_code;
	uint64_t next_look_ns, next_scan_ns;
	struct pp_code_file files[MAX_FILES];
} known;

#define FOR_EACH_FILE(file)                                                                        \
	for (struct pp_code_file * (file) = known.files; (file) < known.files + known.count;       \
	     (file)++)

static struct pp_code_file *find(const char *folder, bool is_dump)
{
	FOR_EACH_FILE(file) {
		if (file->name.is_dump == is_dump && file->name.pid == pp_process.pid &&
		    strcmp(file->name.folder, folder) == 0)
			return file;
	}
	return NULL;
}

static void add(struct pp_code_file file)
{
	if (known.count == MAX_FILES || find(file.name.folder, file.name.is_dump))
		return;
	file.name.pid = pp_process.pid;
	if (!file.name.is_dump)
		pp_code_file_mark_leftover(&file);
	known.files[known.count++] = file;
}

static void add_usual_places(void)
{
	if (!pp_runtime_is_wanted(PP_RUNTIME_OTHER))
		return;
	add((struct pp_code_file){ .name = { .folder = PP_PERF_MAP_FOLDER } });
	add((struct pp_code_file){ .name = { .folder = PP_PERF_MAP_FOLDER, .is_dump = true } });
	add((struct pp_code_file){ .name = { .folder = pp_process.folder, .is_dump = true } });
}

/* The program has not run yet, so what the files hold now is left over from another. */
static void attach(void)
{
	const struct pp_expected_file *file = &pp_runtimes.dotnet_file;

	if (known.is_started)
		return;
	known.is_started = true;
	if (file->name.folder)
		add((struct pp_code_file){ .name = file->name,
					   .runtime = PP_RUNTIME_CORECLR,
					   .is_temporary = file->is_temporary,
					   .is_consumed = file->is_consumed });
	add_usual_places();
}

/* The child has the code that its parent's files describe so far, and may begin its own files. */
static void after_fork(void)
{
	unsigned parents = known.count;
	struct pp_code_file inherited[MAX_FILES];
	unsigned kept = 0;

	for (struct pp_code_file *file = known.files; file < known.files + parents; file++) {
		char path[PATH_MAX];
		struct stat status;

		file->is_open = file->is_consumed = false;
		if ((file->name.is_dump && !file->tail.inode) || file->is_temporary ||
		    file->is_given_up || !pp_code_file_path(&file->name, path) ||
		    pp_sys(newfstatat, AT_FDCWD, path, &status, 0) < 0)
			continue;
		file->tail.end_limit = file->tail.end_limit ?: (uint64_t)status.st_size;
		if (file->tail.end_limit > file->tail.offset)
			inherited[kept++] = *file;
	}
	memcpy(known.files, inherited, kept * sizeof(*inherited));
	known.count = kept;
	known.next_look_ns = known.next_scan_ns = 0;
	known.has_unknown_code = known.had_unknown_code = false;
	add_usual_places();
}

static void remove_temporary(struct pp_code_file *file)
{
	char path[PATH_MAX];

	if (file->is_temporary && pp_code_file_path(&file->name, path))
		pp_sys(unlinkat, AT_FDCWD, path, 0);
	file->is_temporary = false;
}

static void try_to_open(struct pp_code_file *file)
{
	if (file->is_open || !pp_code_file_open(file))
		return;
	remove_temporary(file);
	if (file->runtime == PP_RUNTIME_OTHER)
		file->runtime = pp_runtimes.announced;
	// Two paths may lead to one file.
	FOR_EACH_FILE(other) {
		if (other != file && other->is_open && other->tail.device == file->tail.device &&
		    other->tail.inode == file->tail.inode) {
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
		add((struct pp_code_file){
			.name = { .folder = memcpy(copy, folder, length + 1), .is_dump = true } });
}

static bool consider_mapping(const struct pp_mapped *mapped, void *context __attribute__((unused)))
{
	if (!pp_runtime_is_wanted(PP_RUNTIME_OTHER))
		return false;
	// The writer of a jitdump maps it, which is how perf finds it too.
	if (mapped->path && !mapped->is_deleted)
		consider_dump(mapped->path);
	pp_gdb_jit_consider(mapped);
	return true;
}

/* Dumps go first: they say more than a map of the same code. */
static void read_files(bool is_last)
{
	bool has_better = pp_runtimes.describes_itself;

	FOR_EACH_FILE(file) {
		if (file->is_open && file->name.is_dump)
			pp_code_file_read(file, is_last);
		has_better |= file->is_open && file->name.is_dump;
	}
	FOR_EACH_FILE(file) {
		file->may_repeat = has_better && !file->name.is_dump;
		if (file->is_open && !file->name.is_dump)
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

static bool is_unknown_code(uint64_t avma)
{
	struct pp_jit_range code;

	// Walks report only their latest address, so the very first report may hide others.
	return avma &&
	       (!known.has_met_code || !pp_jit_ranges_find(&pp_own_unwinder.jit, avma, &code));
}

static uint64_t poll(uint64_t now_ns)
{
	uint64_t avma = pp_modules_take_unknown_address();
	uint64_t age_ns = now_ns - PP_MIN(now_ns, pp_process.start_ns);

	// Most processes never get a file. Unless a walk has met JIT code, looking can wait.
	if (avma || (now_ns >= known.next_look_ns && age_ns >= LOOK_PERIOD_NS)) {
		look_and_read(false);
		known.next_look_ns =
			now_ns + PP_MAX(LOOK_PERIOD_NS, PP_MIN(age_ns / 2, PP_SECOND_NS));
	} else {
		read_files(false);
	}
	known.has_unknown_code |= is_unknown_code(avma);
	known.had_unknown_code |= known.has_unknown_code;
	known.has_met_code |= avma != 0;
	if (known.has_unknown_code && now_ns >= known.next_scan_ns) {
		uint64_t start_ns = pp_now_ns();

		pp_mappings_visit(consider_mapping, NULL);
		// A process may have 60,000 mappings: spend a thousandth of the time on them.
		known.next_scan_ns = start_ns + 1000 * (pp_now_ns() - start_ns);
		known.has_unknown_code = false;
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
	if (!avma && !known.had_unknown_code && pp_now_ns() - pp_process.start_ns < LOOK_PERIOD_NS)
		return;
	look_and_read(is_last);
	known.had_unknown_code |= is_unknown_code(avma);
	if (known.had_unknown_code) {
		pp_mappings_visit(consider_mapping, NULL);
		look_and_read(is_last);
	}
	known.has_unknown_code = known.had_unknown_code = false;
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
	.sampler_after_fork = after_fork,
	.attach = attach,
	.poll = poll,
	.detach = detach,
	.sink_closing = sink_closing,
};
