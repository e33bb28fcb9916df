#include "preload/sampler/runtimes/jit_object.h"

#include <elf.h>
#include <string.h>

#include "format/common.h"
#include "format/hash.h"
#include "unwind/dwarf/eh_frame.h"

/* An entry of .eh_frame begins with its length. An FDE goes on with the distance to its CIE. */
enum { LENGTH_SIZE = 4, FDE_START_OFFSET = 8, LEAST_FDE_SIZE = 16 };
enum { MAX_NAME_SIZE = 4096, MAX_CIE_SIZE = 256, MAX_FDE_SIZE = 64 << 10, MAX_PROBES = 64 };
enum { UNWINDING_ROOM = 3 * sizeof(uint64_t) + MAX_CIE_SIZE + MAX_FDE_SIZE + LENGTH_SIZE };

struct fde_slot {
	uint64_t start_avma; /* 0 if the slot is free */
	uint64_t fde_avma;
};

struct jit_object {
	struct pp_bytes bytes;
	Elf64_Ehdr header;
	struct pp_bytes symbols, names;
	struct pp_view frames;	/* .eh_frame */
	struct fde_slot *slots; /* a hash table of the FDEs, by the address of their code */
	size_t slot_count;
	uint8_t *unwinding;
};

static size_t slots_for(size_t frames_size)
{
	return 2 * (frames_size / LEAST_FDE_SIZE) + 1;
}

size_t pp_jit_object_room(size_t object_size)
{
	return slots_for(object_size) * sizeof(struct fde_slot) + UNWINDING_ROOM;
}

/* Empty if they do not all lie in `bytes`. */
static struct pp_bytes part_of(struct pp_bytes bytes, uint64_t offset, uint64_t size)
{
	struct pp_cursor cursor = pp_cursor_over(bytes.data, bytes.size);

	pp_cursor_take(&cursor, offset);
	return pp_cursor_take(&cursor, size);
}

/* Copy a structure, which need not be aligned. It is all zeros if it is not there. */
static bool read_at(struct pp_bytes bytes, uint64_t offset, void *item_ret, size_t size)
{
	struct pp_bytes part = part_of(bytes, offset, size);

	memset(item_ret, 0, size);
	if (part.size > 0)
		memcpy(item_ret, part.data, size);
	return part.size > 0;
}

static Elf64_Shdr section_at(const struct jit_object *object, uint64_t index)
{
	Elf64_Shdr section = { 0 };

	if (index < object->header.e_shnum)
		read_at(object->bytes, object->header.e_shoff + index * sizeof(section), &section,
			sizeof(section));
	return section;
}

static struct pp_bytes contents_of(const struct jit_object *object, Elf64_Shdr section)
{
	return part_of(object->bytes, section.sh_offset,
		       section.sh_type == SHT_NOBITS ? 0 : section.sh_size);
}

/* A longer one is cut. */
static struct pp_bytes text_at(struct pp_bytes table, uint64_t offset)
{
	struct pp_bytes text = part_of(
		table, offset, PP_MIN(table.size - PP_MIN(offset, table.size), MAX_NAME_SIZE));
	const char *end = text.size > 0 ? memchr(text.data, 0, text.size) : NULL;

	return end ? (struct pp_bytes){ text.data, end - (const char *)text.data } : text;
}

/* 0 if its section has no address. */
static uint64_t address_of(const struct jit_object *object, const Elf64_Sym *symbol)
{
	if (symbol->st_shndx == SHN_UNDEF)
		return 0;
	if (object->header.e_type != ET_REL || symbol->st_shndx == SHN_ABS)
		return symbol->st_value;
	uint64_t section_avma = section_at(object, symbol->st_shndx).sh_addr;

	return section_avma ? section_avma + symbol->st_value : 0;
}

/* The slot that has this address, or else a free one for it; or NULL. */
static struct fde_slot *slot_of(const struct jit_object *object, uint64_t start_avma)
{
	size_t first = pp_hash_pair(start_avma, 0) >> 32;

	for (size_t i = 0; i < MAX_PROBES; i++) {
		struct fde_slot *slot = &object->slots[(first + i) % object->slot_count];

		if (slot->start_avma == start_avma || slot->start_avma == 0)
			return slot;
	}
	return NULL;
}

static void index_fde(const struct jit_object *object, uint64_t start_avma, uint64_t fde_avma)
{
	struct fde_slot *slot = slot_of(object, start_avma);

	if (slot && slot->start_avma == 0)
		*slot = (struct fde_slot){ start_avma, fde_avma };
}

/* The entry of .eh_frame at `avma`, with its length; or nothing. */
static struct pp_bytes entry_at(const struct pp_view *frames, uint64_t avma)
{
	struct pp_cursor cursor = pp_view_cursor(frames, avma), whole = cursor;
	uint64_t length = pp_cursor_u32(&cursor);

	return pp_cursor_take(&whole, length > 0 ? LENGTH_SIZE + length : 0);
}

/* The copy that gdb gets is not relocated, so its FDEs do not say where their code is. */
static void index_relocated(const struct jit_object *object, struct pp_bytes relocations)
{
	Elf64_Rela relocation;
	Elf64_Sym symbol;

	for (size_t at = 0; read_at(relocations, at, &relocation, sizeof(relocation));
	     at += sizeof(relocation)) {
		read_at(object->symbols, ELF64_R_SYM(relocation.r_info) * sizeof(symbol), &symbol,
			sizeof(symbol));
		if (address_of(object, &symbol))
			index_fde(object, address_of(object, &symbol) + relocation.r_addend,
				  object->frames.base_avma + relocation.r_offset -
					  FDE_START_OFFSET);
	}
}

/* Its CIE, or nothing if that or the FDE is damaged or too large. */
static struct pp_bytes read_fde(const struct pp_view *frames, uint64_t avma, struct pp_fde *fde_ret)
{
	struct pp_bytes entry = entry_at(frames, avma);
	uint32_t distance;

	read_at(entry, LENGTH_SIZE, &distance, sizeof(distance));
	struct pp_bytes cie = entry_at(frames, avma + LENGTH_SIZE - distance);

	return distance > 0 && cie.size > 0 && cie.size <= MAX_CIE_SIZE &&
			       entry.size <= MAX_FDE_SIZE && pp_fde_read(frames, avma, fde_ret)
		       ? cie
		       : (struct pp_bytes){ 0 };
}

static void index_linked(const struct jit_object *object)
{
	const struct pp_view *frames = &object->frames;
	struct pp_fde fde;

	for (uint64_t avma = frames->base_avma, size; (size = entry_at(frames, avma).size) > 0;
	     avma += size) {
		if (read_fde(frames, avma, &fde).size > 0)
			index_fde(object, fde.start_avma, avma);
	}
}

static void index_frames(struct jit_object *object, void *room)
{
	struct pp_bytes names = contents_of(object, section_at(object, object->header.e_shstrndx));
	struct pp_bytes relocations = { 0 };
	uint64_t index = 0;

	for (uint64_t i = 1; i < object->header.e_shnum && index == 0; i++) {
		struct pp_bytes name =
			part_of(names, section_at(object, i).sh_name, sizeof(".eh_frame"));

		index = name.size > 0 && memcmp(name.data, ".eh_frame", name.size) == 0 ? i : 0;
	}
	for (uint64_t i = 1; i < object->header.e_shnum && index > 0; i++) {
		if (section_at(object, i).sh_type == SHT_RELA &&
		    section_at(object, i).sh_info == index)
			relocations = contents_of(object, section_at(object, i));
	}
	Elf64_Shdr section = index > 0 ? section_at(object, index) : (Elf64_Shdr){ 0 };
	struct pp_bytes frames = contents_of(object, section);

	object->frames = (struct pp_view){ frames.data, section.sh_addr, frames.size };
	object->slot_count = slots_for(frames.size);
	object->slots = memset(room, 0, object->slot_count * sizeof(*object->slots));
	object->unwinding = (uint8_t *)(object->slots + object->slot_count);
	if (relocations.size > 0 && object->header.e_type == ET_REL)
		index_relocated(object, relocations);
	else
		index_linked(object);
}

static uint8_t *put(uint8_t *at, const void *data, size_t size)
{
	return (uint8_t *)memcpy(at, data, size) + size;
}

/* A table of the function's FDE alone, which the unwinder moves to wherever the code is. */
static struct pp_bytes unwinding_of(const struct jit_object *object, uint64_t avma, uint64_t size)
{
	const struct fde_slot *slot = slot_of(object, avma);
	struct pp_fde fde;
	struct pp_bytes cie = slot && slot->start_avma == avma
				      ? read_fde(&object->frames, slot->fde_avma, &fde)
				      : (struct pp_bytes){ 0 };

	if (cie.size == 0 || fde.end_avma - fde.start_avma != size)
		return (struct pp_bytes){ 0 };
	struct pp_bytes entry = entry_at(&object->frames, slot->fde_avma);
	const uint64_t sizes[3] = { cie.size + entry.size + LENGTH_SIZE };
	const uint32_t distance = cie.size + LENGTH_SIZE, terminator = 0;
	uint8_t *at = put(put(object->unwinding, sizes, sizeof(sizes)), cie.data, cie.size);
	uint8_t *end = put(put(at, entry.data, entry.size), &terminator, sizeof(terminator));

	put(at + LENGTH_SIZE, &distance, sizeof(distance));
	return (struct pp_bytes){ object->unwinding, end - object->unwinding };
}

static bool find_symbols(struct jit_object *object)
{
	const Elf64_Ehdr *header = &object->header;

	if (!read_at(object->bytes, 0, &object->header, sizeof(*header)) ||
	    memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
	    header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB ||
	    header->e_shentsize != sizeof(Elf64_Shdr) ||
	    !part_of(object->bytes, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)).size)
		return false;
	for (uint64_t i = 0; i < header->e_shnum; i++) {
		Elf64_Shdr section = section_at(object, i);

		if (section.sh_type != SHT_SYMTAB)
			continue;
		object->symbols = contents_of(object, section);
		object->names = contents_of(object, section_at(object, section.sh_link));
		return true;
	}
	return false;
}

bool pp_jit_object_visit(struct pp_bytes bytes, void *room, pp_jit_function_fn *visit,
			 void *context)
{
	struct jit_object object = { .bytes = bytes };
	Elf64_Sym symbol;

	if (!find_symbols(&object))
		return false;
	index_frames(&object, room);
	for (size_t at = 0; read_at(object.symbols, at, &symbol, sizeof(symbol));
	     at += sizeof(symbol)) {
		struct pp_jit_function function = { .avma = address_of(&object, &symbol),
						    .size = symbol.st_size };

		if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || function.avma == 0 ||
		    function.avma + function.size <= function.avma)
			continue;
		function.name = text_at(object.names, symbol.st_name);
		function.unwinding = unwinding_of(&object, function.avma, function.size);
		visit(&function, context);
	}
	return true;
}
