#include "preload/host/libc/imports.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "preload/host/libc/interpose.h"
#include "preload/host/libc/symbols.h"
#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/loader.h"
#include "preload/signal_safe/base/sys.h"

struct redirection {
	const Elf64_Dyn *only; /* the dynamic section of the one object, or NULL */
	const char *name;
	void *replacement;
	unsigned count;
	void *wrapped;		   /* what the slots must lead to, or NULL */
	pp_target_chooser *choose; /* in place of the last four, or NULL */
};

struct importer {
	uint64_t bias;
	uint64_t relro_start_avma, relro_end_avma; /* the pages that the loader made read-only */
	uint64_t tags[DT_NUM];			   /* the values of its dynamic section */
	uint64_t relative_count;		   /* the first relocations, which name no symbol */
	const Elf64_Half *versions;		   /* by symbol */
	const Elf64_Verneed *needs;
	bool has_text_relocations;
};

static uint64_t page_of(uint64_t avma)
{
	return avma & -(uint64_t)getpagesize();
}

static bool rewrite(const struct importer *object, uint64_t slot_avma, void *value)
{
	bool is_relro = slot_avma >= object->relro_start_avma && slot_avma < object->relro_end_avma;

	if (is_relro &&
	    pp_sys(mprotect, page_of(slot_avma), getpagesize(), PROT_READ | PROT_WRITE) < 0)
		return false;
	*(void **)slot_avma = value;
	if (is_relro)
		pp_sys(mprotect, page_of(slot_avma), getpagesize(), PROT_READ);
	return true;
}

/* The version of a symbol that the object asks for, or NULL. */
static const char *needed_version(const struct importer *object, size_t symbol)
{
	for (const Elf64_Verneed *need = object->versions ? object->needs : NULL; need;
	     need = need->vn_next ? (const void *)((const char *)need + need->vn_next) : NULL) {
		const Elf64_Vernaux *each = (const void *)((const char *)need + need->vn_aux);

		for (unsigned i = 0; i < need->vn_cnt; i++) {
			if (each->vna_other == object->versions[symbol])
				return (const char *)object->tags[DT_STRTAB] + each->vna_name;
			each = (const void *)((const char *)each + each->vna_next);
		}
	}
	return NULL;
}

/* A slot that is not yet bound leads into its own object, and is bound by the symbol's version. */
static bool leads_to_wrapped(const struct importer *object, const Elf64_Rela *relocation,
			     const struct redirection *wanted)
{
	uint64_t slot_avma = object->bias + relocation->r_offset, value = *(uint64_t *)slot_avma;
	const char *version = needed_version(object, ELF64_R_SYM(relocation->r_info));
	struct pp_loaded_object own;

	if (value == (uintptr_t)wanted->wrapped)
		return true;
	return version && pp_loader_find(slot_avma, &own) && value >= own.start_avma &&
	       value < own.end_avma &&
	       pp_interposer_of(pp_symbol_next(wanted->name, version)) == wanted->wrapped;
}

/* With text relocations, a pointer may lie in a page that is not writable. */
static void choose_for(const struct importer *object, const Elf64_Rela *relocation,
		       const char *name, pp_target_chooser *choose)
{
	uint32_t type = ELF64_R_TYPE(relocation->r_info);
	uint64_t slot_avma = object->bias + relocation->r_offset;
	bool is_pointer = pp_arch_is_pointer(type) && relocation->r_addend == 0 &&
			  slot_avma % sizeof(void *) == 0 && !object->has_text_relocations &&
			  !(object->tags[DT_FLAGS] & DF_TEXTREL);

	if (!is_pointer && !pp_arch_is_import_slot(type))
		return;
	void *target = *(void **)slot_avma, *chosen = choose(name, slot_avma, target);

	if (chosen != target)
		rewrite(object, slot_avma, chosen);
}

static void redirect_table(const struct importer *object, uint64_t table_avma, uint64_t size,
			   size_t first, struct redirection *wanted)
{
	const Elf64_Rela *table = (const void *)table_avma;
	const Elf64_Sym *symbols = (const void *)object->tags[DT_SYMTAB];
	const char *names = (const char *)object->tags[DT_STRTAB];

	for (size_t i = first; i < size / sizeof(*table); i++) {
		const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(table[i].r_info)];

		if (wanted->choose)
			choose_for(object, &table[i], names + symbol->st_name, wanted->choose);
		else if (pp_arch_is_import_slot(ELF64_R_TYPE(table[i].r_info)) &&
			 symbol->st_shndx == SHN_UNDEF &&
			 strcmp(names + symbol->st_name, wanted->name) == 0 &&
			 (!wanted->wrapped || leads_to_wrapped(object, &table[i], wanted)))
			wanted->count += rewrite(object, object->bias + table[i].r_offset,
						 wanted->replacement);
	}
}

static int redirect_object(struct dl_phdr_info *info, size_t size __attribute__((unused)),
			   void *context)
{
	struct redirection *wanted = context;
	struct importer object = { .bias = info->dlpi_addr };
	const Elf64_Dyn *entry = NULL;

	for (const Elf64_Phdr *header = info->dlpi_phdr;
	     header < info->dlpi_phdr + info->dlpi_phnum; header++) {
		uint64_t avma = object.bias + header->p_vaddr;

		// The loader adds the bias to the section's addresses only if it can write there.
		if (header->p_type == PT_DYNAMIC && (header->p_flags & PF_W))
			entry = (const void *)avma;
		if (header->p_type == PT_GNU_RELRO) {
			object.relro_start_avma = page_of(avma);
			object.relro_end_avma = page_of(avma + header->p_memsz);
		}
	}
	if (!entry || entry == _DYNAMIC || (wanted->only && entry != wanted->only))
		return 0;
	for (; entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag == DT_TEXTREL)
			object.has_text_relocations = true;
		else if ((uint64_t)entry->d_tag < DT_NUM)
			object.tags[entry->d_tag] = entry->d_un.d_val;
		else if (entry->d_tag == DT_RELACOUNT)
			object.relative_count = entry->d_un.d_val;
		else if (entry->d_tag == DT_VERSYM)
			object.versions = (const void *)entry->d_un.d_ptr;
		else if (entry->d_tag == DT_VERNEED) // To this one the loader adds no bias.
			object.needs = (const void *)(object.bias + entry->d_un.d_ptr);
	}
	redirect_table(&object, object.tags[DT_RELA], object.tags[DT_RELASZ], object.relative_count,
		       wanted);
	redirect_table(&object, object.tags[DT_JMPREL], object.tags[DT_PLTRELSZ], 0, wanted);
	return 0;
}

unsigned pp_imports_redirect(const void *inside, const char *name, void *replacement)
{
	struct pp_loaded_object object;

	if (inside && !pp_loader_find((uintptr_t)inside, &object))
		return 0;
	struct redirection wanted = { .only = inside ? object.map->l_ld : NULL,
				      .name = name,
				      .replacement = replacement };

	dl_iterate_phdr(redirect_object, &wanted);
	return wanted.count;
}

void pp_imports_wrap(const char *name, void *function, void *wrapper)
{
	dl_iterate_phdr(
		redirect_object,
		&(struct redirection){ .name = name, .replacement = wrapper, .wrapped = function });
}

void pp_imports_choose(pp_target_chooser *choose)
{
	dl_iterate_phdr(redirect_object, &(struct redirection){ .choose = choose });
}

/* Write to one of an object's tables, within one page. */
static bool patch(const struct pp_elf *elf, uint64_t avma, const void *bytes, size_t size)
{
	bool is_writable = pp_elf_segment(elf, avma, PF_W).size > 0;
	int protection = PROT_READ | (pp_elf_segment(elf, avma, PF_X).size > 0 ? PROT_EXEC : 0);

	/* A writable segment may have been made read-only since, so it is left writable. */
	if (pp_sys(mprotect, page_of(avma), getpagesize(), protection | PROT_WRITE) < 0)
		return false;
	memcpy((void *)avma, bytes, size);
	if (!is_writable)
		pp_sys(mprotect, page_of(avma), getpagesize(), protection);
	return true;
}

bool pp_exports_replace(const struct pp_elf *elf, const char *name, const void *replacement)
{
	const Elf64_Sym *symbol = (const void *)pp_elf_export_entry(elf, name);
	uint64_t value = (uintptr_t)replacement - elf->bias;

	return symbol && ELF64_ST_TYPE(symbol->st_info) != STT_GNU_IFUNC &&
	       patch(elf, (uintptr_t)&symbol->st_value, &value, sizeof(value));
}

void pp_exports_hide(const struct pp_elf *elf, const char *name, const char *version)
{
	const struct pp_elf_symbols tables = pp_elf_symbols(elf);
	const Elf64_Sym *symbol = (const void *)pp_elf_symbol_entry(&tables, name, NULL);

	if (!symbol || !tables.versions_avma)
		return;
	const Elf64_Versym *place = (const Elf64_Versym *)tables.versions_avma +
				    (symbol - (const Elf64_Sym *)tables.symbols_avma);
	Elf64_Versym index =
		*place > VER_NDX_GLOBAL ? *place : pp_elf_symbols_version(&tables, version);

	if (index != 0)
		patch(elf, (uintptr_t)place, &(Elf64_Versym){ index | PP_VERSYM_HIDDEN },
		      sizeof(index));
}
