#include "tests/unit/support/live_stack.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sanitizer/asan_interface.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum { RED_ZONE_BYTES = 128, VIEW_BYTES = 512, TRAP_FLAG = 0x100, MAX_CALLS = 256 };

struct pp_unwinder pp_live_unwinder;

static __thread uint64_t stack_start, stack_end;

static bool find_object(void *context, uint64_t avma, struct pp_object *object_ret)
{
	struct dl_find_object found;

	(void)context;
	if (_dl_find_object((void *)avma, &found) != 0)
		return false;
	uint64_t start = (uint64_t)found.dlfo_map_start, end = (uint64_t)found.dlfo_map_end;

	*object_ret = (struct pp_object){ .image = { found.dlfo_map_start, start, end - start },
					  .eh_frame_hdr_avma = (uint64_t)found.dlfo_eh_frame };
	return true;
}

static bool view(void *context, uint64_t avma, struct pp_view *view_ret)
{
	static __thread unsigned char bytes[VIEW_BYTES];
	struct iovec to = { bytes, sizeof(bytes) }, from = { (void *)avma, sizeof(bytes) };
	ssize_t size = process_vm_readv(getpid(), &to, 1, &from, 1, 0);

	(void)context;
	*view_ret = (struct pp_view){ bytes, avma, size };
	return size >= 8;
}

struct pp_target pp_live_target(enum pp_unwind_method method)
{
	static _Atomic uint32_t generation;
	pthread_attr_t attributes;
	void *start;
	size_t size;

	pthread_getattr_np(pthread_self(), &attributes);
	pthread_attr_getstack(&attributes, &start, &size);
	pthread_attr_destroy(&attributes);
	stack_start = (uint64_t)start;
	stack_end = stack_start + size;
	return (struct pp_target){ .find_object = find_object,
				   .view = view,
				   .generation = ++generation,
				   .method = method };
}

void pp_live_set_stack(struct pp_target *target, uint64_t sp)
{
	uint64_t start = sp - RED_ZONE_BYTES;
	bool is_own = start >= stack_start && start < stack_end;

	target->stack = (struct pp_view){ (void *)start, start, is_own ? stack_end - start : 0 };
	/* A walk may read any word of a stack, the guards between variables too. */
	ASAN_UNPOISON_MEMORY_REGION(target->stack.bytes, target->stack.size);
}

struct pp_walk *pp_live_walk_create(void)
{
	struct pp_walk *walk = malloc(pp_walk_size());

	memset(walk, 0xa5, pp_walk_size());
	*walk = (struct pp_walk){ 0 };
	return walk;
}

__attribute__((noinline)) void pp_live_unwind(struct pp_target *target, struct pp_walk *walk)
{
	ucontext_t context = { 0 };
	struct pp_regs regs;

	getcontext(&context);
	pp_regs_from_context(&regs, &context);
	pp_live_set_stack(target, regs.value[PP_REG_SP]);
	pp_unwind(&pp_live_unwinder, target, &regs, walk);
}

/* The true stack is kept by watching sp, with no help from the unwinder. */
static struct {
	struct pp_target target;
	struct pp_walk *walk;
	struct pp_stepped result;
	uint64_t function, last_pc, last_sp;
	uint32_t outer_depth; /* of the stack under the first call */
	unsigned depth;
	struct {
		uint64_t slot, return_avma;
	} calls[MAX_CALLS];
} run;

__attribute__((no_sanitize("address"))) static void track_calls(uint64_t pc, uint64_t sp)
{
	uint64_t top = *(uint64_t *)sp;

	while (run.depth > 0 && run.calls[run.depth - 1].slot < sp)
		run.depth--;
	if (sp == run.last_sp - 8 && top - run.last_pc - 1 < 15 && top != pc &&
	    (run.depth > 0 || pc == run.function) && run.depth < MAX_CALLS) {
		run.calls[run.depth].slot = sp;
		run.calls[run.depth++].return_avma = top;
	}
	run.last_pc = pc;
	run.last_sp = sp;
}

static bool is_true(const struct pp_walk *walk, uint64_t pc)
{
	const uint64_t *frame = &walk->frames[walk->depth - 1];

	for (unsigned i = 1; i <= run.depth && i < walk->depth; i++) {
		if (*(frame - i) + 1 != run.calls[run.depth - i].return_avma)
			return false;
	}
	if (walk->stop == PP_STOP_ROOT && run.outer_depth == 0)
		run.outer_depth = walk->depth - run.depth;
	return *frame == pc &&
	       (walk->stop != PP_STOP_ROOT || walk->depth == run.outer_depth + run.depth);
}

static void on_step(int number, siginfo_t *info, void *context)
{
	struct pp_stepped *result = &run.result;
	struct pp_regs regs;

	(void)number, (void)info;
	pp_regs_from_context(&regs, context);
	uint64_t pc = regs.value[PP_REG_PC];

	track_calls(pc, regs.value[PP_REG_SP]);
	if (run.depth == 0) {
		if (result->steps > 0)
			((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
		return;
	}
	pp_live_set_stack(&run.target, regs.value[PP_REG_SP]);
	pp_unwind(&pp_live_unwinder, &run.target, &regs, run.walk);
	result->steps++;
	result->reused += run.walk->shared > 0;
	if (!is_true(run.walk, pc) && result->wrong++ == 0)
		result->first_wrong_pc = pc;
	if (run.walk->stop != PP_STOP_ROOT && result->cut++ == 0)
		result->first_cut_pc = pc;
}

static void start_stepping(int number, siginfo_t *info, void *context)
{
	(void)number, (void)info;
	((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] |= TRAP_FLAG;
}

struct pp_stepped pp_live_single_step(enum pp_unwind_method method, void (*function)(void))
{
	struct sigaction action = { .sa_sigaction = on_step, .sa_flags = SA_SIGINFO };

	memset(&run, 0, sizeof(run));
	run.target = pp_live_target(method);
	run.walk = pp_live_walk_create();
	run.function = (uint64_t)function;
	sigaction(SIGTRAP, &action, NULL);
	action.sa_sigaction = start_stepping;
	sigaction(SIGUSR2, &action, NULL);
	raise(SIGUSR2);
	function();
	free(run.walk);
	return run.result;
}
