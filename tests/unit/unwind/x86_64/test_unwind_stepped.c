/*
 * Walks through C libraries that have no tables or no index, at each instruction of a program that
 * is single-stepped. The true stack is known from the calls that it has been seen to make.
 */
#include <sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "outside/arch/arch.h"
#include "outside/stop/procfs.h"
#include "tests/unit/support/built.h"
#include "tests/unit/support/testing.h"
#include "unwind/file/table_loader.h"
#include "unwind/unwinder.h"

enum { MAX_DEPTH = 64, MAX_OBJECTS = 4, PAGE = 4096 };

static const char *const builds[] = { "musl-gcc", "musl-gcc -static", "cc -static" };

struct stepped_thread {
	pid_t tid;
	uint64_t pc, sp; /* before the latest step */
	bool takes_signal;
	unsigned depth;
	struct {
		uint64_t avma, slot; /* the frame lasts until sp is above the slot */
	} callers[MAX_DEPTH];
	struct pp_walk *walk;
};

static struct pp_object objects[MAX_OBJECTS];
static unsigned object_count, step_count, cut_count;
static pid_t stopped_tid;

static void load_tables(struct pp_object *object, const char *path, uint64_t bias)
{
	g_autofree char *bytes = NULL;
	size_t size = 0;

	g_file_get_contents(path, &bytes, &size, NULL);

	const struct pp_target target = { .stack = { (uint8_t *)bytes, 0, size } };
	struct pp_memory memory = { .target = &target };
	struct pp_object_file file;

	if (!pp_object_file_open(&memory, &file))
		return;

	struct pp_table_plan plan = pp_table_plan_make(&file);

	if (plan.size > 0) {
		void *block = g_malloc(plan.size);

		ck_assert(pp_table_plan_load(&plan, &file, bias, block));
		object->file_tables = (struct pp_bytes){ block, plan.size };
	}
}

static void add_object(pid_t pid, uint64_t start, const char *path)
{
	struct pp_object *object = &objects[object_count++];
	uint64_t size = 0, bias = start;
	Elf64_Ehdr header;
	Elf64_Phdr segment;

	ck_assert(pp_procfs_read(pid, start, &header, sizeof(header)));
	if (header.e_type == ET_EXEC)
		bias = 0;
	for (size_t i = 0; i < header.e_phnum; i++) {
		pp_procfs_read(pid, start + header.e_phoff + i * sizeof(segment), &segment,
			       sizeof(segment));
		if (segment.p_type == PT_LOAD)
			size = (bias + segment.p_vaddr + segment.p_filesz - start + PAGE) & -PAGE;
		if (segment.p_type == PT_GNU_EH_FRAME)
			object->eh_frame_hdr_avma = bias + segment.p_vaddr;
	}

	uint8_t *copy = g_malloc0(size);

	for (uint64_t at = 0; at < size; at += PAGE)
		pp_procfs_read(pid, start + at, copy + at, PAGE);
	object->image = (struct pp_view){ copy, start, size };
	load_tables(object, path, bias);
}

static void add_objects(pid_t pid)
{
	g_autofree char *name = g_strdup_printf("/proc/%d/maps", pid);
	g_autofree char *maps = NULL;

	ck_assert(g_file_get_contents(name, &maps, NULL, NULL));

	g_auto(GStrv) lines = g_strsplit(maps, "\n", 0);

	for (char **line = lines; *line; line++) {
		if (strstr(*line, "p 00000000 ") && (strchr(*line, '/') || strstr(*line, "[vdso]")))
			add_object(pid, strtoull(*line, NULL, 16), strpbrk(*line, "/["));
	}
}

static bool find_object(void *context, uint64_t avma, struct pp_object *object_ret)
{
	(void)context;
	for (unsigned i = 0; i < object_count; i++) {
		*object_ret = objects[i];
		if (avma - objects[i].image.base_avma < objects[i].image.size)
			return true;
	}
	return false;
}

static bool view(void *context, uint64_t avma, struct pp_view *view_ret)
{
	static uint8_t bytes[PAGE];

	(void)context;
	*view_ret = (struct pp_view){ bytes, avma & -PAGE, PAGE };
	return pp_procfs_read(stopped_tid, avma & -PAGE, bytes, PAGE);
}

static void push(struct stepped_thread *thread, uint64_t avma, uint64_t slot)
{
	g_assert(thread->depth < MAX_DEPTH);
	thread->callers[thread->depth].avma = avma;
	thread->callers[thread->depth++].slot = slot;
}

static void follow_calls(struct stepped_thread *thread, uint64_t pc, uint64_t sp)
{
	uint64_t top = 0;

	pp_procfs_read(thread->tid, sp, &top, sizeof(top));
	if (thread->takes_signal) {
		push(thread, thread->pc, sp + 8);
		push(thread, top - 1, sp);
	} else if (sp == thread->sp - 8 && top - thread->pc - 2 < 7 && pc - thread->pc > 4) {
		push(thread, top - 1, sp);
	}
	/* vfork pops its return address and pushes it back. */
	while (thread->depth > 0 && thread->callers[thread->depth - 1].slot < sp &&
	       (pc - thread->pc > 15 || thread->callers[thread->depth - 1].slot < sp - 8))
		thread->depth--;
	thread->pc = pc;
	thread->sp = sp;
}

static void check_walk(struct stepped_thread *thread, const struct pp_regs *regs)
{
	static struct pp_unwinder unwinder;
	const struct pp_target target = { .find_object = find_object,
					  .view = view,
					  .generation = 1 };
	const struct pp_walk *walk = thread->walk;

	stopped_tid = thread->tid;
	pp_unwind(&unwinder, &target, regs, thread->walk);

	bool is_true = walk->stop == PP_STOP_ROOT ? walk->depth == thread->depth + 1
						  : walk->depth <= thread->depth + 1;

	for (unsigned i = 1; is_true && i < walk->depth; i++)
		is_true = walk->frames[walk->depth - 1 - i] ==
			  thread->callers[thread->depth - i].avma;
	step_count++;
	cut_count += walk->stop != PP_STOP_ROOT;
	if (!is_true)
		ck_abort_msg("A false stack at %#lx", (unsigned long)thread->pc);
}

/* Returns the program's status. */
static int step_through(pid_t pid)
{
	struct stepped_thread threads[2] = { { .walk = g_malloc0(pp_walk_size()) },
					     { .walk = g_malloc0(pp_walk_size()) } };
	int status;
	pid_t tid = waitpid(pid, &status, 0);

	ptrace(PTRACE_SETOPTIONS, pid, NULL, PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL);
	add_objects(pid);
	for (; tid != pid || WIFSTOPPED(status); tid = waitpid(-1, &status, __WALL)) {
		struct stepped_thread *thread = &threads[tid != pid];
		long signal = WSTOPSIG(status) == SIGUSR1 ? SIGUSR1 : 0;
		struct pp_tracee tracee;
		struct pp_regs regs;

		if (!pp_tracee_load(&tracee, tid))
			continue;
		thread->tid = tid;
		pp_tracee_regs(&tracee, &regs);
		follow_calls(thread, regs.value[PP_REG_PC], regs.value[PP_REG_SP]);
		check_walk(thread, &regs);
		thread->takes_signal = signal != 0;
		ptrace(PTRACE_SINGLESTEP, tid, NULL, signal);
	}
	g_free(threads[0].walk);
	g_free(threads[1].walk);
	return status;
}

/* Waking another CPU for each step would take most of the time. */
static void share_one_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

START_TEST(every_instruction_has_its_true_stack)
{
	g_autofree char *command =
		g_strdup_printf("%s -O2 -o program $S/../libc_tour.c -lm -pthread", builds[_i]);

	pp_built_run(command);
	share_one_cpu();

	pid_t pid = fork();

	if (pid == 0) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execle("./program", "program", NULL, (char *[]){ "TZ=UTC", NULL });
		_exit(1);
	}
	ck_assert_int_eq(step_through(pid), 0);
	ck_assert_uint_gt(step_count, 10000);
	ck_assert_uint_le(cut_count, step_count / 1000); /* such as in _Exit */
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_checked_fixture(tests, pp_built_enter, pp_built_leave);
	tcase_add_loop_test(tests, every_instruction_has_its_true_stack,
			    pp_built_has("musl-gcc") ? 0 : 2, G_N_ELEMENTS(builds));
}
