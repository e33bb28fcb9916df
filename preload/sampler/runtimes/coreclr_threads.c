/*
 * Marks each sample of a CoreCLR thread with what the runtime itself holds true of it.
 *
 * The sampler walks the runtime's list of threads, which has no lock that we could take, and notes
 * where each one's structure is. That may be stale or wrong, so a sample believes a structure only
 * if it holds the sampled thread's id.
 */
#include <time.h>

#include "format/dotnet/clr_contract.h"
#include "preload/sampler/proc/memory.h"
#include "preload/sampler/runtimes/code_file_search.h"
#include "preload/signal_safe/capture/annotate.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/thread.h"
#include "unwind/memory.h"

#define DESCRIPTOR_MAGIC UINT64_C(0x0043414443434e44) /* "DNCCDAC" */

enum { STATE_TRAPPED = 2, LARGEST_JSON = 1 << 20 };

/* Walks are at least so far apart, and take at most this part of the time. */
#define WALK_PERIOD_NS (20 * PP_MS_NS)
enum { WALK_SHARE = 500 };

struct descriptor {
	uint64_t magic;
	uint32_t flags, json_size;
	uint64_t json_avma;
	uint32_t pointer_count, unused;
	uint64_t pointers_avma;
};

static struct pp_clr_contract contract;
static uint64_t store_variable_avma, next_walk_ns;
static _Atomic uint64_t *structures; /* by the low bits of a thread's id */
static _Atomic bool has_missed;

static bool read_field(struct pp_memory *memory, uint64_t avma, uint32_t *value_ret)
{
	uint64_t word = 0;
	bool is_read = pp_memory_word(memory, avma & -UINT64_C(8), &word);

	*value_ret = word >> (avma & 4) * 8;
	return is_read;
}

static void mark_sample(struct pp_thread *thread, const struct pp_unwind_source *source,
			const struct pp_walk *walk, struct pp_annotation *annotation)
{
	uint64_t avma = structures[thread->tid % PP_MAX_THREADS];
	struct pp_memory memory = { .source = source };
	uint32_t tid, state, is_cooperative;

	(void)walk;
	if (annotation->mark != PP_MARK_NONE)
		return;
	if (!avma || !read_field(&memory, avma + contract.os_id, &tid) || tid != thread->tid)
		has_missed = true;
	else if (read_field(&memory, avma + contract.state, &state) &&
		 read_field(&memory, avma + contract.is_cooperative, &is_cooperative))
		annotation->mark = state & STATE_TRAPPED ? PP_MARK_TRAPPED
				   : is_cooperative	 ? PP_MARK_MANAGED
							 : PP_MARK_EXTERNAL;
}

static bool read_contract(const struct descriptor *descriptor)
{
	void *json = descriptor->json_size <= LARGEST_JSON ? pp_map(descriptor->json_size) : NULL;
	bool is_known =
		json && pp_proc_memory_copy(descriptor->json_avma, json, descriptor->json_size) &&
		pp_clr_contract_parse((struct pp_bytes){ json, descriptor->json_size }, &contract);

	if (json)
		pp_unmap(json, descriptor->json_size);
	return is_known && contract.store_index < descriptor->pointer_count;
}

/* A program that is published as one file has the runtime inside, so any module may be it. */
static void look_for_runtime(const struct pp_record *record)
{
	struct descriptor descriptor = { 0 };

	if (record->type != PP_RECORD_MODULE || structures ||
	    !pp_runtime_is_wanted(PP_RUNTIME_CORECLR))
		return;
	uint64_t avma = pp_proc_memory_export(record->module.start_avma, record->module.bias,
					      "DotNetRuntimeContractDescriptor");

	if (!avma || !pp_proc_memory_copy(avma, &descriptor, sizeof(descriptor)) ||
	    descriptor.magic != DESCRIPTOR_MAGIC || !read_contract(&descriptor))
		return;
	store_variable_avma = pp_proc_memory_word(descriptor.pointers_avma +
						  contract.store_index * sizeof(uint64_t));
	structures = pp_map(PP_MAX_THREADS * sizeof(*structures));
	if (structures)
		pp_annotator_add(mark_sample);
}

static uint64_t walk_threads(uint64_t now_ns)
{
	if (!has_missed || now_ns < next_walk_ns)
		return PP_NEVER;
	has_missed = false;
	uint64_t cpu_ns = pp_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	uint64_t link =
		pp_proc_memory_word(pp_proc_memory_word(store_variable_avma) + contract.first_link);

	for (size_t i = 0; link && i < PP_MAX_THREADS; i++, link = pp_proc_memory_word(link)) {
		uint64_t avma = link - contract.next_link;

		structures[pp_proc_memory_word(avma + contract.os_id) % PP_MAX_THREADS] = avma;
	}
	cpu_ns = pp_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
	next_walk_ns = now_ns + PP_MAX(WALK_PERIOD_NS, cpu_ns * WALK_SHARE);
	return PP_NEVER;
}

const struct pp_component pp_component_coreclr_threads = {
	.poll = walk_threads,
	.observe = look_for_runtime,
};
