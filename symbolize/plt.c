/*
 * A stub is named by decoding it: it jumps through a slot of the GOT, and the dynamic relocation of
 * that slot names the target. Linkers order stubs and relocations differently, so the nth stub
 * need not belong to the nth relocation.
 */
#include "symbolize/plt.h"

#include <string.h>

#include "symbolize/dynamic.h"
#include "symbolize/machine_code.h"

struct got_relocation {
	const char *symbol;	/* NULL for an ifunc's IRELATIVE */
	uint64_t resolver_svma; /* for that type, the address of the ifunc resolver */
};

struct pp_plt {
	struct pp_elf_file *file;
	const struct pp_code_decoder *code;
	struct pp_symtab *symtab;
	struct pp_ranges sections; /* the value is its stub_alignment */
	GArray *relocations;	   /* NULL until a stub is asked for */
	/* Indexes into `relocations`, by the GOT slot's address and by the index in .rela.plt. */
	struct pp_ranges by_slot;
	struct pp_ranges by_number;
};

struct pp_plt *pp_plt_create(struct pp_elf_file *file, struct pp_symtab *symtab)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt", NULL };
	struct pp_plt *plt = g_new0(struct pp_plt, 1);
	GElf_Shdr header;

	plt->file = file;
	plt->symtab = symtab;
	plt->code = pp_code_decoder_of(file);
	if (!plt->code)
		return plt;
	/* With no sections a stub may be anywhere, but nothing else jumps through a JUMP_SLOT. */
	if (!file->has_sections)
		pp_ranges_add(&plt->sections, 0, UINT64_MAX,
			      plt->code->stub_alignment(file, NULL, NULL));
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		const char *name =
			gelf_getshdr(section, &header) ? pp_elf_section_name(file, &header) : "";

		if (g_strv_contains(names, name))
			pp_ranges_add(&plt->sections, header.sh_addr,
				      header.sh_addr + header.sh_size,
				      plt->code->stub_alignment(file, &header, name));
	}
	return plt;
}

void pp_plt_destroy(struct pp_plt *plt)
{
	g_clear_pointer(&plt->relocations, g_array_unref);
	pp_ranges_clear(&plt->sections);
	pp_ranges_clear(&plt->by_slot);
	pp_ranges_clear(&plt->by_number);
	g_free(plt);
}

static void read_relocations(struct pp_plt *plt, Elf_Data *entries, Elf_Data *symbols,
			     struct pp_bytes names, bool numbered)
{
	GElf_Rela entry;
	GElf_Sym symbol;

	for (int i = 0; gelf_getrela(entries, i, &entry); i++) {
		uint64_t type = GELF_R_TYPE(entry.r_info);
		struct got_relocation relocation = { 0 };

		if (type == plt->code->ifunc)
			relocation.resolver_svma = entry.r_addend;
		else if ((type == plt->code->jump_slot || type == plt->code->global_data) &&
			 gelf_getsym(symbols, GELF_R_SYM(entry.r_info), &symbol))
			relocation.symbol = pp_elf_string(names, symbol.st_name);
		else
			continue;
		pp_ranges_add(&plt->by_slot, entry.r_offset, entry.r_offset + 1,
			      plt->relocations->len);
		if (numbered)
			pp_ranges_add(&plt->by_number, i, i + 1, plt->relocations->len);
		g_array_append_val(plt->relocations, relocation);
	}
}

static void index_relocations(struct pp_plt *plt)
{
	const struct pp_elf_file *file = plt->file;
	GElf_Shdr header, symbols_header;

	plt->relocations = g_array_new(FALSE, FALSE, sizeof(struct got_relocation));
	if (!file->has_sections) {
		struct pp_dynamic_tables tables = pp_dynamic_tables_of(file);

		read_relocations(plt, tables.plt_relocations, tables.symbols, tables.names, false);
	}
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
		    !(header.sh_flags & SHF_ALLOC))
			continue;

		Elf_Scn *symbols = elf_getscn(file->elf, header.sh_link);

		if (gelf_getshdr(symbols, &symbols_header))
			read_relocations(plt, elf_getdata(section, NULL),
					 elf_getdata(symbols, NULL),
					 pp_elf_linked_strings(file, &symbols_header),
					 !strcmp(pp_elf_section_name(file, &header), ".rela.plt"));
	}
}

static const char *target_of(struct pp_plt *plt, const struct pp_svma_range *found)
{
	if (!found)
		return NULL;

	const struct got_relocation *relocation =
		&g_array_index(plt->relocations, struct got_relocation, found->value);

	return relocation->symbol ?: pp_symtab_function(plt->symtab, relocation->resolver_svma);
}

const char *pp_plt_target(struct pp_plt *plt, uint64_t svma)
{
	const struct pp_svma_range *section = pp_ranges_find(&plt->sections, svma);

	if (!section)
		return NULL;
	if (!plt->relocations)
		index_relocations(plt);

	struct pp_stub stub =
		plt->code->stub_at(plt->file, svma - (svma - section->start) % section->value);

	if (stub.kind == PP_STUB_NONE)
		return NULL;
	return target_of(
		plt, pp_ranges_find(stub.kind == PP_STUB_BY_SLOT ? &plt->by_slot : &plt->by_number,
				    stub.key));
}

const char *pp_plt_slot_target(struct pp_plt *plt, uint64_t svma)
{
	if (!plt->code)
		return NULL;
	if (!plt->relocations)
		index_relocations(plt);
	return target_of(plt, pp_ranges_find(&plt->by_slot, svma));
}
