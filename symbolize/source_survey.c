#include "symbolize/source_survey.h"

#include <dwarf.h>
#include <string.h>

#include "format/hash.h"
#include "symbolize/die_code.h"
#include "symbolize/line_header.h"

struct pp_source_survey {
	GHashTable *by_path;	 /* struct pp_source_facts */
	GHashTable *by_spelling; /* the same, by the pointer that libdw has for a unit's file */
	GHashTable *seen;	 /* the addresses of the DIEs that have been added */
};

/* The function that is being added. */
struct surveyed_function {
	struct pp_source_survey *survey;
	Dwarf_Die *unit, *tree;
	bool has_byte_columns;
};

static guint hash_mark(const void *key)
{
	const struct pp_source_mark *mark = key;

	return pp_hash_pair(mark->line, mark->column) >> 32;
}

static gboolean equal_marks(const void *one_key, const void *other_key)
{
	const struct pp_source_mark *one = one_key, *other = other_key;

	return one->line == other->line && one->column == other->column &&
	       g_strcmp0(one->name, other->name) == 0;
}

static void free_facts(void *pointer)
{
	struct pp_source_facts *facts = pointer;

	g_ptr_array_unref(facts->checksums);
	g_hash_table_unref(facts->marks);
	g_free(facts);
}

struct pp_source_survey *pp_source_survey_create(void)
{
	struct pp_source_survey survey = {
		.by_path = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_facts),
		.by_spelling = g_hash_table_new(NULL, NULL),
		.seen = g_hash_table_new(NULL, NULL),
	};

	return g_memdup2(&survey, sizeof(survey));
}

void pp_source_survey_destroy(struct pp_source_survey *survey)
{
	g_hash_table_unref(survey->by_path);
	g_hash_table_unref(survey->by_spelling);
	g_hash_table_unref(survey->seen);
	g_free(survey);
}

char *pp_source_path(Dwarf_Die *unit, const char *file)
{
	Dwarf_Attribute attribute;
	const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));

	if (g_path_is_absolute(file))
		return g_canonicalize_filename(file, "/");
	return folder && g_path_is_absolute(folder) ? g_canonicalize_filename(file, folder)
						    : g_strdup(file);
}

static struct pp_source_facts *facts_of(struct pp_source_survey *survey, Dwarf_Die *unit,
					const char *file)
{
	struct pp_source_facts *facts = g_hash_table_lookup(survey->by_spelling, file);

	if (facts)
		return facts;
	g_autofree char *path = pp_source_path(unit, file);

	facts = g_hash_table_lookup(survey->by_path, path);
	if (!facts) {
		facts = g_new(struct pp_source_facts, 1);
		facts->checksums = g_ptr_array_new();
		facts->marks = g_hash_table_new_full(hash_mark, equal_marks, g_free, NULL);
		g_hash_table_insert(survey->by_path, g_steal_pointer(&path), facts);
	}
	g_hash_table_insert(survey->by_spelling, (void *)file, facts);
	return facts;
}

static void add_checksums(struct pp_source_survey *survey, Dwarf_Die *unit)
{
	static const uint8_t unknown[PP_MD5_SIZE]; /* as GNU as writes it */
	Elf *elf = dwarf_getelf(dwarf_cu_getdwarf(unit->cu));
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word offset;

	if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) != 0 ||
	    dwarf_getsrcfiles(unit, &files, NULL) != 0)
		return;
	g_autoptr(GPtrArray) checksums =
		pp_line_header_checksums(pp_elf_section_bytes(elf, ".debug_line"), offset);

	for (size_t i = 0; i < checksums->len; i++) {
		const char *file = dwarf_filesrc(files, i, NULL, NULL);

		if (file && memcmp(checksums->pdata[i], unknown, PP_MD5_SIZE) != 0)
			g_ptr_array_add(facts_of(survey, unit, file)->checksums,
					checksums->pdata[i]);
	}
}

static void add_mark(const struct surveyed_function *surveyed, Dwarf_Die *unit, const char *file,
		     struct pp_source_mark mark)
{
	if (!file || mark.line == 0)
		return;
	GHashTable *marks = facts_of(surveyed->survey, unit, file)->marks;

	mark.column = surveyed->has_byte_columns ? mark.column : 0;
	if (!g_hash_table_contains(marks, &mark))
		g_hash_table_add(marks, g_memdup2(&mark, sizeof(mark)));
}

static void add_declaration(const struct surveyed_function *surveyed, Dwarf_Die *die)
{
	struct pp_source_mark mark = { pp_die_number(die, DW_AT_decl_line),
				       pp_die_number(die, DW_AT_decl_column), dwarf_diename(die) };
	Dwarf_Die unit = *surveyed->unit;
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word index;

	if (!mark.name || dwarf_hasattr_integrate(die, DW_AT_artificial) ||
	    dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &index) != 0)
		return;
	// After LTO or dwz a declaration is in another unit, which has its own files.
	if (attribute.cu != surveyed->tree->cu &&
	    !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL))
		return;
	if (dwarf_getsrcfiles(&unit, &files, NULL) == 0)
		add_mark(surveyed, &unit, dwarf_filesrc(files, index, NULL, NULL), mark);
}

static void add_declarations(const struct surveyed_function *surveyed, Dwarf_Die *scope, int depth)
{
	Dwarf_Die die;

	add_declaration(surveyed, scope);
	if (depth > PP_DIE_MAX_NESTING || dwarf_child(scope, &die) != 0)
		return;
	do {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
			add_declaration(surveyed, &die);
		else if (pp_die_is_block(tag))
			add_declarations(surveyed, &die, depth + 1);
	} while (dwarf_siblingof(&die, &die) == 0);
}

static Dwarf_Addr row_address(Dwarf_Lines *rows, size_t index)
{
	Dwarf_Addr address = 0;

	dwarf_lineaddr(dwarf_onesrcline(rows, index), &address);
	return address;
}

/* The rows of the line table from `start` to before `end`. libdw has sorted them. */
static void add_rows(const struct surveyed_function *surveyed, Dwarf_Addr start, Dwarf_Addr end)
{
	size_t first = 0, count;
	Dwarf_Lines *rows;

	if (dwarf_getsrclines(surveyed->unit, &rows, &count) != 0)
		return;
	for (size_t high = count; first < high;) {
		size_t middle = (first + high) / 2;

		if (row_address(rows, middle) < start)
			first = middle + 1;
		else
			high = middle;
	}
	for (size_t i = first; i < count && row_address(rows, i) < end; i++) {
		Dwarf_Line *row = dwarf_onesrcline(rows, i);
		int line, column;
		bool is_end;

		if (dwarf_lineendsequence(row, &is_end) == 0 && !is_end &&
		    dwarf_lineno(row, &line) == 0 && dwarf_linecol(row, &column) == 0)
			add_mark(surveyed, surveyed->unit, dwarf_linesrc(row, NULL, NULL),
				 (struct pp_source_mark){ line, column, NULL });
	}
}

/* Others count characters, or point just past a token. */
static bool has_byte_columns(Dwarf_Die *tree)
{
	Dwarf_Attribute attribute;
	const char *producer = dwarf_formstring(dwarf_attr(tree, DW_AT_producer, &attribute)) ?: "";

	return g_str_has_prefix(producer, "GNU C") || g_str_has_prefix(producer, "GNU GIMPLE") ||
	       strstr(producer, "clang version");
}

void pp_source_survey_add(struct pp_source_survey *survey, Dwarf_Die *unit, Dwarf_Die *tree,
			  Dwarf_Die *function)
{
	Dwarf_Addr base, start, end;

	if (g_hash_table_add(survey->seen, unit->addr))
		add_checksums(survey, unit);
	if (!function || !g_hash_table_add(survey->seen, function->addr))
		return;
	const struct surveyed_function surveyed = { survey, unit, tree, has_byte_columns(tree) };

	add_declarations(&surveyed, function, 0);
	for (ptrdiff_t at = 0; (at = dwarf_ranges(function, at, &base, &start, &end)) > 0;)
		add_rows(&surveyed, start, end);
}

const struct pp_source_facts *pp_source_survey_find(struct pp_source_survey *survey,
						    const char *path)
{
	return g_hash_table_lookup(survey->by_path, path);
}
