/*
 * Finds CoreCLR by its contract descriptor, and walks its list of threads for annotators/coreclr.h.
 * The list has no lock that we could take, so what is read may be stale. Context: the sampler.
 */
#include <time.h>

#include "format/dotnet/clr_contract.h"
#include "preload/sampler/proc/memory.h"
#include "preload/signal_safe/annotators/coreclr.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/record_queue.h"
#include "preload/signal_safe/state/runtimes.h"
#include "preload/signal_safe/state/thread.h"
#include "unwind/elf/loaded_elf.h"
#include "unwind/memory/target.h"

#define DESCRIPTOR_MAGIC UINT64_C(0x0043414443434e44) /* "DNCCDAC" */

enum { LARGEST_JSON = 1 << 20 };

/* Walks are at least so far apart, and take at most this part of the time. */
#define WALK_PERIOD_NS (20 * PP_MS_NS)
enum { WALK_SHARE = 500 };

struct clr_descriptor {
	uint64_t magic;
	uint32_t flags, json_size;
	uint64_t json_avma;
	uint32_t pointer_count, unused;
	uint64_t pointers_avma;
};

static struct pp_clr_contract contract;
static uint64_t store_variable_avma, next_walk_ns;
static bool is_found;

static bool read_contract(const struct clr_descriptor *descriptor)
{
	void *json = descriptor->json_size <= LARGEST_JSON ? pp_map(descriptor->json_size) : NULL;
	bool is_known =
		json && pp_proc_memory_copy(descriptor->json_avma, json, descriptor->json_size) &&
		pp_clr_contract_parse((struct pp_bytes){ json, descriptor->json_size }, &contract);

	if (json)
		pp_unmap(json, descriptor->json_size);
	return is_known && contract.store_index < descriptor->pointer_count;
}

static uint64_t find_export(uint64_t start_avma, const char *name)
{
	const struct pp_target target = { .view = pp_proc_memory_view };
	struct pp_memory memory = { .target = &target };
	struct pp_elf elf;

	return pp_elf_open(&memory, start_avma, &elf) ? pp_elf_export(&elf, name) : 0;
}

/* A program that is published as one file has the runtime inside, so any module may be it. */
static void look_for_runtime(const struct pp_record *record)
{
	struct clr_descriptor descriptor = { 0 };

	if (record->type != PP_RECORD_MODULE || is_found ||
	    !pp_runtime_is_wanted(PP_RUNTIME_CORECLR))
		return;
	uint64_t avma = find_export(record->module.start_avma, "DotNetRuntimeContractDescriptor");

	if (!avma || !pp_proc_memory_copy(avma, &descriptor, sizeof(descriptor)) ||
	    descriptor.magic != DESCRIPTOR_MAGIC)
		return;
	if (!read_contract(&descriptor)) {
		pp_note("This .NET describes its threads in a way that preprof does not know, so "
			"their states are told from their stacks alone",
			0);
		return;
	}
	store_variable_avma = pp_proc_memory_word(descriptor.pointers_avma +
						  contract.store_index * sizeof(uint64_t));
	is_found = pp_coreclr_annotator_enable(&contract);
	if (is_found)
		pp_proc_memory_open();
}

static uint64_t walk_threads(uint64_t now_ns)
{
	if (now_ns < next_walk_ns || !pp_coreclr_annotator_take_miss())
		return PP_NEVER;
	uint64_t cpu_ns = pp_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	uint64_t link =
		pp_proc_memory_word(pp_proc_memory_word(store_variable_avma) + contract.first_link);

	for (size_t i = 0; link && i < PP_MAX_THREADS; i++) {
		uint64_t avma = link - contract.link_target;

		pp_coreclr_annotator_set_thread(pp_proc_memory_word(avma + contract.os_id), avma);
		link = pp_proc_memory_word(avma + contract.next_link);
	}
	cpu_ns = pp_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
	next_walk_ns = now_ns + PP_MAX(WALK_PERIOD_NS, cpu_ns * WALK_SHARE);
	return PP_NEVER;
}

const struct pp_component pp_component_coreclr_threads = {
	.poll = walk_threads,
	.observe = look_for_runtime,
};
