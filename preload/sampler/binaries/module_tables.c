#include "preload/sampler/binaries/module_tables.h"

#include <string.h>

#include "preload/blocking/unload_guard.h"
#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/loader.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/state/modules.h"
#include "unwind/elf/loaded_elf.h"

enum { MAX_DYNAMIC_ENTRIES = 1024 };

/* For a caller that holds the unload guard. */
static bool find_object(const struct pp_module_record *module, struct pp_loaded_object *object_ret)
{
	return pp_loader_find(module->start_avma, object_ret) &&
	       object_ret->start_avma == module->start_avma &&
	       object_ret->end_avma == module->end_avma;
}

bool pp_module_is_loaded(const struct pp_module_record *module, const char *name)
{
	struct pp_loaded_object object;

	if (!pp_unload_guard_try())
		return false;
	bool is_loaded = find_object(module, &object) && (!name || strcmp(object.name, name) == 0);

	pp_unload_guard_release();
	return is_loaded;
}

/* Not through /proc, which a jail lacks. */
static bool copy_memory(const struct pp_module_tables *tables, uint64_t avma, void *bytes_ret,
			size_t size)
{
	if (avma < tables->start_avma || avma > tables->end_avma ||
	    size > tables->end_avma - avma || !pp_unload_guard_try())
		return false;
	bool is_there = pp_modules_unloaded_ns() == tables->unloaded_ns;

	for (uint64_t page = avma & -(uint64_t)PP_LEAST_PAGE_BYTES; is_there && page < avma + size;
	     page += PP_LEAST_PAGE_BYTES)
		is_there = pp_is_readable(page);
	if (is_there)
		memcpy(bytes_ret, (const void *)avma, size);
	pp_unload_guard_release();
	return is_there;
}

static const Elf64_Phdr *find_segment(const struct pp_module_tables *tables, uint32_t type)
{
	for (unsigned i = 0; i < tables->segment_count; i++) {
		if (tables->segments[i].p_type == type)
			return &tables->segments[i];
	}
	return NULL;
}

/* glibc adds the load bias to most addresses in the dynamic section. This takes it off again. */
static bool read_entry(const struct pp_module_tables *tables, size_t index, Elf64_Dyn *entry_ret)
{
	const Elf64_Phdr *dynamic = find_segment(tables, PT_DYNAMIC);

	if (!dynamic ||
	    index >= PP_MIN(dynamic->p_filesz / sizeof(*entry_ret), MAX_DYNAMIC_ENTRIES) ||
	    !copy_memory(tables, tables->bias + dynamic->p_vaddr + index * sizeof(*entry_ret),
			 entry_ret, sizeof(*entry_ret)))
		return false;
	if (entry_ret->d_un.d_ptr >= tables->start_avma && entry_ret->d_un.d_ptr < tables->end_avma)
		entry_ret->d_un.d_ptr -= tables->bias;
	return true;
}

/*
 * A table's size is not always stated, so each is taken with the rest of its segment. Linkers put
 * the program's data before these tables, or in another segment. `starts` has an offset for each.
 */
static void want(const struct pp_module_tables *tables, uint64_t svma, uint64_t *starts)
{
	for (unsigned i = 0; i < tables->segment_count; i++) {
		const Elf64_Phdr *segment = &tables->segments[i];

		if (segment->p_type == PT_LOAD && svma - segment->p_vaddr < segment->p_filesz)
			starts[i] = PP_MIN(starts[i], svma - segment->p_vaddr);
	}
}

/* .eh_frame_hdr has 4 bytes of encodings, and then the distance to .eh_frame, in 4 bytes too. */
static void want_unwind_tables(const struct pp_module_tables *tables, uint64_t *starts)
{
	const Elf64_Phdr *index = find_segment(tables, PT_GNU_EH_FRAME);
	int32_t distance;

	if (!index)
		return;
	want(tables, index->p_vaddr, starts);
	if (copy_memory(tables, tables->bias + index->p_vaddr + 4, &distance, sizeof(distance)))
		want(tables, index->p_vaddr + 4 + distance, starts);
}

static void want_symbols(const struct pp_module_tables *tables, uint64_t *starts)
{
	Elf64_Dyn entry;

	for (size_t i = 0; read_entry(tables, i, &entry) && entry.d_tag != DT_NULL; i++) {
		if (entry.d_tag == DT_SYMTAB || entry.d_tag == DT_STRTAB ||
		    entry.d_tag == DT_HASH || entry.d_tag == DT_GNU_HASH ||
		    entry.d_tag == DT_VERSYM)
			want(tables, entry.d_un.d_ptr, starts);
	}
}

static void add_range(struct pp_module_tables *tables, uint64_t offset, uint64_t size)
{
	if (size > 0 && tables->range_count < PP_MAX_SEGMENTS)
		tables->ranges[tables->range_count++] = (struct pp_file_range){ offset, size };
}

static void choose_ranges(struct pp_module_tables *tables, const Elf64_Ehdr *header)
{
	uint64_t starts[PP_MAX_SEGMENTS];

	memset(starts, 0xff, sizeof(starts));
	want_unwind_tables(tables, starts);
	want_symbols(tables, starts);
	add_range(tables, 0, header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr));
	for (unsigned i = 0; i < tables->segment_count; i++) {
		const Elf64_Phdr *segment = &tables->segments[i];

		if (segment->p_type == PT_LOAD)
			tables->file_size =
				PP_MAX(tables->file_size, segment->p_offset + segment->p_filesz);
		if (segment->p_type == PT_NOTE || segment->p_type == PT_DYNAMIC)
			starts[i] = 0;
		if (starts[i] < segment->p_filesz)
			add_range(tables, segment->p_offset + starts[i],
				  segment->p_filesz - starts[i]);
	}
}

static bool has_build_id(const struct pp_module_record *module)
{
	struct pp_memory memory = { .target = &pp_own_memory };
	struct pp_elf elf;

	if (!pp_unload_guard_try())
		return false;
	struct pp_extent note = pp_elf_open(&memory, module->start_avma, &elf)
					? pp_elf_note(&elf, "GNU", NT_GNU_BUILD_ID)
					: (struct pp_extent){ 0 };
	bool has_it = note.size == module->build_id.size &&
		      memcmp((const void *)note.avma, module->build_id.data, note.size) == 0;

	pp_unload_guard_release();
	return has_it;
}

bool pp_module_tables_open(const struct pp_module_record *module, struct pp_module_tables *ret)
{
	Elf64_Ehdr header;

	*ret = (struct pp_module_tables){ .start_avma = module->start_avma,
					  .end_avma = module->end_avma,
					  .bias = module->bias,
					  .unloaded_ns = pp_modules_unloaded_ns() };
	if (!pp_module_is_loaded(module, NULL) || !has_build_id(module) ||
	    !copy_memory(ret, module->start_avma, &header, sizeof(header)) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phnum > PP_MAX_SEGMENTS ||
	    !copy_memory(ret, module->start_avma + header.e_phoff, ret->segments,
			 header.e_phnum * sizeof(Elf64_Phdr)))
		return false;
	ret->segment_count = header.e_phnum;
	choose_ranges(ret, &header);
	return true;
}

/* The part of a file's bytes that is being read. */
struct file_window {
	struct pp_file_range range;
	uint8_t *bytes;
};

static struct pp_file_range overlap(struct pp_file_range one, struct pp_file_range other)
{
	uint64_t start = PP_MAX(one.offset, other.offset);
	uint64_t end = PP_MIN(one.offset + one.size, other.offset + other.size);

	return (struct pp_file_range){ start, end - PP_MIN(start, end) };
}

static void patch(struct file_window window, uint64_t offset, const void *bytes, size_t size)
{
	struct pp_file_range shared = overlap(window.range, (struct pp_file_range){ offset, size });

	if (shared.size > 0)
		memcpy(window.bytes + (shared.offset - window.range.offset),
		       (const uint8_t *)bytes + (shared.offset - offset), shared.size);
}

/* The part of a writable segment that is in none of the ranges is the program's, and reads as 0. */
static bool read_segment(const struct pp_module_tables *tables, const Elf64_Phdr *segment,
			 struct file_window window)
{
	struct pp_file_range wanted = overlap(
		window.range, (struct pp_file_range){ segment->p_offset, segment->p_filesz });
	bool is_writable = segment->p_flags & PF_W;

	for (unsigned i = 0; i < (is_writable ? tables->range_count : 1); i++) {
		struct pp_file_range part =
			is_writable ? overlap(wanted, tables->ranges[i]) : wanted;

		if (part.size > 0 &&
		    !copy_memory(tables,
				 tables->bias + segment->p_vaddr +
					 (part.offset - segment->p_offset),
				 window.bytes + (part.offset - window.range.offset), part.size))
			return false;
	}
	return true;
}

bool pp_module_tables_read(const void *pointer, uint64_t offset, void *bytes_ret, size_t size)
{
	static const uint64_t zero;
	const struct pp_module_tables *tables = pointer;
	const Elf64_Phdr *dynamic = find_segment(tables, PT_DYNAMIC);
	struct file_window window = { { offset, size }, bytes_ret };
	Elf64_Dyn entry;

	memset(bytes_ret, 0, size);
	for (unsigned i = 0; i < tables->segment_count; i++) {
		if (tables->segments[i].p_type == PT_LOAD &&
		    !read_segment(tables, &tables->segments[i], window))
			return false;
	}
	patch(window, offsetof(Elf64_Ehdr, e_shoff), &zero, sizeof(Elf64_Off));
	patch(window, offsetof(Elf64_Ehdr, e_shnum), &zero, sizeof(Elf64_Half));
	patch(window, offsetof(Elf64_Ehdr, e_shstrndx), &zero, sizeof(Elf64_Half));
	if (!dynamic ||
	    overlap(window.range, (struct pp_file_range){ dynamic->p_offset, dynamic->p_filesz })
			    .size == 0)
		return true;
	for (size_t i = 0; read_entry(tables, i, &entry); i++)
		patch(window, dynamic->p_offset + i * sizeof(entry), &entry, sizeof(entry));
	return true;
}
