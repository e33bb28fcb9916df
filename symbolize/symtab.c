#include "symbolize/symtab.h"

#include <string.h>

#include "symbolize/dynamic.h"

/* The bit of a .gnu.version entry that marks a symbol kept only for old programs. */
enum { VERSION_HIDDEN = 0x8000 };

struct code_symbol {
	const char *name;
	const char *best_alias; /* once it has been chosen */
	const char *source;	/* see pp_symtab_source */
	uint8_t binding;
	bool dynamic;
	bool versioned, obsolete;
	bool is_resolver; /* of an ifunc */
};

struct pp_symtab {
	GArray *symbols;
	struct pp_ranges functions;
	struct pp_ranges labels; /* symbols of size zero, each up to the end of its section */
	GHashTable *externals;	 /* the names that belong to no source file, once needed */
	GHashTable *exports;	 /* addresses by name, once needed */
	bool has_ada;
};

struct pp_symtab *pp_symtab_create(void)
{
	struct pp_symtab *symtab = g_new0(struct pp_symtab, 1);

	symtab->symbols = g_array_new(FALSE, FALSE, sizeof(struct code_symbol));
	return symtab;
}

void pp_symtab_destroy(struct pp_symtab *symtab)
{
	g_array_unref(symtab->symbols);
	pp_ranges_clear(&symtab->functions);
	pp_ranges_clear(&symtab->labels);
	g_clear_pointer(&symtab->externals, g_hash_table_unref);
	g_clear_pointer(&symtab->exports, g_hash_table_unref);
	g_free(symtab);
}

static Elf_Data *find_versions(Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_GNU_versym)
			return elf_getdata(section, NULL);
	return NULL;
}

static bool may_be_code(const GElf_Sym *entry)
{
	int type = GELF_ST_TYPE(entry->st_info);

	return entry->st_shndx != SHN_UNDEF && entry->st_shndx != SHN_ABS &&
	       (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE);
}

/* On arm64, $x marks where instructions start and $d where data does. A dot and more may follow. */
static bool is_mapping_symbol(const char *name)
{
	return name[0] == '$' && (name[1] == 'x' || name[1] == 'd') &&
	       (name[2] == 0 || name[2] == '.');
}

/* `versions` is NULL, or has an entry for each symbol. */
static void add_table(struct pp_symtab *symtab, struct pp_elf_file *file, Elf_Data *entries,
		      struct pp_bytes names, Elf_Data *versions, bool dynamic)
{
	const char *source = NULL;
	GElf_Sym entry;

	for (int i = 0; gelf_getsym(entries, i, &entry); i++) {
		const char *name = pp_elf_string(names, entry.st_name);

		if (GELF_ST_TYPE(entry.st_info) == STT_FILE)
			source = name;
		if (!name || !*name || is_mapping_symbol(name))
			continue;
		symtab->has_ada |= g_str_has_prefix(name, "__gnat_");

		const struct pp_svma_range *code =
			may_be_code(&entry) ? pp_ranges_find(&file->code, entry.st_value) : NULL;
		GElf_Versym version = 0;
		struct code_symbol symbol = {
			.name = name,
			.source = GELF_ST_BIND(entry.st_info) == STB_LOCAL ? source : NULL,
			.binding = GELF_ST_BIND(entry.st_info),
			.dynamic = dynamic,
			.is_resolver = GELF_ST_TYPE(entry.st_info) == STT_GNU_IFUNC,
			.obsolete =
				gelf_getversym(versions, i, &version) && version & VERSION_HIDDEN,
		};

		if (!code)
			continue;
		symbol.versioned = (version & ~VERSION_HIDDEN) > VER_NDX_GLOBAL;
		if (entry.st_size)
			pp_ranges_add(&symtab->functions, entry.st_value,
				      entry.st_value + entry.st_size, symtab->symbols->len);
		else
			pp_ranges_add(&symtab->labels, entry.st_value, code->end,
				      symtab->symbols->len);
		g_array_append_val(symtab->symbols, symbol);
	}
}

void pp_symtab_add(struct pp_symtab *symtab, struct pp_elf_file *file)
{
	GElf_Shdr header;

	if (!file->has_sections) {
		struct pp_dynamic_tables tables = pp_dynamic_tables_of(file);

		add_table(symtab, file, tables.symbols, tables.names, tables.versions, true);
	}
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;

		bool dynamic = header.sh_type == SHT_DYNSYM;

		add_table(symtab, file, elf_getdata(section, NULL),
			  pp_elf_linked_strings(file, &header),
			  dynamic ? find_versions(file->elf) : NULL, dynamic);
	}
}

bool pp_symtab_has_ada(const struct pp_symtab *symtab)
{
	return symtab->has_ada;
}

/* Whether a programmer is likelier to have written `a` than `b`. The lower score wins. */
static bool is_better_alias(const struct code_symbol *a, const struct code_symbol *b)
{
	size_t scores[2][5];

	for (int i = 0; i < 2; i++) {
		const struct code_symbol *symbol = i ? b : a;

		scores[i][0] = !symbol->dynamic || symbol->obsolete; /* free, not cfree */
		scores[i][1] = strspn(symbol->name, "_");	     /* poll, not __poll */
		scores[i][2] = symbol->binding == STB_LOCAL;
		scores[i][3] = symbol->binding == STB_WEAK; /* strchr, not index */
		scores[i][4] = strlen(symbol->name);	    /* open, not open64 */
	}
	for (size_t i = 0; i < G_N_ELEMENTS(scores[0]); i++)
		if (scores[0][i] != scores[1][i])
			return scores[0][i] < scores[1][i];
	return strcmp(a->name, b->name) < 0;
}

static struct code_symbol *symbol_of(const struct pp_symtab *symtab,
				     const struct pp_svma_range *range)
{
	return &g_array_index(symtab->symbols, struct code_symbol, range->value);
}

static const char *best_alias(const struct pp_symtab *symtab, const struct pp_svma_range *range)
{
	struct code_symbol *found = symbol_of(symtab, range);
	const struct code_symbol *best = found;

	if (found->best_alias)
		return found->best_alias;
	for (const struct pp_svma_range *alias = range;
	     (alias = pp_range_outer(alias, range->start)) && alias->start == range->start;)
		if (is_better_alias(symbol_of(symtab, alias), best))
			best = symbol_of(symtab, alias);
	return found->best_alias = best->name;
}

const char *pp_symtab_function(struct pp_symtab *symtab, uint64_t svma)
{
	const struct pp_svma_range *range = pp_ranges_find(&symtab->functions, svma);

	return range ? best_alias(symtab, range) : NULL;
}

uint64_t pp_symtab_start(struct pp_symtab *symtab, uint64_t svma)
{
	const struct pp_svma_range *range = pp_ranges_find(&symtab->functions, svma);

	return range ? range->start : 0;
}

const struct pp_svma_range *pp_symtab_function_before(struct pp_symtab *symtab, uint64_t svma)
{
	return pp_ranges_find(&symtab->functions, svma)
		       ?: pp_ranges_before(&symtab->functions, svma);
}

static const struct pp_svma_range *next_alias(const struct pp_svma_range *range)
{
	const struct pp_svma_range *outer = pp_range_outer(range, range->start);

	return outer && outer->start == range->start && outer->end == range->end ? outer : NULL;
}

bool pp_symtab_has_aliases(struct pp_symtab *symtab, uint64_t svma)
{
	const struct pp_svma_range *range = pp_ranges_find(&symtab->functions, svma);

	return range && next_alias(range);
}

GArray *pp_symtab_aliases(struct pp_symtab *symtab, uint64_t svma)
{
	const struct pp_svma_range *range = pp_ranges_find(&symtab->functions, svma);
	const char *best = range ? best_alias(symtab, range) : NULL;
	GArray *aliases = g_array_new(FALSE, FALSE, sizeof(struct pp_symbol));

	for (; range; range = next_alias(range)) {
		const struct code_symbol *symbol = symbol_of(symtab, range);
		struct pp_symbol alias = { symbol->name, symbol->binding == STB_WEAK,
					   symbol->dynamic, symbol->versioned,
					   symbol->is_resolver };

		g_array_insert_val(aliases, symbol->name == best ? 0 : aliases->len, alias);
	}
	return aliases;
}

uint64_t pp_symtab_export(struct pp_symtab *symtab, const char *name)
{
	const GArray *ranges = symtab->functions.all;

	if (!symtab->exports) {
		symtab->exports = g_hash_table_new(g_str_hash, g_str_equal);
		for (guint i = 0; ranges && i < ranges->len; i++) {
			const struct pp_svma_range *range =
				&g_array_index(ranges, struct pp_svma_range, i);
			const struct code_symbol *symbol = symbol_of(symtab, range);

			if (symbol->dynamic && !symbol->obsolete && !symbol->is_resolver)
				g_hash_table_insert(symtab->exports, (void *)symbol->name,
						    GSIZE_TO_POINTER(range->start));
		}
	}
	return GPOINTER_TO_SIZE(g_hash_table_lookup(symtab->exports, name));
}

/* Whether `name` is that of a clone or a part, as "f.cold" is, of an external function. */
static bool has_external_namesake(struct pp_symtab *symtab, const char *name)
{
	const char *dot = strchr(name, '.');

	if (!dot)
		return false;
	if (!symtab->externals) {
		symtab->externals = g_hash_table_new(g_str_hash, g_str_equal);
		for (size_t i = 0; i < symtab->symbols->len; i++) {
			const struct code_symbol *symbol =
				&g_array_index(symtab->symbols, struct code_symbol, i);

			if (!symbol->source || !*symbol->source)
				g_hash_table_add(symtab->externals, (void *)symbol->name);
		}
	}
	g_autofree char *original = g_strndup(name, dot - name);

	return g_hash_table_contains(symtab->externals, original);
}

const char *pp_symtab_source(struct pp_symtab *symtab, uint64_t svma)
{
	const struct pp_svma_range *range = pp_ranges_find(&symtab->functions, svma);
	const struct code_symbol *symbol = range ? symbol_of(symtab, range) : NULL;

	// Rust's units and those of link-time optimization are no files, and have clones of
	// others'.
	if (!symbol || !symbol->source || strstr(symbol->source, "-cgu.") ||
	    strstr(symbol->source, ".ltrans") || *symbol->source == '<')
		return NULL;
	// A mangled name says whether it has internal linkage.
	if (g_str_has_prefix(symbol->name, "_Z") && !g_str_has_prefix(symbol->name, "_ZL") &&
	    !strstr(symbol->name, "_GLOBAL__N_"))
		return NULL;
	return has_external_namesake(symtab, symbol->name) ? NULL : symbol->source;
}

const char *pp_symtab_label(struct pp_symtab *symtab, uint64_t svma, const uint64_t *start_svma)
{
	const struct pp_svma_range *label = pp_ranges_find(&symtab->labels, svma);
	const struct pp_svma_range *function = pp_ranges_before(&symtab->functions, svma);

	if (!label || (function && function->start >= label->start))
		return NULL;
	if (start_svma)
		return label->start >= *start_svma ? best_alias(symtab, label) : NULL;
	/*
	 * .dynsym omits local functions, so any number of them may lie between its label and
	 * `svma`. With no FDE to bound the function, trust the label only if .symtab has it too.
	 */
	for (const struct pp_svma_range *alias = label; alias && alias->start == label->start;
	     alias = pp_range_outer(alias, svma))
		if (!symbol_of(symtab, alias)->dynamic)
			return best_alias(symtab, label);
	return NULL;
}
