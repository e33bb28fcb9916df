/*
 * With most collectors a pause is a collection. ZGC and Shenandoah pause several times in a cycle,
 * and ZGC's cycles overlap, so each of their pauses is recorded with the number of its cycle: the
 * one that -Xlog:gc prints. No interface gives it, but the VM thread has it while it runs a pause.
 */
#include "preload/host/runtimes/hotspot_gc.h"
#include "preload/host/libc/interpose.h"

#include <limits.h>
#include <pthread.h>
#include <string.h>

#include "interpreters/hotspot/tables.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/loader.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/base/sys.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"

/* The fields of HotSpot's NamedThread, which follow those of Thread. */
struct vm_named_thread {
	uint64_t name_avma, processed_thread_avma;
	uint32_t gc_id; /* UINT32_MAX outside a collection, as in the pause for a heap dump */
};

enum { LARGEST_THREAD = 4096 };

static bool has_cycles, has_searched;
static const struct vm_named_thread *vm_thread;
static const uint32_t *collection_count; /* until `vm_thread` has given a number */
static uint64_t pause_start_ns;

static bool is_vm_thread(const struct vm_named_thread *fields)
{
	static const char wanted[] = "VM Thread";
	struct pp_memory memory = { .target = &pp_own_memory };
	char name[sizeof(wanted)];

	return fields->name_avma && fields->name_avma % sizeof(uint64_t) == 0 &&
	       pp_memory_copy(&memory, fields->name_avma, name, sizeof(name)) == sizeof(name) &&
	       memcmp(name, wanted, sizeof(name)) == 0;
}

PP_IMPORT(pthread_getspecific);

/* HotSpot keeps the current Thread under a pthread key. The fields are known by the name. */
static const struct vm_named_thread *find_vm_thread(void)
{
	struct pp_memory memory = { .target = &pp_own_memory };
	struct vm_named_thread fields;

	for (pthread_key_t key = 0; key < PTHREAD_KEYS_MAX; key++) {
		uint64_t start_avma = (uintptr_t)PP_REAL(pthread_getspecific)(key);

		for (uint64_t avma = start_avma;
		     start_avma && avma < start_avma + LARGEST_THREAD &&
		     pp_memory_copy(&memory, avma, &fields, sizeof(fields)) == sizeof(fields);
		     avma += sizeof(uint64_t))
			if (is_vm_thread(&fields))
				return (const struct vm_named_thread *)avma;
	}
	return NULL;
}

static bool open_jvm(pp_jvmti *env, struct pp_memory *memory, struct pp_elf *jvm_ret)
{
	struct pp_loaded_object object;

	return pp_loader_find((uintptr_t)*env, &object) &&
	       pp_elf_open(memory, object.start_avma, jvm_ret);
}

/* Where the count of the collections that have begun lies; NULL until there is a heap. */
static const uint32_t *find_collection_count(const struct pp_elf *jvm)
{
	struct count_place {
		uint64_t heap_field;
		uint16_t offset;
	} place = { 0 };
	static const struct pp_vm_query queries[] = {
		PP_VM_QUERY(struct count_place, heap_field, "Universe", "_collectedHeap"),
		PP_VM_QUERY(struct count_place, offset, "CollectedHeap", "_total_collections"),
	};
	uint64_t heap;

	pp_vm_ask(jvm, queries, PP_COUNT_OF(queries), &place);
	return pp_memory_word(jvm->memory, place.heap_field, &heap) && heap && place.offset
		       ? (const uint32_t *)(heap + place.offset)
		       : NULL;
}

static void search(pp_jvmti *env)
{
	struct pp_own_scan scan;
	struct pp_target target = { .view = pp_view_own_memory,
				    .context = pp_own_scan_begin(&scan) };
	struct pp_memory memory = { .target = &target };
	struct pp_elf jvm;

	has_searched = true;
	vm_thread = find_vm_thread();
	collection_count = open_jvm(env, &memory, &jvm) ? find_collection_count(&jvm) : NULL;
	if (!vm_thread && !collection_count)
		pp_note("This JVM does not show which cycle a pause belongs to, so its pauses are "
			"counted but its collections are not",
			0);
}

static int64_t current_cycle(pp_jvmti *env)
{
	if (!has_searched)
		search(env);
	if (vm_thread && vm_thread->gc_id != UINT32_MAX) {
		collection_count = NULL;
		return vm_thread->gc_id;
	}
	// The ZGC of JDK 11 has dropped the number by now. Its cycles do not overlap.
	return collection_count ? (int64_t)*collection_count - 1 : PP_UNKNOWN;
}

void pp_hotspot_pause_start(pp_jvmti *env)
{
	(void)env;
	pause_start_ns = pp_now_ns();
}

void pp_hotspot_pause_finish(pp_jvmti *env)
{
	uint64_t now_ns = pp_now_ns();

	if (!pp_is_active())
		return;
	if (has_cycles)
		pp_queue_put(&(struct pp_record){
			.type = PP_RECORD_PAUSE,
			.time_ns = now_ns,
			.pause = { .runtime = PP_RUNTIME_HOTSPOT,
				   .start_ns = pause_start_ns,
				   .tid = pp_sys(gettid),
				   .cycle = pp_known(current_cycle(env)) },
		});
	else
		pp_queue_put(&(struct pp_record){
			.type = PP_RECORD_COLLECTION,
			.time_ns = now_ns,
			.collection = { .runtime = PP_RUNTIME_HOTSPOT,
					.start_ns = pause_start_ns,
					.tid = pp_sys(gettid),
					.type = PP_COLLECTION_BLOCKING },
		});
}

static bool collector_has_cycles(pp_jvmti *env)
{
	struct pp_own_scan scan;
	struct pp_target target = { .view = pp_view_own_memory,
				    .context = pp_own_scan_begin(&scan) };
	struct pp_memory memory = { .target = &target };
	struct pp_elf jvm;

	if (!open_jvm(env, &memory, &jvm))
		return false;
	const bool *z = (const bool *)pp_vm_flag(&jvm, "UseZGC"),
		   *shenandoah = (const bool *)pp_vm_flag(&jvm, "UseShenandoahGC");

	return (z && *z) || (shenandoah && *shenandoah);
}

void pp_hotspot_gc_listen(pp_jvmti *env)
{
	if (!(pp_process.settings.events & PP_EVENTS_COLLECTIONS) ||
	    !pp_jvmti_ask_for(env, PP_JVMTI_CAN_SEE_COLLECTIONS))
		return;
	has_cycles = collector_has_cycles(env);
	pp_jvmti_enable(env, PP_JVMTI_COLLECTION_START);
	pp_jvmti_enable(env, PP_JVMTI_COLLECTION_FINISH);
}
