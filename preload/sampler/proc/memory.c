#include "preload/sampler/proc/memory.h"

#include <elf.h>

#include "preload/sampler/wall/probe.h"
#include "preload/signal_safe/pure/text.h"

enum { MOST_ENTRIES = 256, LONGEST_NAME = 64 };

struct exports {
	uint64_t hash_avma, symbols_avma, names_avma;
};

bool pp_proc_memory_copy(uint64_t avma, void *bytes_ret, size_t size)
{
	return pp_proc_memory_read(avma, bytes_ret, size) == size;
}

uint64_t pp_proc_memory_word(uint64_t avma)
{
	uint64_t word = 0;

	return pp_proc_memory_copy(avma, &word, sizeof(word)) ? word : 0;
}

/* The program headers follow the ELF header in the first segment. */
static bool find_exports(uint64_t start_avma, uint64_t bias, struct exports *exports)
{
	Elf64_Ehdr header = { 0 };
	Elf64_Phdr segment = { 0 };
	Elf64_Dyn entries[MOST_ENTRIES] = { 0 };

	if (!pp_proc_memory_copy(start_avma, &header, sizeof(header)))
		return false;
	for (size_t i = 0; segment.p_type != PT_DYNAMIC; i++)
		if (i == PP_MIN(header.e_phnum, MOST_ENTRIES) ||
		    !pp_proc_memory_copy(start_avma + header.e_phoff + i * sizeof(segment),
					 &segment, sizeof(segment)))
			return false;
	if (!pp_proc_memory_copy(bias + segment.p_vaddr, entries,
				 PP_MIN(segment.p_memsz, sizeof(entries))))
		return false;
	for (size_t i = 0; i < MOST_ENTRIES && entries[i].d_tag != DT_NULL; i++) {
		// The loader relocates these where it can write to them.
		uint64_t avma = entries[i].d_un.d_ptr + (entries[i].d_un.d_ptr < bias ? bias : 0);

		if (entries[i].d_tag == DT_GNU_HASH)
			exports->hash_avma = avma;
		else if (entries[i].d_tag == DT_SYMTAB)
			exports->symbols_avma = avma;
		else if (entries[i].d_tag == DT_STRTAB)
			exports->names_avma = avma;
	}
	return exports->hash_avma && exports->symbols_avma && exports->names_avma;
}

static uint64_t value_if_named(const struct exports *exports, uint32_t index, const char *name)
{
	char found[LONGEST_NAME + 1] = "";
	Elf64_Sym symbol = { 0 };

	if (!pp_proc_memory_copy(exports->symbols_avma + index * sizeof(symbol), &symbol,
				 sizeof(symbol)) ||
	    !pp_proc_memory_copy(exports->names_avma + symbol.st_name, found,
				 PP_MIN(pp_text_bytes(name).size + 1, LONGEST_NAME)))
		return 0;
	return __builtin_strcmp(found, name) == 0 && symbol.st_shndx != SHN_UNDEF ? symbol.st_value
										  : 0;
}

uint64_t pp_proc_memory_export(uint64_t start_avma, uint64_t bias, const char *name)
{
	struct {
		uint32_t buckets, first_symbol, filter_words, filter_shift;
	} table = { 0 };
	struct exports exports = { 0 };
	uint32_t hash = 5381;

	for (const char *at = name; *at; at++)
		hash = hash * 33 + (uint8_t)*at;
	if (!find_exports(start_avma, bias, &exports) ||
	    !pp_proc_memory_copy(exports.hash_avma, &table, sizeof(table)) || table.buckets == 0)
		return 0;
	uint64_t buckets_avma =
		exports.hash_avma + sizeof(table) + table.filter_words * UINT64_C(8);
	uint64_t chain_avma = buckets_avma + table.buckets * UINT64_C(4);
	uint32_t index = pp_proc_memory_word(buckets_avma + hash % table.buckets * UINT64_C(4));

	for (size_t i = 0; i < MOST_ENTRIES && index != 0; i++, index++) {
		// The lowest bit of a chain's entry ends it; the others are its symbol's hash.
		uint32_t entry = pp_proc_memory_word(chain_avma +
						     (index - table.first_symbol) * UINT64_C(4));
		uint64_t value = (entry ^ hash) <= 1 ? value_if_named(&exports, index, name) : 0;

		if (value || (entry & 1))
			return value ? bias + value : 0;
	}
	return 0;
}
