#include "symbolize/dynamic.h"

/* The value of the first entry with that tag, or 0. */
static uint64_t entry_value(const struct pp_elf_file *file, uint64_t wanted)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type != PT_DYNAMIC)
			continue;

		struct pp_cursor entries = pp_elf_at(file, segment.p_vaddr);

		for (uint64_t tag; (tag = pp_cursor_u64(&entries)) != DT_NULL;) {
			uint64_t value = pp_cursor_u64(&entries);

			if (tag == wanted)
				return value;
		}
		break;
	}
	return 0;
}

static struct pp_cursor table_at(const struct pp_elf_file *file, uint64_t tag)
{
	uint64_t svma = entry_value(file, tag);

	return svma ? pp_elf_at(file, svma) : pp_cursor_over(NULL, 0);
}

/*
 * Only the hash tables tell how many symbols there are. DT_HASH states it. In DT_GNU_HASH the last
 * symbol ends the chain of the highest bucket, and has the lowest bit of its word set.
 */
static uint64_t count_symbols(const struct pp_elf_file *file)
{
	struct pp_cursor table = table_at(file, DT_HASH);

	if (table.left > 0) {
		pp_cursor_u32(&table);
		return pp_cursor_u32(&table);
	}
	table = table_at(file, DT_GNU_HASH);

	uint32_t buckets = pp_cursor_u32(&table), first_hashed = pp_cursor_u32(&table);
	uint64_t filter_words = pp_cursor_u32(&table), last = 0;

	pp_cursor_take(&table, sizeof(uint32_t) + filter_words * sizeof(uint64_t));
	for (uint32_t i = 0; i < buckets && !table.failed; i++) {
		uint32_t start = pp_cursor_u32(&table);

		last = MAX(last, start);
	}
	if (last < first_hashed)
		return first_hashed;
	pp_cursor_take(&table, (last - first_hashed) * sizeof(uint32_t));
	while (!(pp_cursor_u32(&table) & 1) && !table.failed)
		last++;
	return table.failed ? 0 : last + 1;
}

static Elf_Data *table_data(const struct pp_elf_file *file, uint64_t tag, uint64_t size,
			    Elf_Type type)
{
	struct pp_cursor table = table_at(file, tag);

	if (size == 0 || size > table.left)
		return NULL;
	return elf_getdata_rawchunk(file->elf, table.at - (const uint8_t *)pp_elf_bytes(file).data,
				    size, type);
}

struct pp_dynamic_tables pp_dynamic_tables_of(const struct pp_elf_file *file)
{
	uint64_t count = count_symbols(file);
	struct pp_cursor names = table_at(file, DT_STRTAB);

	return (struct pp_dynamic_tables){
		.symbols = table_data(file, DT_SYMTAB, count * sizeof(Elf64_Sym), ELF_T_SYM),
		.versions = table_data(file, DT_VERSYM, count * sizeof(Elf64_Versym), ELF_T_HALF),
		.plt_relocations =
			table_data(file, DT_JMPREL, entry_value(file, DT_PLTRELSZ), ELF_T_RELA),
		.names = pp_cursor_take(&names, entry_value(file, DT_STRSZ)),
	};
}
