#include "tests/unit/support/live_stack.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sanitizer/asan_interface.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/unit/support/stepper.h"

enum { RED_ZONE_BYTES = 128, VIEW_BYTES = 512 };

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
	/* qemu-user has no process_vm_readv. */
	int fd = open("/proc/self/mem", O_RDONLY);
	ssize_t size = pread(fd, bytes, sizeof(bytes), (off_t)avma);

	(void)context;
	close(fd);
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

static struct {
	struct pp_target target;
	struct pp_walk *walk;
	struct pp_stepped result;
	enum pp_live_handicap handicap;
	uint32_t outer_depth; /* of the stack under the first call */
} run;

/* All that is known of a blocked leaf's caller may be its function. */
static bool is_same_function(uint64_t avma, uint64_t other_avma)
{
	struct pp_address_space space = { { .target = &run.target },
					  &pp_live_unwinder.caches,
					  &pp_live_unwinder.jit };
	struct pp_function_bounds function;
	struct pp_instruction call;
	struct pp_code_reader code;

	return pp_space_find_function(&space, avma, &function) &&
	       pp_bounds_hold(&function, other_avma) && pp_space_open_code(&space, avma, &code) &&
	       !pp_code_call_before(&code, avma + 1, &call);
}

static bool is_true(const struct pp_walk *walk, uint64_t pc, const struct pp_true_stack *calls)
{
	const uint64_t *frame = &walk->frames[walk->depth - 1];

	for (unsigned i = 1; i <= calls->depth && i < walk->depth; i++) {
		uint64_t want = calls->return_avma[calls->depth - i] - 1;

		if (*(frame - i) != want && !(i == 1 && run.handicap == PP_LIVE_AS_IF_BLOCKED &&
					      is_same_function(*(frame - i), want)))
			return false;
	}
	if (walk->stop == PP_STOP_ROOT && run.outer_depth == 0)
		run.outer_depth = walk->depth - calls->depth;
	return *frame == pc &&
	       (walk->stop != PP_STOP_ROOT || walk->depth == run.outer_depth + calls->depth);
}

static void walk_at_step(const struct pp_regs *all_regs, const struct pp_true_stack *calls)
{
	struct pp_stepped *result = &run.result;
	struct pp_regs regs = *all_regs;
	uint64_t pc = regs.value[PP_REG_PC];

	if (run.handicap == PP_LIVE_AS_IF_BLOCKED)
		pp_regs_from_wait(&regs, regs.value[PP_REG_SP], pc);
	pp_live_set_stack(&run.target, regs.value[PP_REG_SP]);
	pp_unwind(&pp_live_unwinder, &run.target, &regs, run.walk);
	result->steps++;
	result->reused += run.walk->shared > 0;
	if (!is_true(run.walk, pc, calls) && result->wrong++ == 0)
		result->first_wrong_pc = pc;
	if (run.walk->stop != PP_STOP_ROOT && result->cut++ == 0)
		result->first_cut_pc = pc;
}

static bool find_object_without_tables(void *context, uint64_t avma, struct pp_object *object_ret)
{
	bool is_found = find_object(context, avma, object_ret);

	object_ret->eh_frame_hdr_avma = 0;
	return is_found;
}

struct pp_stepped pp_live_single_step(enum pp_live_handicap handicap, void (*function)(void))
{
	memset(&run, 0, sizeof(run));
	run.handicap = handicap;
	run.target = pp_live_target(PP_UNWIND_AUTO);
	if (handicap == PP_LIVE_WITHOUT_TABLES)
		run.target.find_object = find_object_without_tables;
	run.walk = pp_live_walk_create();
	pp_step_through(function, walk_at_step);
	free(run.walk);
	return run.result;
}
