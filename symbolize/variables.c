#include "symbolize/variables.h"

#include <dwarf.h>
#include <inttypes.h>
#include <string.h>

#include "symbolize/die_code.h"
#include "symbolize/names.h"

struct pp_variables {
	GPtrArray *symbols;
	struct pp_ranges ranges; /* whose values index `symbols` */
	Dwarf *dwarf;
	GHashTable *dies; /* Dwarf_Die by address, once one is needed */
};

struct pp_variables *pp_variables_create(Dwarf *dwarf)
{
	struct pp_variables *variables = g_new(struct pp_variables, 1);

	*variables = (struct pp_variables){ .symbols = g_ptr_array_new(), .dwarf = dwarf };
	return variables;
}

void pp_variables_destroy(struct pp_variables *variables)
{
	g_ptr_array_unref(variables->symbols);
	pp_ranges_clear(&variables->ranges);
	g_clear_pointer(&variables->dies, g_hash_table_unref);
	g_free(variables);
}

static void add_table(struct pp_variables *variables, Elf_Data *entries, struct pp_bytes names)
{
	GElf_Sym entry;

	for (int i = 0; gelf_getsym(entries, i, &entry); i++) {
		const char *name = pp_elf_string(names, entry.st_name);

		if (GELF_ST_TYPE(entry.st_info) != STT_OBJECT || entry.st_shndx == SHN_UNDEF ||
		    !name || !*name)
			continue;
		pp_ranges_add(&variables->ranges, entry.st_value, entry.st_value + entry.st_size,
			      variables->symbols->len);
		g_ptr_array_add(variables->symbols, (void *)name);
	}
}

void pp_variables_add(struct pp_variables *variables, struct pp_elf_file *file)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; file && (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
			add_table(variables, elf_getdata(section, NULL),
				  pp_elf_linked_strings(file, &header));
}

/* 0 unless the variable is at one fixed address. */
static uint64_t address_of(Dwarf_Die *variable)
{
	Dwarf_Attribute location, indexed;
	Dwarf_Op *operations;
	Dwarf_Addr svma;
	size_t count;

	if (!dwarf_attr(variable, DW_AT_location, &location) ||
	    dwarf_getlocation(&location, &operations, &count) != 0 || count != 1)
		return 0;
	if (operations->atom == DW_OP_addr)
		return operations->number;
	return operations->atom == DW_OP_addrx &&
			       dwarf_getlocation_attr(&location, operations, &indexed) == 0 &&
			       dwarf_formaddr(&indexed, &svma) == 0
		       ? svma
		       : 0;
}

static void index_scope(GHashTable *dies, Dwarf_Die *scope, int depth)
{
	Dwarf_Die die;

	if (depth > PP_DIE_MAX_NESTING || dwarf_child(scope, &die) != 0)
		return;
	do {
		int tag = dwarf_tag(&die);
		uint64_t svma = tag == DW_TAG_variable ? address_of(&die) : 0;

		if (svma)
			g_hash_table_insert(dies, GSIZE_TO_POINTER(svma),
					    g_memdup2(&die, sizeof(die)));
		else if (tag == DW_TAG_namespace || tag == DW_TAG_subprogram)
			index_scope(dies, &die, depth + 1);
	} while (dwarf_siblingof(&die, &die) == 0);
}

/* DWARF has no index of variables by address, so the first search reads every unit. */
static Dwarf_Die *find_die(struct pp_variables *variables, uint64_t svma)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	if (!variables->dies) {
		variables->dies = g_hash_table_new_full(NULL, NULL, NULL, g_free);
		while (variables->dwarf &&
		       dwarf_get_units(variables->dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0)
			if (die.addr)
				index_scope(variables->dies, &die, 0);
	}
	return g_hash_table_lookup(variables->dies, GSIZE_TO_POINTER(svma));
}

static bool type_of(Dwarf_Die *die, Dwarf_Die *type_ret)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type_ret);
}

static uint64_t size_of(Dwarf_Die *type)
{
	Dwarf_Word size;

	return dwarf_aggregate_size(type, &size) == 0 ? size : 0;
}

/* pthread_mutex_t, std::shared_mutex, Rust's Mutex<T>, GMutex, _IO_lock_t and so on. */
static bool is_lock_type(Dwarf_Die *type)
{
	static const char *const patterns[] = { "*mutex", "*Mutex",   "*mutex_t", "*lock_t",
						"mtx_t",  "Mutex<*>", "*RwLock",  "RwLock<*>" };
	const char *name = dwarf_diename(type);

	for (size_t i = 0; name && i < G_N_ELEMENTS(patterns); i++)
		if (g_pattern_match_simple(patterns[i], name) && !g_str_has_suffix(name, "block_t"))
			return true;
	return false;
}

/* Each of these steps from `type` into its part at `*offset`, and adds that to the name. */

static bool enter_member(Dwarf_Die *type, uint64_t *offset, GString *name)
{
	Dwarf_Die member, member_type;

	for (int end = dwarf_child(type, &member); end == 0;
	     end = dwarf_siblingof(&member, &member)) {
		Dwarf_Attribute attribute;
		Dwarf_Word start;
		int tag = dwarf_tag(&member);

		/* An empty base class has a size of 1, and the offset of the first member. */
		if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
		    dwarf_formudata(dwarf_attr(&member, DW_AT_data_member_location, &attribute),
				    &start) != 0 ||
		    !type_of(&member, &member_type) || size_of(&member_type) < sizeof(int) ||
		    *offset - start >= size_of(&member_type))
			continue;
		const char *own = dwarf_diename(&member);

		/* The one member of a std::array has no meaning for the programmer. */
		if (own && !g_str_equal(own, "_M_elems") && !g_str_equal(own, "__elems_"))
			g_string_append_printf(name, ".%s", own);
		*offset -= start;
		*type = member_type;
		return true;
	}
	return false;
}

static uint64_t length_of(Dwarf_Die *subrange)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	if (dwarf_formudata(dwarf_attr(subrange, DW_AT_count, &attribute), &number) == 0)
		return number;
	return dwarf_formudata(dwarf_attr(subrange, DW_AT_upper_bound, &attribute), &number) == 0
		       ? number + 1
		       : 0;
}

static bool enter_element(Dwarf_Die *type, uint64_t *offset, GString *name)
{
	uint64_t stride = size_of(type);
	Dwarf_Die range;

	for (int end = dwarf_child(type, &range); end == 0; end = dwarf_siblingof(&range, &range)) {
		stride = length_of(&range) ? stride / length_of(&range) : 0;
		if (stride == 0)
			return false;
		g_string_append_printf(name, "[%" PRIu64 "]", *offset / stride);
		*offset %= stride;
	}
	return type_of(type, type);
}

/* Returns the offset that the names do not account for. */
static uint64_t append_members(Dwarf_Die *variable, uint64_t offset, GString *name)
{
	Dwarf_Die type;
	bool goes_on = type_of(variable, &type);

	for (int depth = 0; goes_on && depth < PP_DIE_MAX_NESTING; depth++) {
		int tag = dwarf_tag(&type);

		if (is_lock_type(&type))
			return 0;
		if (tag == DW_TAG_array_type)
			goes_on = enter_element(&type, &offset, name);
		else if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type)
			goes_on = enter_member(&type, &offset, name);
		else
			goes_on = (tag == DW_TAG_typedef || tag == DW_TAG_volatile_type ||
				   tag == DW_TAG_const_type) &&
				  type_of(&type, &type);
	}
	return offset;
}

char *pp_variables_name_lock(struct pp_variables *variables, uint64_t svma)
{
	enum { PTHREAD_MUTEX_SIZE = 40 };
	const struct pp_svma_range *range = pp_ranges_find(&variables->ranges, svma);

	if (!range)
		return NULL;
	g_autofree char *symbol = pp_name_of_symbol(variables->symbols->pdata[range->value]);
	GString *name = g_string_new(symbol);
	uint64_t offset = svma - range->start;
	bool is_whole = offset == 0 && range->end - range->start <= PTHREAD_MUTEX_SIZE;
	Dwarf_Die *die = is_whole ? NULL : find_die(variables, range->start);

	if (die)
		offset = append_members(die, offset, name);
	if (offset > 0)
		g_string_append_printf(name, "+0x%" PRIx64, offset);
	return g_string_free(name, false);
}
