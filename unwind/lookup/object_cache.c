#include "unwind/lookup/object_cache.h"

#include <elf.h>
#include <stdatomic.h>

enum { PAGE_BYTES = 4096, MAX_HEADERS = 256, REMEMBERED_MODULES = 16 };

static bool program_header(struct pp_memory *memory, const struct pp_object *object, unsigned n,
			   Elf64_Phdr *header_ret)
{
	const Elf64_Ehdr *elf = (const Elf64_Ehdr *)object->start_avma;
	uint64_t offset = elf->e_phoff + n * sizeof(*header_ret);

	if (n >= elf->e_phnum || n >= MAX_HEADERS)
		return false;
	if (offset <= PAGE_BYTES - sizeof(*header_ret)) {
		__builtin_memcpy(header_ret, (const char *)elf + offset, sizeof(*header_ret));
		return true;
	}
	/* Tools that edit binaries may move the headers to a segment of their own. */
	return pp_memory_copy(memory, object->start_avma + offset, header_ret,
			      sizeof(*header_ret)) == sizeof(*header_ret);
}

/* What was added to the file's addresses. False if this is not an ELF object. */
static bool load_bias(struct pp_memory *memory, const struct pp_object *object, uint64_t *bias_ret)
{
	Elf64_Phdr header;

	if (__builtin_memcmp((const void *)object->start_avma, ELFMAG, SELFMAG) != 0)
		return false;
	for (unsigned n = 0; program_header(memory, object, n, &header); n++) {
		if (header.p_type == PT_LOAD) {
			*bias_ret = object->start_avma - (header.p_vaddr - header.p_offset);
			return header.p_offset < PAGE_BYTES;
		}
	}
	return false;
}

PP_RARE struct pp_view pp_object_segment(struct pp_memory *memory, const struct pp_object *object,
					 uint64_t avma, uint32_t flags)
{
	Elf64_Phdr header;
	uint64_t bias;

	if (!load_bias(memory, object, &bias))
		return (struct pp_view){ 0 };
	flags |= PF_R;
	for (unsigned n = 0; program_header(memory, object, n, &header); n++) {
		uint64_t start = bias + header.p_vaddr;

		if (header.p_type == PT_LOAD && (header.p_flags & flags) == flags &&
		    avma - start < header.p_filesz && start >= object->start_avma &&
		    start < object->end_avma && header.p_filesz <= object->end_avma - start)
			return (struct pp_view){ (const void *)start, start, header.p_filesz };
	}
	return (struct pp_view){ 0 };
}

PP_RARE uint64_t pp_object_entry(struct pp_memory *memory, const struct pp_object *object)
{
	const Elf64_Ehdr *elf = (const Elf64_Ehdr *)object->start_avma;
	uint64_t bias;

	return load_bias(memory, object, &bias) && elf->e_entry ? bias + elf->e_entry : 0;
}

/*
 * The objects met lately, so that a miss in the rule cache touches neither the loader's lists nor
 * the ELF header. A slot's version is odd while it is written; nobody waits for that to end.
 */
enum { MODULE_WORDS = sizeof(struct pp_indexed_object) / sizeof(uint64_t) };

union module_words {
	struct pp_indexed_object module;
	uint64_t word[MODULE_WORDS];
};

static struct {
	atomic_uint next;
	struct slot {
		atomic_uint version, generation;
		_Atomic uint64_t word[MODULE_WORDS];
	} slot[REMEMBERED_MODULES];
} remembered;

static inline bool recall(struct slot *slot, uint32_t generation, uint64_t avma,
			  struct pp_indexed_object *module_ret)
{
	unsigned version = atomic_load_explicit(&slot->version, memory_order_acquire);
	union module_words copy;

	if (version % 2 != 0 || slot->generation != generation || avma < slot->word[0] ||
	    avma >= slot->word[1])
		return false;
	for (unsigned i = 0; i < MODULE_WORDS; i++)
		copy.word[i] = slot->word[i];
	*module_ret = copy.module;
	return slot->version == version;
}

static void remember(uint32_t generation, const struct pp_indexed_object *module)
{
	struct slot *slot = &remembered.slot[remembered.next++ % REMEMBERED_MODULES];
	union module_words copy = { *module };
	unsigned version = slot->version & ~1u;

	if (!atomic_compare_exchange_strong(&slot->version, &version, version + 1))
		return;
	slot->generation = generation;
	for (unsigned i = 0; i < MODULE_WORDS; i++)
		slot->word[i] = copy.word[i];
	slot->version = version + 2;
}

static PP_RARE bool discover(struct pp_memory *memory, uint64_t avma,
			     struct pp_indexed_object *module_ret)
{
	const struct pp_target *target = memory->target;
	const struct pp_object *object = &module_ret->object;
	struct pp_eh_index *index = &module_ret->index;

	*module_ret = (struct pp_indexed_object){ 0 };
	if (!target->find_object(target->context, avma, &module_ret->object))
		return false;
	struct pp_view segment = pp_object_segment(memory, object, object->eh_frame_hdr_avma, 0);

	if (pp_eh_index_open(&segment, object->eh_frame_hdr_avma, index))
		index->frames = pp_object_segment(memory, object, index->eh_frame_avma, 0);
	if (target->generation != 0)
		remember(target->generation, module_ret);
	return true;
}

PP_HOT void pp_object_cache_prefetch(void)
{
	pp_prefetch(&remembered, 3 * sizeof(struct slot));
}

/* Forgets the slot if its object is no longer there. */
static PP_RARE bool confirm(const struct pp_target *target, struct slot *slot, uint64_t avma,
			    const struct pp_object *object)
{
	struct pp_object now;

	if (target->find_object(target->context, avma, &now) &&
	    now.start_avma == object->start_avma && now.end_avma == object->end_avma &&
	    now.eh_frame_hdr_avma == object->eh_frame_hdr_avma)
		return true;
	slot->generation = 0;
	return false;
}

PP_HOT bool pp_object_cache_recall(const struct pp_target *target, uint64_t avma,
				   struct pp_indexed_object *module_ret)
{
	unsigned used = atomic_load_explicit(&remembered.next, memory_order_relaxed);

	for (unsigned i = 0; target->generation != 0 && i < REMEMBERED_MODULES && i < used; i++) {
		struct slot *slot = &remembered.slot[i];

		if (recall(slot, target->generation, avma, module_ret))
			return module_ret->object.is_permanent ||
			       confirm(target, slot, avma, &module_ret->object);
	}
	return false;
}

PP_RARE bool pp_object_cache_find(struct pp_memory *memory, uint64_t avma,
				  struct pp_indexed_object *module_ret)
{
	return pp_object_cache_recall(memory->target, avma, module_ret) ||
	       discover(memory, avma, module_ret);
}
