#include "preload/sampler/runtimes/gdb_jit.h"

#include <string.h>

#include "preload/blocking/jit_code.h"
#include "preload/sampler/proc/cpu_time.h"
#include "preload/sampler/proc/memory.h"
#include "preload/sampler/record/sinks.h"
#include "preload/sampler/runtimes/jit_list.h"
#include "preload/sampler/runtimes/local_symbol.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/loader.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/modules.h"
#include "preload/signal_safe/state/record_queue.h"
#include "unwind/elf/loaded_elf.h"

#define DESCRIPTOR "__jit_debug_descriptor"

/* After a look, the sampler leaves the lists alone for this many times as long. */
enum { MAX_LISTS = 16, REST_FACTOR = 50 };

/* The payload of `objects`. */
struct considered_object {
	bool is_searched, has_file;
	char path[]; /* with its NUL */
};

static struct pp_range_map objects;
static bool has_unsearched, has_noted_unread;
static uint64_t rest_until_ns;
static unsigned list_count;
static struct followed_list {
	struct pp_jit_list list;
	bool is_permanent; /* its descriptor can be read in place */
} * lists;

void pp_gdb_jit_consider(const struct pp_mapped *mapped)
{
	struct pp_loaded_object loaded;
	struct pp_range range;

	if (!mapped->path || !pp_loader_find(mapped->start_avma, &loaded) ||
	    loaded.start_avma != mapped->start_avma)
		return;
	if (pp_range_map_find(&objects, loaded.start_avma, &range) &&
	    range.start_avma == loaded.start_avma && range.end_avma == loaded.end_avma &&
	    strcmp(((struct considered_object *)range.data)->path, mapped->path) == 0)
		return;
	size_t size = strlen(mapped->path) + 1;
	struct considered_object *object =
		pp_range_map_reserve(&objects, sizeof(*object) + size, pp_map);

	if (!object)
		return;
	object->is_searched = false;
	object->has_file = !mapped->is_deleted;
	memcpy(object->path, mapped->path, size);
	has_unsearched |=
		pp_range_map_insert(&objects, loaded.start_avma, loaded.end_avma, object, pp_map);
}

/*
 * The recording has no use for the table, and perf would misplace it. LLVM may write a jitdump as
 * well, which says more: it has times and lines.
 */
static void describe(const struct pp_record *record)
{
	struct pp_record plain = *record;
	bool is_known = record->type == PP_RECORD_CODE_LOAD && pp_jit_code_is_known(record);

	plain.code.unwinding = (struct pp_bytes){ 0 };
	pp_jit_code_try_register(record);
	if (!is_known)
		pp_sinks_put(&plain);
}

/* An empty list whose library was unloaded gives up its place. */
static struct followed_list *place_for(uint64_t descriptor_avma)
{
	struct followed_list *unused = NULL;

	lists = lists ?: pp_map(MAX_LISTS * sizeof(*lists));
	for (struct followed_list *each = lists; lists && each < lists + list_count; each++) {
		struct pp_loaded_object loaded;

		if (each->list.descriptor_avma == descriptor_avma)
			return each;
		if (!each->list.has_objects && !pp_loader_find(each->list.descriptor_avma, &loaded))
			unused = each;
	}
	return lists && list_count < MAX_LISTS ? &lists[list_count++] : unused;
}

static void follow(uint64_t descriptor_avma)
{
	struct followed_list *place = place_for(descriptor_avma);

	if (!place) {
		pp_note("the process has too many JITs, so the code of some has no names", 0);
		return;
	}
	place->list.descriptor_avma = descriptor_avma;
	place->list.copy = pp_proc_memory_copy;
	place->list.describe = describe;
	place->list.seen_ns = 0;
	place->is_permanent = pp_modules_is_permanent(descriptor_avma);
	rest_until_ns = 0;
}

/* A library that has LLVM linked in, as numba's has, need not export the descriptor. */
static void search(const struct pp_range *range)
{
	const struct considered_object *object = range->data;
	const struct pp_target target = { .view = pp_proc_memory_view };
	struct pp_memory memory = { .target = &target };
	struct pp_elf elf;

	if (!pp_elf_open(&memory, range->start_avma, &elf))
		return;
	uint64_t avma = pp_elf_export(&elf, DESCRIPTOR);
	uint64_t svma = avma || !object->has_file
				? 0
				: pp_local_variable(object->path, DESCRIPTOR,
						    sizeof(struct pp_jit_descriptor));

	avma = svma ? elf.bias + svma : avma;
	if (avma >= range->start_avma && avma <= range->end_avma - sizeof(struct pp_jit_descriptor))
		follow(avma);
}

static void search_new_objects(void)
{
	for (struct pp_range range = { 0 };
	     has_unsearched && pp_range_map_next(&objects, range.end_avma, &range);) {
		struct considered_object *object = range.data;

		if (!object->is_searched)
			search(&range);
		object->is_searched = true;
	}
	has_unsearched = false;
}

static void read_first(void *argument)
{
	uint64_t *word = argument;

	*word = ((const volatile struct pp_jit_descriptor *)*word)->first_avma;
}

/* node, for one, has a descriptor and never uses it. That is to keep no file of /proc open. */
static bool stays_empty(const struct followed_list *followed)
{
	uint64_t word = followed->list.descriptor_avma;

	return followed->is_permanent && !followed->list.has_objects &&
	       pp_sampler_guard_run(read_first, &word) && word == 0;
}

static void look(void)
{
	uint64_t start_ns = pp_now_ns(), cpu_ns = 0;

	for (unsigned i = 0; i < list_count; i++) {
		struct pp_jit_list *list = &lists[i].list;

		if (stays_empty(&lists[i])) {
			list->seen_ns = start_ns;
			continue;
		}
		cpu_ns = cpu_ns ?: pp_sampler_cpu_ns();
		pp_jit_list_look(list, pp_now_ns());
		if (list->unread_objects > 0 && !has_noted_unread)
			pp_note("a JIT has described code to gdb in a form that preprof cannot "
				"read, or "
				"in over 256 MB, so that code has no names",
				0);
		has_noted_unread |= list->unread_objects > 0;
	}
	if (cpu_ns > 0)
		rest_until_ns = start_ns + REST_FACTOR * (pp_sampler_cpu_ns() - cpu_ns);
}

static uint64_t poll(uint64_t now_ns)
{
	search_new_objects();
	if (list_count > 0 && now_ns >= rest_until_ns)
		look();
	return PP_NEVER;
}

static void catch_up(void)
{
	search_new_objects();
	if (list_count > 0)
		look();
}

static void sink_closing(struct pp_sink *sink __attribute__((unused)))
{
	catch_up();
}

static void detach(enum pp_detach_reason reason)
{
	if (!pp_detach_is_final(reason))
		catch_up();
}

static void after_fork(void)
{
	pp_range_map_after_fork(&objects);
	for (unsigned i = 0; i < list_count; i++)
		pp_jit_list_after_fork(&lists[i].list);
	has_noted_unread = false;
	has_unsearched = true;
}

const struct pp_component pp_component_gdb_jit = {
	.sampler_after_fork = after_fork,
	.poll = poll,
	.detach = detach,
	.sink_closing = sink_closing,
};
