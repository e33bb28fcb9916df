/*
 * A walk of another process, through copies of its memory. The child's stack passes through a
 * second libc that it alone has loaded, so that code and its tables are not to be had in place.
 */
#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/unit/support/testing.h"
#include "unwind/unwinder.h"

enum { MAX_FRAMES = 64, PAGE_BYTES = 4096, COPIES_BYTES = 256 << 20 };

/* What the child says of itself, in shared memory. */
static struct {
	ucontext_t context;
	void *frames[MAX_FRAMES]; /* from backtrace() */
	unsigned depth;
	struct dl_find_object objects[MAX_FRAMES]; /* of each frame */
	void *return_into_own_libc;
} * report;

static pid_t child;
static int childs_memory; /* qemu-user has no process_vm_readv */
static uint8_t *copies;	  /* the free part of the room for images */

static int report_and_stop(const void *key, const void *element)
{
	report->depth = backtrace(report->frames, MAX_FRAMES);
	for (unsigned i = 0; i < report->depth; i++)
		_dl_find_object(report->frames[i], &report->objects[i]);
	report->return_into_own_libc = __builtin_return_address(0);
	getcontext(&report->context);
	raise(SIGSTOP);
	return key != element;
}

static _Noreturn void run_child(void)
{
	void *libc = dlmopen(LM_ID_NEWLM, "libc.so.6", RTLD_NOW);
	__typeof__(bsearch) *search = libc ? dlsym(libc, "bsearch") : NULL;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (search)
		search("", "", 1, 1, report_and_stop);
	_exit(1);
}

static size_t read_child(uint64_t avma, void *bytes_ret, size_t size)
{
	ssize_t done = pread(childs_memory, bytes_ret, size, (off_t)avma);

	return done < 0 ? 0 : done;
}

static bool find_object(void *context, uint64_t avma, struct pp_object *object_ret)
{
	static struct pp_object copied[MAX_FRAMES];

	(void)context;
	for (unsigned i = 0; i < report->depth; i++) {
		uint64_t start = (uint64_t)report->objects[i].dlfo_map_start;
		uint64_t size = (uint64_t)report->objects[i].dlfo_map_end - start;

		if (avma - start >= size)
			continue;
		if (!copied[i].image.bytes) {
			copied[i] = (struct pp_object){
				.image = { copies, start, size },
				.eh_frame_hdr_avma = (uint64_t)report->objects[i].dlfo_eh_frame
			};
			for (uint64_t done = 0; done < size;
			     done += PAGE_BYTES, copies += PAGE_BYTES)
				read_child(start + done, copies, PAGE_BYTES);
		}
		*object_ret = copied[i];
		return true;
	}
	return false;
}

static bool view(void *context, uint64_t avma, struct pp_view *view_ret)
{
	static uint8_t bytes[256];

	(void)context;
	*view_ret = (struct pp_view){ bytes, avma, read_child(avma, bytes, sizeof(bytes)) };
	return view_ret->size >= sizeof(uint64_t);
}

static void *map(size_t size, int flags)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | flags, -1, 0);

	ck_assert_ptr_ne(memory, MAP_FAILED);
	return memory;
}

static void start_child(void)
{
	int status;

	/* Mapped before the fork, so that no copy can lie where the child has the original. */
	copies = map(COPIES_BYTES, MAP_PRIVATE | MAP_NORESERVE);
	report = map(sizeof(*report), MAP_SHARED);
	child = fork();
	ck_assert_int_ge(child, 0);
	if (child == 0)
		run_child();
	ck_assert(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));

	g_autofree char *path = g_strdup_printf("/proc/%d/mem", child);

	childs_memory = open(path, O_RDONLY);
}

static void end_child(void)
{
	close(childs_memory);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
}

/* First with the whole stack read through `view`, then with a copy of its top. */
START_TEST(a_child_is_walked_through_copies_of_its_memory)
{
	static struct pp_unwinder unwinder;
	static uint8_t top[512];
	struct pp_target target = { .find_object = find_object, .view = view, .generation = 1 };
	g_autofree struct pp_walk *walk = g_malloc0(pp_walk_size());
	struct dl_find_object here;
	struct pp_regs regs;

	ck_assert_int_ne(_dl_find_object(report->return_into_own_libc, &here), 0);
	pp_regs_from_context(&regs, &report->context);
	uint64_t sp = regs.value[PP_REG_SP];

	if (_i == 1)
		target.stack = (struct pp_view){ top, sp, read_child(sp, top, sizeof(top)) };
	for (uint32_t round = 0; round < 2; round++) {
		pp_unwind_prefetch(&unwinder, walk, regs.value[PP_REG_PC], top);
		pp_unwind(&unwinder, &target, &regs, walk);
		ck_assert(walk->stop == PP_STOP_ROOT && !walk->by_frame_pointer);
		ck_assert(walk->depth > 4 && walk->depth <= report->depth);
		ck_assert_uint_eq(walk->shared, (uint64_t)round * walk->depth);
		ck_assert_uint_eq(walk->frames[walk->depth - 2] + 1,
				  (uint64_t)report->return_into_own_libc);
		/* From the root, since sanitizers add a frame of their own to backtrace(). */
		for (uint32_t i = 0; i < walk->depth - 1; i++)
			ck_assert_uint_eq(walk->frames[i] + 1,
					  (uint64_t)report->frames[report->depth - 1 - i]);
	}
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_checked_fixture(tests, start_child, end_child);
	tcase_add_loop_test(tests, a_child_is_walked_through_copies_of_its_memory, 0, 2);
}
