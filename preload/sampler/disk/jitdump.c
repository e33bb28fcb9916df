#include "preload/sampler/disk/jitdump.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "format/jit/jitdump.h"
#include "format/jit/jitdump_write.h"
#include "format/stream/machine.h"
#include "format/text.h"
#include "preload/blocking/files.h"
#include "preload/blocking/run_folder.h"
#include "preload/blocking/sys.h"
#include "preload/sampler/disk/file.h"
#include "preload/sampler/record/catalog.h"
#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/base/sampler_stack.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"

enum {
	BUFFER_SIZE = 64 << 10,
	REOPEN_FLAGS = O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC
};

static struct jitdump_file {
	enum { UNTRIED, OPEN, SUSPENDED, OVER } state;
	int fd;
	uint64_t inode;
	bool is_apart; /* it is in a folder that no other image has */
	uint8_t *buffer;
	size_t buffered_size;
	long marker_avma; /* where it is mapped, for perf to see */
	/*
	 * A move names the code by the index of its load. Loads up to `last_inherited_index` are in
	 * the dump of a parent, and not in this one.
	 */
	uint32_t last_index, last_inherited_index;
} dump;

static void fail(long error)
{
	pp_note("The jitdump for perf could not be written; the recording does not need it",
		pp_path_errno(error));
	if (dump.state == OPEN)
		pp_sys(close, dump.fd);
	dump.state = OVER;
}

static void flush(void)
{
	long error = dump.state == OPEN && dump.buffered_size > 0
			     ? pp_write_all(dump.fd, dump.buffer, dump.buffered_size)
			     : 0;

	dump.buffered_size = 0;
	if (error)
		fail(error);
}

static void append(void *context, const void *bytes, size_t size)
{
	(void)context;
	for (size_t part; size > 0; size -= part, bytes = (const uint8_t *)bytes + part) {
		part = PP_MIN(size, BUFFER_SIZE - dump.buffered_size);
		__builtin_memcpy(dump.buffer + dump.buffered_size, bytes, part);
		dump.buffered_size += part;
		if (dump.buffered_size == BUFFER_SIZE)
			flush();
	}
}

static struct pp_jitdump_writer writer(void)
{
	return (struct pp_jitdump_writer){ append, NULL, pp_process.pid, PP_JITDUMP_OUR_MARK };
}

static long open_folder(void)
{
	const char *chosen = pp_process.settings.jitdump_dir;
	long parent = chosen ? pp_run_folder_open_chosen(chosen) : pp_run_folder_open_own(NULL);
	char name[48];

	if (parent < 0 || !dump.is_apart)
		return parent;
	pp_format(name, sizeof(name), "jit-%u-%lu", pp_process.pid, pp_process.start_ns);
	long folder =
		dump.state == UNTRIED ? pp_library_file_calls.make_folder(parent, name, 0700) : 0;

	folder = folder ?: pp_library_file_calls.open(parent, name, O_DIRECTORY | O_NOFOLLOW);
	pp_sys(close, parent);
	return folder;
}

/* Create the file, or open it again for a new sampler. Returns a descriptor. */
static long open_file(void)
{
	long folder = open_folder();
	char name[32];

	if (folder < 0)
		return folder;
	pp_format(name, sizeof(name), "jit-%u.dump", pp_process.pid);
	long fd = dump.state == UNTRIED ? pp_create_file(folder, name, O_RDWR)
					: pp_sys(openat, folder, name, REOPEN_FLAGS);
	struct stat status = { 0 };

	pp_sys(close, folder);
	if (fd < 0)
		return fd;
	pp_sys(fstat, fd, &status);
	if (dump.state == UNTRIED)
		dump.inode = status.st_ino;
	if (status.st_ino == dump.inode)
		return fd;
	/* The folder's owner has put another file in its place. */
	pp_sys(close, fd);
	return -ENOENT;
}

void pp_jitdump_open(void)
{
	const char *chosen = pp_process.settings.jitdump_dir;

	if (dump.state != UNTRIED)
		return;
	// A jitdump cannot be cut into pieces, and would undo the limit on a rotated recording.
	if (pp_process.settings.no_jitdump || (!chosen && pp_process.settings.rotate_ns)) {
		dump.state = OVER;
		return;
	}
	dump.buffer = pp_map(BUFFER_SIZE);
	if (!dump.buffer) {
		fail(-ENOMEM);
		return;
	}
	// CoreCLR in the run's folder, and others in /tmp, would overwrite a file of this name.
	dump.is_apart = !chosen || __builtin_strcmp(chosen, "/tmp") == 0;
	long fd = open_file();

	if (fd == -EEXIST && !dump.is_apart) {
		dump.is_apart = true;
		fd = open_file();
	}
	if (fd < 0) {
		fail(fd);
		return;
	}
	struct pp_jitdump_writer out = writer();

	dump.fd = fd;
	dump.state = OPEN;
	pp_jitdump_write_header(&out, PP_OWN_MACHINE, pp_now_ns());
	flush();
	// perf learns of the file from this mapping, and records only those that are executable.
	dump.marker_avma =
		pp_sys(mmap, 0, PP_LEAST_PAGE_BYTES, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
	if (dump.marker_avma < 0 && chosen)
		pp_note("perf will not find the jitdump, which cannot be mapped as executable",
			-dump.marker_avma);
}

/* The catalog has seen each record before, and keeps what a later move needs. */
static void write_load(const struct pp_record *load)
{
	struct pp_jitdump_writer out = writer();

	/* perf reads their own files. */
	if (load->code.runtime == PP_RUNTIME_CORECLR || load->code.runtime == PP_RUNTIME_CPYTHON ||
	    load->code.runtime == PP_RUNTIME_OTHER)
		return;
	/* Where no sampler could be started, the descriptor would be one of the program's. */
	if (pp_on_sampler())
		pp_jitdump_open();
	if (dump.state != OPEN || !pp_jitdump_write_load(&out, load, dump.last_index + 1))
		return;
	struct pp_dumped_code *dumped = pp_catalog_dumped(load->code.avma);

	dump.last_index++;
	if (dumped)
		*dumped = (struct pp_dumped_code){ dump.last_index, pp_jitdump_mapped_size(load) };
}

static void write_move(struct pp_record move)
{
	const struct pp_dumped_code *dumped = pp_catalog_dumped(move.code.new_avma);
	struct pp_jitdump_writer out = writer();

	if (dump.state != OPEN || !dumped || dumped->index <= dump.last_inherited_index)
		return;
	move.code.size = dumped->size;
	pp_jitdump_write_move(&out, &move, dumped->index);
}

static void observe(const struct pp_record *record)
{
	if (record->type == PP_RECORD_CODE_LOAD && !(record->code.flags & PP_CODE_IS_BYTECODE))
		write_load(record);
	else if (record->type == PP_RECORD_CODE_MOVE)
		write_move(*record);
}

static void unmap_marker(void)
{
	if (dump.marker_avma > 0)
		pp_unmap((void *)dump.marker_avma, PP_LEAST_PAGE_BYTES);
	dump.marker_avma = 0;
}

static uint64_t poll(uint64_t now_ns)
{
	(void)now_ns;
	flush();
	if (dump.state == OPEN && pp_file_is_released() && !pp_process.settings.jitdump_dir) {
		fail(-EBUSY);
		unmap_marker();
	}
	return PP_NEVER;
}

static void detach(enum pp_detach_reason reason)
{
	struct pp_jitdump_writer out = writer();
	bool is_last = pp_detach_is_final(reason);

	if (dump.state == OPEN && is_last)
		pp_jitdump_write_close(&out, pp_now_ns());
	flush();
	if (dump.state == OPEN && reason != PP_DETACH_EXEC)
		dump.state = is_last ? OVER : SUSPENDED;
}

static void attach(void)
{
	if (dump.state != SUSPENDED)
		return;
	dump.fd = open_file();
	if (dump.fd < 0)
		fail(dump.fd);
	else
		dump.state = OPEN;
}

/* perf gives a child its parent's mappings, so the child's file needs only its own code. */
static void after_fork(void)
{
	unmap_marker();
	dump = (struct jitdump_file){ .last_index = dump.last_index,
				      .last_inherited_index = dump.last_index };
}

const struct pp_component pp_component_jitdump = {
	.sampler_after_fork = after_fork,
	.attach = attach,
	.poll = poll,
	.detach = detach,
	.observe = observe,
};
