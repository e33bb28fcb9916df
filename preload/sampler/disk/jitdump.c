#include "preload/sampler/disk/jitdump.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "format/jit/jitdump_write.h"
#include "preload/host/start/run.h"
#include "preload/sampler/main/sampler.h"
#include "preload/signal_safe/pure/text.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/record_queue.h"

enum { BUFFER_SIZE = 64 << 10, FIRST_SLOT_COUNT = 1 << 10 };

/* A move names the code by the index of its load. */
struct slot {
	uint64_t avma;
	uint32_t index, size;
};

static struct dump {
	_Atomic enum { UNTRIED, OPEN, SUSPENDED, OVER } state;
	int fd;
	char *path; /* and the buffer after it */
	uint8_t *buffer;
	size_t buffered_size;
	long marker_avma;
	struct slot *slots;
	size_t slot_count, used_slots;
	uint32_t load_count;
} dump;

static void fail(long error)
{
	pp_note("The jitdump for perf could not be written; the recording does not need it",
		-error);
	if (dump.state == OPEN)
		pp_sys(SYS_close, dump.fd);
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

/* In `folder` itself, or in a folder there that no other image has. Returns a descriptor. */
static long create(const char *folder, bool is_apart)
{
	char own[48] = "";

	if (is_apart)
		pp_format(own, sizeof(own), "/jit-%u-%lu", pp_process.pid, pp_process.start_ns);
	if (!pp_format(dump.path, PATH_MAX, "%s%s", folder, own))
		return -ENAMETOOLONG;
	long error = pp_make_folders(dump.path);

	if (!pp_format(dump.path, PATH_MAX, "%s%s/jit-%u.dump", folder, own, pp_process.pid))
		return -ENAMETOOLONG;
	return error ? error
		     : pp_sys(SYS_openat, AT_FDCWD, dump.path,
			      O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

static long open_dump(const long *arguments)
{
	const char *chosen = pp_process.settings.jitdump_dir;

	(void)arguments;
	if (dump.state != UNTRIED)
		return 0;
	// A jitdump cannot be cut into pieces, and would undo the limit on a rotated recording.
	if (pp_process.settings.no_jitdump || (!chosen && pp_process.settings.rotate_ns)) {
		dump.state = OVER;
		return 0;
	}
	dump.path = pp_map(PATH_MAX + BUFFER_SIZE);
	if (!dump.path) {
		fail(-ENOMEM);
		return 0;
	}
	dump.buffer = (uint8_t *)dump.path + PATH_MAX;

	// CoreCLR in the run's folder, and others in /tmp, would overwrite a file of this name.
	const char *folder = chosen ? chosen : pp_process.run_folder;
	long fd = chosen && __builtin_strcmp(chosen, "/tmp") != 0 ? create(folder, false) : -EEXIST;

	if (fd == -EEXIST)
		fd = create(folder, true);
	if (fd < 0) {
		fail(fd);
		return 0;
	}
	struct pp_jitdump_writer out = writer();

	dump.fd = fd;
	dump.state = OPEN;
	pp_jitdump_write_header(&out, pp_now_ns());
	flush();
	// perf learns of the file from this mapping, and records only those that are executable.
	dump.marker_avma =
		pp_sys(SYS_mmap, 0, PP_PAGE_SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
	if (dump.marker_avma < 0 && chosen)
		pp_note("perf will not find the jitdump, which cannot be mapped as executable",
			-dump.marker_avma);
	return 0;
}

void pp_jitdump_prepare(void)
{
	static _Atomic uint32_t prepared_pid;

	if (dump.state == UNTRIED &&
	    atomic_exchange(&prepared_pid, pp_process.pid) != pp_process.pid)
		pp_sampler_call((struct pp_job){ .run = open_dump });
}

static struct slot *slot_for(struct slot *slots, size_t count, uint64_t avma)
{
	size_t at = (avma * UINT64_C(0x9e3779b97f4a7c15)) >> 32;

	while (slots[at % count].avma != 0 && slots[at % count].avma != avma)
		at++;
	return &slots[at % count];
}

static bool grow_slots(void)
{
	size_t count = PP_MAX(2 * dump.slot_count, FIRST_SLOT_COUNT);
	struct slot *slots = pp_map(count * sizeof(*slots));

	if (!slots)
		return false;
	for (size_t i = 0; i < dump.slot_count; i++) {
		if (dump.slots[i].avma != 0)
			*slot_for(slots, count, dump.slots[i].avma) = dump.slots[i];
	}
	if (dump.slots)
		pp_unmap(dump.slots, dump.slot_count * sizeof(*slots));
	dump.slots = slots;
	dump.slot_count = count;
	return true;
}

static void remember(struct slot code)
{
	if (2 * dump.used_slots >= dump.slot_count && !grow_slots()) {
		fail(-ENOMEM);
		return;
	}
	struct slot *slot = slot_for(dump.slots, dump.slot_count, code.avma);

	dump.used_slots += slot->avma == 0;
	*slot = code;
}

/* Returns what was at `avma`. Its index is 0 if the file has no code there. */
static struct slot forget(uint64_t avma)
{
	if (!dump.slots)
		return (struct slot){ 0 };
	struct slot *slot = slot_for(dump.slots, dump.slot_count, avma), code = *slot;

	slot->index = 0;
	return code;
}

static void write_load(const struct pp_record *load)
{
	struct pp_jitdump_writer out = writer();

	forget(load->code.avma);
	if (load->code.runtime == PP_RUNTIME_CORECLR || load->code.runtime == PP_RUNTIME_OTHER)
		return;
	// Where no sampler could be started, the descriptor would be one of the program's.
	if (pp_on_sampler())
		open_dump(NULL);
	if (dump.state == OPEN && pp_jitdump_write_load(&out, load, dump.load_count + 1))
		remember((struct slot){ load->code.avma, ++dump.load_count,
					pp_jitdump_mapped_size(load) });
}

static void write_move(struct pp_record move)
{
	struct slot code = forget(move.code.avma);
	struct pp_jitdump_writer out = writer();

	if (code.index == 0 || dump.state != OPEN)
		return;
	move.code.size = code.size;
	pp_jitdump_write_move(&out, &move, code.index);
	code.avma = move.code.new_avma;
	remember(code);
}

static void observe(const struct pp_record *record)
{
	if (record->type == PP_RECORD_CODE_LOAD)
		write_load(record);
	else if (record->type == PP_RECORD_CODE_MOVE)
		write_move(*record);
	else if (record->type == PP_RECORD_CODE_UNLOAD)
		forget(record->code.avma);
}

static uint64_t poll(uint64_t now_ns)
{
	(void)now_ns;
	flush();
	return PP_NEVER;
}

static void detach(enum pp_detach_reason reason)
{
	struct pp_jitdump_writer out = writer();
	bool is_last = reason == PP_DETACH_EXIT || reason == PP_DETACH_STOP;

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
	dump.fd = pp_sys(SYS_openat, AT_FDCWD, dump.path,
			 O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC);
	if (dump.fd < 0)
		fail(dump.fd);
	else
		dump.state = OPEN;
}

/* perf gives a child its parent's mappings, so the child's file needs only its own code. */
static void after_fork(void)
{
	if (dump.marker_avma > 0)
		pp_unmap((void *)dump.marker_avma, PP_PAGE_SIZE);
	dump = (struct dump){ 0 };
}

const struct pp_component pp_component_jitdump = {
	.after_fork = after_fork,
	.attach = attach,
	.poll = poll,
	.detach = detach,
	.observe = observe,
};
