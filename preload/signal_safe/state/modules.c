#include "preload/signal_safe/state/modules.h"

#include <elf.h>

#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/loader.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"
#include "preload/signal_safe/state/wake.h"
#include "unwind/elf/loaded_elf.h"
#include "unwind/hot.h"

enum { MAX_MODULES = 4096, MAX_PERMANENT_MODULES = 128 };

/* Values of a module's start that are no address. */
enum { FREE, BEING_FILLED };

/* Whether a module's file is to be searched for unwind tables. */
enum { TABLES_UNASKED, TABLES_WANTED, TABLES_SOUGHT };

/* An object that has been announced. */
struct pp_module {
	_Atomic uint64_t start_avma;
	/* These tell it from another object that comes to the same address. */
	uint64_t name_hash, id_hash;
	struct pp_bytes build_id; /* in the object itself */
	struct pp_object_instance instance;
	_Atomic uint32_t tables;
};

static struct {
	_Atomic uint32_t changes; /* rises when an announced object goes, or gets file tables */
	_Atomic uint32_t unloads_under_way;
	_Atomic uint32_t count;
	_Atomic uint64_t unloaded_ns;
	_Atomic uint64_t last_serial;
	_Atomic bool wants_tables;
	uint64_t expected_tableless_avma; /* until the sampler has asked for it */
	bool may_be_stale; /* forked during an unload: the loader may list an object that is gone */
	uint32_t permanent_count;
	uint64_t permanent_biases[MAX_PERMANENT_MODULES];
	struct pp_module modules[MAX_MODULES];
} table;

struct pp_unwinder pp_own_unwinder;

static __thread uint32_t own_unloads_under_way;
static _Atomic uint64_t unknown_avma;

static struct pp_bytes find_note(const struct pp_loaded_object *object, const char *owner,
				 uint32_t type)
{
	struct pp_memory memory = { .target = &pp_own_memory };
	struct pp_elf elf;
	struct pp_extent note = pp_elf_open(&memory, object->start_avma, &elf)
					? pp_elf_note(&elf, owner, type)
					: (struct pp_extent){ 0 };

	return (struct pp_bytes){ (const void *)note.avma, note.size };
}

/* FNV-1a, from any seed. */
static uint64_t hash_bytes(uint64_t hash, struct pp_bytes bytes)
{
	for (size_t i = 0; i < bytes.size; i++)
		hash = (hash ^ ((const uint8_t *)bytes.data)[i]) * UINT64_C(0x100000001b3);
	return hash;
}

static uint64_t name_hash(const struct pp_loaded_object *object)
{
	return hash_bytes(object->end_avma ^ object->eh_frame_hdr_avma << 16,
			  pp_text_bytes(object->name));
}

static bool is_same(const struct pp_module *module, const struct pp_loaded_object *object)
{
	return module->start_avma == object->start_avma && module->name_hash == name_hash(object) &&
	       (module->build_id.size == 0 || (pp_is_readable((uintptr_t)module->build_id.data) &&
					       module->id_hash == hash_bytes(0, module->build_id)));
}

static struct pp_record record_of(const struct pp_loaded_object *object)
{
	return (struct pp_record){
		.type = PP_RECORD_MODULE,
		.module = {
			.start_avma = object->start_avma,
			.end_avma = object->end_avma,
			.bias = object->bias,
			.is_preprof = (uintptr_t)record_of - object->start_avma < object->end_avma - object->start_avma,
			.file.time_ns = pp_clock_ns(CLOCK_REALTIME),
			.path = pp_text_bytes(object->name),
			.build_id = find_note(object, "GNU", NT_GNU_BUILD_ID),
		},
	};
}

/* The vDSO has no file, so its symbols go into the recording. */
static void add_vdso_image(struct pp_module_record *module)
{
	struct pp_memory memory = { .target = &pp_own_memory };
	struct pp_elf elf;

	module->path = pp_text_bytes("[vdso]");
	if (pp_elf_open(&memory, module->start_avma, &elf))
		module->image =
			(struct pp_bytes){ (const void *)module->start_avma, elf.file_size };
}

void pp_modules_announce_copy(uint64_t avma, uint64_t copy_avma, uint64_t size)
{
	struct pp_loaded_object object;

	if (!pp_loader_find(avma, &object))
		return;
	struct pp_record record = record_of(&object);

	record.module.start_avma = copy_avma;
	record.module.end_avma = copy_avma + size;
	record.module.bias += copy_avma - avma;
	pp_queue_put(&record);
}

static bool is_permanent(const struct pp_loaded_object *object)
{
	for (uint32_t i = 0; i < table.permanent_count; i++) {
		if (table.permanent_biases[i] == object->bias)
			return true;
	}
	return false;
}

/* NULL if the table is full. */
static struct pp_module *claim_module(void)
{
	for (uint32_t i = 0; i < MAX_MODULES; i++) {
		struct pp_module *module = &table.modules[i];
		uint64_t expected = FREE;

		if (module->start_avma != FREE ||
		    !atomic_compare_exchange_strong(&module->start_avma, &expected, BEING_FILLED))
			continue;
		/* Raise the count to cover it, unless another thread has raised it further. */
		for (uint32_t count = table.count;
		     count <= i && !atomic_compare_exchange_weak(&table.count, &count, i + 1);)
			continue;
		return module;
	}
	return NULL;
}

/* Returns NULL if the table is full. */
static PP_RARE struct pp_module *announce(const struct pp_loaded_object *object, uint64_t time_ns)
{
	struct pp_record record = record_of(object);
	struct pp_module *module = claim_module();

	record.time_ns = time_ns ?: 1; /* 0 would mean now */
	if (object->start_avma == pp_process.vdso_avma)
		add_vdso_image(&record.module);
	pp_queue_put(&record);
	PP_COMPONENTS_CALL(module_found, object->start_avma, object->end_avma);
	if (module) {
		module->name_hash = name_hash(object);
		module->build_id = record.module.build_id;
		module->id_hash = hash_bytes(0, module->build_id);
		/* A permanent object keeps its number, and so its tables, in a forked child. */
		module->instance = (struct pp_object_instance){
			object->start_avma, object->end_avma, object->bias,
			is_permanent(object) ? 0 : ++table.last_serial
		};
		module->tables = TABLES_UNASKED;
		module->start_avma = object->start_avma;
	}
	return module;
}

/* A time just before that of the sample which is being taken. */
static uint64_t just_now_ns(void)
{
	return pp_now_ns() - PP_MS_NS / 20;
}

/*
 * Two handlers may announce one object, which does no harm. Its record is dated back to the latest
 * unload, since another thread may have a sample in it already.
 */
static struct pp_module *announce_if_new(const struct pp_loaded_object *object)
{
	uint64_t time_ns = table.unloads_under_way > 0 ? just_now_ns() : table.unloaded_ns;

	for (struct pp_module *module = table.modules; module < table.modules + table.count;
	     module++) {
		uint64_t start_avma = object->start_avma;

		if (module->start_avma != start_avma)
			continue;
		/* Only an unload can have put another object here. */
		if ((table.unloads_under_way == 0 && module->name_hash == name_hash(object)) ||
		    is_same(module, object))
			return module;
		atomic_compare_exchange_strong(&module->start_avma, &start_avma, FREE);
		table.changes++;
		time_ns = just_now_ns();
	}
	return announce(object, time_ns);
}

bool pp_modules_add_permanent(uint64_t bias)
{
	if (table.permanent_count == MAX_PERMANENT_MODULES)
		return false;
	table.permanent_biases[table.permanent_count++] = bias;
	return true;
}

bool pp_modules_is_permanent(uint64_t avma)
{
	struct pp_loaded_object object;

	return pp_loader_find(avma, &object) && is_permanent(&object);
}

static PP_RARE bool is_still_mapped(const struct pp_loaded_object *object)
{
	struct pp_memory memory = { .target = &pp_own_memory };
	struct pp_elf elf;

	return pp_elf_open(&memory, object->start_avma, &elf);
}

static bool find_object(void *context __attribute__((unused)), uint64_t avma,
			struct pp_object *object_ret)
{
	struct pp_loaded_object object;

	if (!pp_loader_find_guarded(avma, &object) ||
	    (table.may_be_stale && !is_still_mapped(&object))) {
		atomic_store_explicit(&unknown_avma, avma, memory_order_relaxed);
		return false;
	}
	const struct pp_module *module = announce_if_new(&object);

	*object_ret = (struct pp_object){
		.image = pp_view_in_place(object.start_avma, object.end_avma),
		.eh_frame_hdr_avma = object.eh_frame_hdr_avma,
		.file_tables =
			module ? pp_file_tables_find(&module->instance) : (struct pp_bytes){ 0 },
		.is_permanent = is_permanent(&object),
	};
	return true;
}

bool pp_modules_go_table(uint64_t avma, struct pp_go_table *table_ret)
{
	struct pp_target target = pp_modules_target();
	struct pp_memory memory = { .target = &target };
	struct pp_loaded_object loaded;

	if (!pp_loader_find(avma, &loaded))
		return false;
	struct pp_object object = { .image = pp_view_in_place(loaded.start_avma, loaded.end_avma),
				    .eh_frame_hdr_avma = loaded.eh_frame_hdr_avma,
				    .is_permanent = is_permanent(&loaded) };

	return pp_go_modules_find(&pp_own_unwinder.caches.go_modules, &memory, &object, table_ret);
}

/* Go has its own table, and its .debug_frame says less. */
static PP_RARE void want_tables(void *context __attribute__((unused)), uint64_t avma)
{
	struct pp_loaded_object object;
	struct pp_module *module = pp_loader_find(avma, &object) ? announce_if_new(&object) : NULL;
	uint32_t unasked = TABLES_UNASKED;

	if (!module || module->tables != TABLES_UNASKED)
		return;
	bool is_go = pp_modules_go_table(avma, &(struct pp_go_table){ 0 });

	if (!atomic_compare_exchange_strong(&module->tables, &unasked,
					    is_go ? TABLES_SOUGHT : TABLES_WANTED))
		return;
	table.wants_tables = true;
	pp_wake_now();
}

void pp_modules_expect_tableless(uint64_t avma)
{
	table.expected_tableless_avma = avma;
}

bool pp_modules_take_tableless(struct pp_object_instance *object_ret)
{
	if (table.expected_tableless_avma) {
		want_tables(NULL, table.expected_tableless_avma);
		table.expected_tableless_avma = 0;
	}
	if (!table.wants_tables || !atomic_exchange(&table.wants_tables, false))
		return false;
	for (struct pp_module *module = table.modules; module < table.modules + table.count;
	     module++) {
		uint32_t wanted = TABLES_WANTED;

		/* Copied first: if the entry passes to another object meanwhile, it is unasked
		 * again. */
		if (module->start_avma <= BEING_FILLED || module->tables != TABLES_WANTED)
			continue;
		*object_ret = module->instance;
		if (atomic_compare_exchange_strong(&module->tables, &wanted, TABLES_SOUGHT)) {
			table.wants_tables = true;
			return true;
		}
	}
	return false;
}

void pp_modules_forget_rules(void)
{
	table.changes++;
}

PP_HOT struct pp_target pp_modules_target(void)
{
	return (struct pp_target){
		.find_object = find_object,
		.view = pp_view_own_memory,
		.lacks_table = want_tables,
		/* Odd, and so never 0 when it wraps. */
		.generation = table.unloads_under_way > 0 ? 0 : 2 * table.changes + 1,
		.method = pp_process.settings.unwind,
	};
}

PP_HOT void pp_modules_prefetch(void)
{
	__builtin_prefetch(&table);
}

uint64_t pp_modules_take_unknown_address(void)
{
	return atomic_exchange(&unknown_avma, 0);
}

void pp_modules_begin_unload(void)
{
	own_unloads_under_way++;
	table.unloads_under_way++;
}

void pp_modules_end_unload(void)
{
	table.unloads_under_way--;
	own_unloads_under_way--;
}

void pp_modules_forget_unloaded(void)
{
	table.unloaded_ns = pp_now_ns();
	for (struct pp_module *module = table.modules; module < table.modules + table.count;
	     module++) {
		uint64_t start_avma = module->start_avma;
		struct pp_loaded_object object;

		if (start_avma <= BEING_FILLED ||
		    (pp_loader_find(start_avma, &object) && is_same(module, &object)) ||
		    !atomic_compare_exchange_strong(&module->start_avma, &start_avma, FREE))
			continue;
		table.changes++;
		/* Just before the time that the next object at this address will get. */
		pp_queue_put(&(struct pp_record){ .type = PP_RECORD_MODULE_UNLOAD,
						  .time_ns = table.unloaded_ns - 1,
						  .module.start_avma = start_avma });
	}
}

bool pp_modules_is_unloading(void)
{
	return table.unloads_under_way > 0;
}

uint64_t pp_modules_unloaded_ns(void)
{
	return table.unloaded_ns;
}

/* Walks ask only about the objects that they do not remember, so they get a new generation too. */
void pp_modules_forget_all(void)
{
	for (uint32_t i = 0; i < table.count; i++)
		table.modules[i].start_avma = FREE;
	table.count = 0;
	table.changes++;
}

/* The child's file has to name the objects again. */
static void after_fork(void)
{
	table.may_be_stale |= table.unloads_under_way > own_unloads_under_way;
	table.unloads_under_way = own_unloads_under_way;
	pp_modules_forget_all();
}

const struct pp_component pp_component_modules = { .after_fork = after_fork };
