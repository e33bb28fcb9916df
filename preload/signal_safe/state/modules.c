#include "preload/signal_safe/state/modules.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <string.h>

#include "preload/host/libc/glibc.h"
#include "preload/host/start/run.h"
#include "preload/sampler/proc/mappings.h"
#include "preload/signal_safe/pure/text.h"
#include "preload/signal_safe/state/module_table.h"
#include "preload/signal_safe/state/record_queue.h"
#include "unwind/hot.h"

struct pp_module_table pp_module_table;

static _Atomic uint64_t unknown_avma;

/* Of a program with gaps between its segments, the loader gives one segment alone. */
bool pp_module_locate(uint64_t avma, struct dl_find_object *found_ret)
{
	if (_dl_find_object((void *)avma, found_ret) != 0)
		return false;
	if (found_ret->dlfo_link_map == pp_module_table.program_map) {
		found_ret->dlfo_map_start = (void *)pp_module_table.program_start_avma;
		found_ret->dlfo_map_end = (void *)pp_module_table.program_end_avma;
	}
	return true;
}

struct headers {
	const Elf64_Phdr *first;
	size_t count;
	uint64_t bias;
};

/* Linkers put the program headers in an object's first page. */
static struct headers headers_of(const struct dl_find_object *found)
{
	const Elf64_Ehdr *header = found->dlfo_map_start;

	if (!pp_is_readable((uintptr_t)header) || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
	    header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) > PP_PAGE_SIZE)
		return (struct headers){ 0 };
	return (struct headers){ (const void *)((const char *)header + header->e_phoff),
				 header->e_phnum, found->dlfo_link_map->l_addr };
}

/* `owner` has four bytes. */
static struct pp_bytes find_note(struct headers headers, const char *owner, uint32_t type)
{
	for (const Elf64_Phdr *part = headers.first; part < headers.first + headers.count; part++) {
		uint64_t avma = headers.bias + part->p_vaddr, pad = part->p_align == 8 ? 7 : 3;

		if (part->p_type != PT_NOTE || part->p_filesz > PP_PAGE_SIZE ||
		    !pp_is_readable(avma) || !pp_is_readable(avma + part->p_filesz - 1))
			continue;
		for (struct pp_cursor notes = pp_cursor_over((const void *)avma, part->p_filesz);
		     notes.left > 0;) {
			uint64_t name_size = pp_cursor_u32(&notes), size = pp_cursor_u32(&notes);
			uint32_t kind = pp_cursor_u32(&notes);
			struct pp_bytes name =
				pp_cursor_take(&notes, ((12 + name_size + pad) & ~pad) - 12);
			struct pp_bytes body = pp_cursor_take(&notes, size);

			if (!notes.failed && kind == type && name.size >= 4 &&
			    memcmp(name.data, owner, 4) == 0)
				return body;
			pp_cursor_take(&notes, -size & pad);
		}
	}
	return (struct pp_bytes){ 0 };
}

static struct pp_bytes build_id_of(struct headers headers)
{
	return find_note(headers, "GNU", NT_GNU_BUILD_ID);
}

bool pp_modules_is_go(uint64_t avma)
{
	enum { GO_BUILD_ID = 4 };
	struct dl_find_object found;

	return pp_module_locate(avma, &found) &&
	       find_note(headers_of(&found), "Go\0", GO_BUILD_ID).data;
}

static uint64_t mix(uint64_t hash, struct pp_bytes bytes)
{
	for (size_t i = 0; i < bytes.size; i++)
		hash = (hash ^ ((const uint8_t *)bytes.data)[i]) * UINT64_C(0x100000001b3);
	return hash;
}

static uint64_t name_hash(const struct dl_find_object *found)
{
	return mix((uintptr_t)found->dlfo_map_end ^ (uintptr_t)found->dlfo_eh_frame << 16,
		   pp_text_bytes(found->dlfo_link_map->l_name));
}

bool pp_module_is_same(const struct pp_module *module, const struct dl_find_object *found)
{
	return module->start_avma == (uintptr_t)found->dlfo_map_start &&
	       module->name_hash == name_hash(found) &&
	       (!module->build_id.data || (pp_is_readable((uintptr_t)module->build_id.data) &&
					   module->id_hash == mix(0, module->build_id)));
}

static void announce(const struct dl_find_object *found, struct pp_bytes build_id, uint64_t time_ns)
{
	uint64_t start_avma = (uintptr_t)found->dlfo_map_start,
		 end_avma = (uintptr_t)found->dlfo_map_end;
	const Elf64_Ehdr *header = found->dlfo_map_start;
	struct pp_record record = {
		.type = PP_RECORD_MODULE,
		.time_ns = time_ns,
		.module = { .start_avma = start_avma,
			    .end_avma = end_avma,
			    .bias = found->dlfo_link_map->l_addr,
			    .is_preprof = (uintptr_t)announce - start_avma < end_avma - start_avma,
			    .path = pp_text_bytes(found->dlfo_link_map->l_name),
			    .build_id = build_id },
	};

	if (start_avma == pp_module_table.vdso_avma) {
		record.module.path = pp_text_bytes("[vdso]");
		record.module.image =
			(struct pp_bytes){ header,
					   header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr) };
	}
	pp_queue_put(&record);
}

void pp_modules_announce_copy(uint64_t avma, uint64_t copy_avma, uint64_t size)
{
	struct dl_find_object found;

	if (pp_module_locate(avma, &found))
		pp_queue_put(&(struct pp_record){
			.type = PP_RECORD_MODULE,
			.module = { .start_avma = copy_avma,
				    .end_avma = copy_avma + size,
				    .bias = found.dlfo_link_map->l_addr + copy_avma - avma,
				    .path = pp_text_bytes(found.dlfo_link_map->l_name),
				    .build_id = build_id_of(headers_of(&found)) },
		});
}

static struct pp_module *free_module(void)
{
	for (uint32_t i = 0; i < PP_MAX_MODULES; i++) {
		uint64_t none = 0;

		if (pp_module_table.modules[i].start_avma == 0 &&
		    atomic_compare_exchange_strong(&pp_module_table.modules[i].start_avma, &none,
						   1)) {
			for (uint32_t count = pp_module_table.count; count <= i;)
				count = atomic_compare_exchange_strong(&pp_module_table.count,
								       &count, i + 1)
						? i + 1
						: count;
			return &pp_module_table.modules[i];
		}
	}
	return NULL;
}

/*
 * Two handlers may announce one object, which does no harm. Its time is that of the latest unload,
 * since another thread may have a sample in it already.
 */
static void notice(const struct dl_find_object *found)
{
	struct pp_module_table *table = &pp_module_table;
	uint64_t time_ns = table->unloads > 0 ? pp_now_ns() - PP_MS_NS / 20 : table->unloaded_ns;

	for (struct pp_module *module = table->modules; module < table->modules + table->count;
	     module++) {
		uint64_t start_avma = (uintptr_t)found->dlfo_map_start;

		if (module->start_avma != start_avma)
			continue;
		/* Only an unload can have put another object here. */
		if ((table->unloads == 0 && module->name_hash == name_hash(found)) ||
		    pp_module_is_same(module, found))
			return;
		atomic_compare_exchange_strong(&module->start_avma, &start_avma, 0);
		table->generation += 2;
		time_ns = pp_now_ns() - PP_MS_NS / 20;
	}
	struct pp_bytes build_id = build_id_of(headers_of(found));
	struct pp_module *module = free_module();

	announce(found, build_id, time_ns ?: 1);
	if (module) {
		module->name_hash = name_hash(found);
		module->build_id = build_id;
		module->id_hash = mix(0, build_id);
		module->start_avma = (uintptr_t)found->dlfo_map_start;
	}
}

static bool was_there_at_start(const struct dl_find_object *found)
{
	for (uint32_t i = 0; i < pp_module_table.first_count; i++) {
		if (pp_module_table.first_biases[i] == found->dlfo_link_map->l_addr)
			return true;
	}
	return false;
}

bool pp_modules_is_permanent(uint64_t avma)
{
	struct dl_find_object found;

	return pp_module_locate(avma, &found) && was_there_at_start(&found);
}

bool pp_modules_find(void *context __attribute__((unused)), uint64_t avma,
		     struct pp_object *object_ret)
{
	struct dl_find_object found;

	if (!pp_module_locate(avma, &found) ||
	    (pp_module_table.may_be_stale && !headers_of(&found).first)) {
		atomic_store_explicit(&unknown_avma, avma, memory_order_relaxed);
		return false;
	}
	notice(&found);
	*object_ret =
		(struct pp_object){ (uintptr_t)found.dlfo_map_start, (uintptr_t)found.dlfo_map_end,
				    (uintptr_t)found.dlfo_eh_frame, was_there_at_start(&found) };
	return true;
}

/* The generation is odd, and so never 0. */
PP_HOT uint32_t pp_modules_generation(void)
{
	return pp_module_table.unloads > 0 ? 0 : pp_module_table.generation;
}

PP_HOT void pp_modules_prefetch(void)
{
	__builtin_prefetch(&pp_module_table);
}

uint64_t pp_modules_take_unknown_address(void)
{
	return atomic_exchange(&unknown_avma, 0);
}

bool pp_unload_guard_try(void)
{
	pp_module_table.is_held = true;
	if (pp_module_table.unloads == 0)
		return true;
	pp_unload_guard_release();
	return false;
}

void pp_unload_guard_release(void)
{
	pp_module_table.is_held = false;
	if (pp_module_table.unloads > 0)
		pp_futex_wake(&pp_module_table.is_held);
}

/* A search for the file that is mapped from `avma` on. */
struct search {
	uint64_t avma;
	char *path; /* has room for PATH_MAX */
	bool is_found;
};

static bool take_path(const struct pp_mapped *mapped, void *context)
{
	struct search *search = context;

	search->is_found = mapped->start_avma == search->avma && mapped->path &&
			   pp_format(search->path, PATH_MAX, "%s", mapped->path);
	return mapped->start_avma < search->avma;
}

/* The loader has no name for the program, and keeps that of a plugin as it was given. */
void pp_modules_resolve_path(struct pp_record *record)
{
	static char path[PATH_MAX];
	struct pp_bytes name = record->module.path;
	uint64_t start_avma = record->module.start_avma;

	if (start_avma == pp_module_table.vdso_avma ||
	    (name.size > 0 && *(const char *)name.data == '/'))
		return;
	struct search search = { start_avma, path, false };

	pp_mappings_visit(take_path, &search);
	bool is_mapped = search.is_found;

	/* Another object may lie there by now, and then the best guess is the starting folder. */
	if (name.size > 0 &&
	    (pp_module_table.unloads > 0 || pp_module_table.unloaded_ns > record->time_ns)) {
		const char *base = (const char *)name.data + name.size;
		size_t length = strlen(path), base_size = 0;

		for (; base_size < name.size && base[-1] != '/'; base--)
			base_size++;
		is_mapped &= length > base_size &&
			     memcmp(path + length - base_size, base, base_size) == 0;
	}
	if (name.size == 0)
		name = pp_text_bytes(pp_module_table.program);
	if (!is_mapped)
		pp_format(path, sizeof(path), "%s/%.*s",
			  *(const char *)name.data == '/' ? "" : pp_process.folder, (int)name.size,
			  (const char *)name.data);
	record->module.path = pp_text_bytes(path);
}

/* The child's file has to name them again, and the walks only ask about what they do not know. */
void pp_modules_after_fork(void)
{
	struct pp_module_table *table = &pp_module_table;

	for (uint32_t i = 0; i < table->count; i++)
		table->modules[i].start_avma = 0;
	table->count = table->is_held = 0;
	table->generation += 2;
}
