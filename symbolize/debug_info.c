#include "symbolize/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <unistd.h>

#include "symbolize/decompress.h"
#include "symbolize/die_code.h"
#include "symbolize/die_definition.h"
#include "symbolize/dwarf_package.h"

struct compilation_unit {
	Dwarf_Die die;	   /* has the line table; with split DWARF, this is the skeleton unit */
	Dwarf_Die tree;	   /* has the functions: the same DIE, or the split unit in the .dwo file */
	GArray *functions; /* struct pp_die_function */
	struct pp_ranges functions_by_svma;
	bool searched_fully;
};

struct dwarf_handle {
	Dwarf *dwarf;
	struct pp_elf_file
		*decompressed; /* the image that `dwarf` reads, if the file is compressed */
};

struct pp_debug_info {
	struct pp_elf_file *file;
	struct dwarf_handle main, dwz;
	GStringChunk *strings;
	struct pp_die_names *names;
	bool lines;
	GHashTable *units; /* by the offset of their DIE */
	/* Filled once .debug_aranges has lacked an address. A range's value indexes the array. */
	GArray *unit_offsets;
	struct pp_ranges units_by_svma;
	GPtrArray *split_files;
	const char *missing_split_file;
	pp_package_finder *find_package; /* NULL once it has been called */
	void *context;
	struct pp_dwarf_package *package;
};

static bool open_dwarf(struct dwarf_handle *handle, const struct pp_elf_file *file)
{
	if (pp_elf_is_compressed(file)) {
		handle->decompressed = pp_elf_decompress(file);
		if (handle->decompressed)
			handle->dwarf =
				dwarf_begin_elf(handle->decompressed->elf, DWARF_C_READ, NULL);
	} else if (!file->path) {
		handle->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	} else {
		/* From a descriptor, libdw learns the folder in which to look for .dwo files. */
		int fd = pp_open_regular_file(file->path);

		if (fd < 0)
			return false;
		handle->dwarf = dwarf_begin(fd, DWARF_C_READ);
		elf_cntl(dwarf_getelf(handle->dwarf), ELF_C_FDREAD);
		close(fd);
	}
	return handle->dwarf != NULL;
}

static void close_dwarf(struct dwarf_handle *handle)
{
	dwarf_end(handle->dwarf);
	pp_elf_file_close(handle->decompressed);
}

static void unit_destroy(void *pointer)
{
	struct compilation_unit *unit = pointer;

	g_array_unref(unit->functions);
	pp_ranges_clear(&unit->functions_by_svma);
	g_free(unit);
}

struct pp_debug_info *pp_debug_info_open(struct pp_elf_file *file, GStringChunk *strings,
					 bool lines, pp_package_finder *find_package, void *context)
{
	struct pp_debug_info *info = g_new0(struct pp_debug_info, 1);

	info->file = file;
	info->strings = strings;
	info->lines = lines;
	info->find_package = find_package;
	info->context = context;
	info->names = pp_die_names_create(strings);
	info->units = g_hash_table_new_full(NULL, NULL, NULL, unit_destroy);
	info->split_files = g_ptr_array_new();
	if (!open_dwarf(&info->main, file))
		g_clear_pointer(&info, pp_debug_info_close);
	return info;
}

void pp_debug_info_close(struct pp_debug_info *info)
{
	pp_die_names_destroy(info->names);
	g_hash_table_unref(info->units);
	g_clear_pointer(&info->unit_offsets, g_array_unref);
	pp_ranges_clear(&info->units_by_svma);
	g_ptr_array_unref(info->split_files);
	g_clear_pointer(&info->package, pp_dwarf_package_close);
	close_dwarf(&info->main);
	close_dwarf(&info->dwz);
	g_free(info);
}

Dwarf *pp_debug_info_dwarf(const struct pp_debug_info *info)
{
	return info->main.dwarf;
}

const char *pp_debug_info_dwz_link(struct pp_debug_info *info, char **build_id_ret)
{
	const char *path;
	const void *id;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(info->main.dwarf, &path, &id);

	if (size <= 0)
		return NULL;
	*build_id_ret = pp_build_id_text((struct pp_bytes){ id, size });
	return path;
}

bool pp_debug_info_set_dwz(struct pp_debug_info *info, struct pp_elf_file *file)
{
	if (!open_dwarf(&info->dwz, file))
		return false;
	dwarf_setalt(info->main.dwarf, info->dwz.dwarf);
	return true;
}

const GPtrArray *pp_debug_info_split_files(const struct pp_debug_info *info)
{
	return info->split_files;
}

const char *pp_debug_info_missing_split_file(const struct pp_debug_info *info)
{
	return info->missing_split_file;
}

static const char *string_attribute(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

static bool attach_packaged_unit(struct pp_debug_info *info, struct compilation_unit *unit)
{
	struct pp_elf_file *file = info->find_package ? info->find_package(info->context) : NULL;
	Dwarf_Die tree;

	info->find_package = NULL;
	if (file)
		info->package = pp_dwarf_package_open(file);
	if (!info->package || !pp_dwarf_package_unit(info->package, &unit->die, &tree))
		return false;
	unit->tree = tree;

	const char *path = pp_dwarf_package_path(info->package);
	g_autofree char *name = g_path_get_basename(path);

	if (!g_ptr_array_find(info->split_files, path, NULL)) {
		g_ptr_array_add(info->split_files, (void *)path);
		g_ptr_array_add(info->split_files,
				g_string_chunk_insert_const(info->strings, name));
	}
	return true;
}

/*
 * dwarf_cu_info opens the .dwo file itself, from beside the binary or from DW_AT_comp_dir. It would
 * hang on a FIFO, so it is called only if neither place has anything but a regular file.
 */
static void attach_split_file(struct pp_debug_info *info, struct compilation_unit *unit,
			      const char *name)
{
	g_autofree char *beside = g_path_get_dirname(info->file->path ?: "/");
	g_autofree char *folder = g_canonicalize_filename(beside, NULL);
	g_autofree char *comp_dir = g_canonicalize_filename(
		string_attribute(&unit->die, DW_AT_comp_dir) ?: ".", folder);
	const char *folders[] = { comp_dir, folder }, *found = NULL;
	bool safe = true;
	Dwarf_Die tree;

	for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
		g_autofree char *path = g_canonicalize_filename(name, folders[i]);

		if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
			found = g_string_chunk_insert_const(info->strings, path);
		else if (g_file_test(path, G_FILE_TEST_EXISTS))
			safe = false;
	}
	if (found && safe &&
	    dwarf_cu_info(unit->die.cu, NULL, NULL, NULL, &tree, NULL, NULL, NULL) == 0 &&
	    tree.addr) {
		unit->tree = tree;
		g_ptr_array_add(info->split_files, (void *)found);
		g_ptr_array_add(info->split_files, (void *)name);
	} else {
		info->missing_split_file = name;
	}
}

/*
 * Nearly every DW_TAG_subprogram with code is a child of the unit or of a namespace. The slower
 * search of every DIE, which also finds those in classes and in other functions, is for `fully`.
 */
static void index_functions(struct pp_debug_info *info, struct compilation_unit *unit,
			    Dwarf_Die *scope, bool fully, int depth)
{
	Dwarf_Die die;

	if (depth > PP_DIE_MAX_NESTING || dwarf_child(scope, &die) != 0)
		return;
	do {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram &&
		    pp_die_add_code(info->file, &die, &unit->functions_by_svma,
				    unit->functions->len))
			g_array_append_vals(unit->functions,
					    &(struct pp_die_function){ .die = die }, 1);
		if (fully || tag == DW_TAG_namespace || tag == DW_TAG_module)
			index_functions(info, unit, &die, fully, depth + 1);
	} while (dwarf_siblingof(&die, &die) == 0);
}

static struct compilation_unit *unit_at_offset(struct pp_debug_info *info, Dwarf_Off offset)
{
	struct compilation_unit *unit = g_hash_table_lookup(info->units, GSIZE_TO_POINTER(offset));
	Dwarf_Die die;

	if (unit || !dwarf_offdie(info->main.dwarf, offset, &die))
		return unit;
	unit = g_new0(struct compilation_unit, 1);
	unit->die = unit->tree = die;
	unit->functions = g_array_new(FALSE, FALSE, sizeof(struct pp_die_function));
	g_array_set_clear_func(unit->functions, pp_die_function_clear);
	g_hash_table_insert(info->units, GSIZE_TO_POINTER(offset), unit);

	const char *split_name = string_attribute(&die, DW_AT_dwo_name)
					 ?: string_attribute(&die, DW_AT_GNU_dwo_name);

	if (split_name && !attach_packaged_unit(info, unit))
		attach_split_file(info, unit, split_name);
	index_functions(info, unit, &unit->tree, false, 0);
	return unit;
}

static void index_units(struct pp_debug_info *info)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	info->unit_offsets = g_array_new(FALSE, FALSE, sizeof(Dwarf_Off));
	while (dwarf_get_units(info->main.dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0) {
		Dwarf_Off offset = dwarf_dieoffset(&die);

		if (die.addr && pp_die_add_code(info->file, &die, &info->units_by_svma,
						info->unit_offsets->len))
			g_array_append_val(info->unit_offsets, offset);
	}
}

/*
 * .debug_aranges is quick, but clang writes none, so it may cover only some of the units. After
 * the first address that it lacks, the ranges of all the units' own DIEs are used instead.
 */
static struct compilation_unit *find_unit(struct pp_debug_info *info, uint64_t svma)
{
	Dwarf_Aranges *aranges;
	Dwarf_Addr start;
	Dwarf_Off offset;

	if (!info->unit_offsets) {
		if (dwarf_getaranges(info->main.dwarf, &aranges, NULL) == 0 &&
		    !dwarf_getarangeinfo(dwarf_getarange_addr(aranges, svma), &start, NULL,
					 &offset) &&
		    pp_ranges_find(&info->file->code, start))
			return unit_at_offset(info, offset);
		index_units(info);
	}

	const struct pp_svma_range *found = pp_ranges_find(&info->units_by_svma, svma);

	if (!found)
		return NULL;
	return unit_at_offset(info, g_array_index(info->unit_offsets, Dwarf_Off, found->value));
}

static struct pp_die_function *find_function(struct pp_debug_info *info,
					     struct compilation_unit *unit, uint64_t svma)
{
	const struct pp_svma_range *found = pp_ranges_find(&unit->functions_by_svma, svma);

	if (!found && !unit->searched_fully) {
		unit->searched_fully = true;
		index_functions(info, unit, &unit->tree, true, 0);
		found = pp_ranges_find(&unit->functions_by_svma, svma);
	}
	return found ? &g_array_index(unit->functions, struct pp_die_function, found->value) : NULL;
}

static void set_location(struct pp_debug_info *info, struct compilation_unit *unit,
			 const char *file, uint32_t line, struct pp_source_frame *frame)
{
	if (!file)
		return;
	g_autofree char *path = pp_source_path(&unit->die, file);

	frame->file = g_string_chunk_insert_const(info->strings, path);
	frame->line = line;
}

static void locate_instruction(struct pp_debug_info *info, struct compilation_unit *unit,
			       uint64_t svma, struct pp_source_frame *frame)
{
	Dwarf_Line *row = dwarf_getsrc_die(&unit->die, svma);
	int line;

	if (row && dwarf_lineno(row, &line) == 0)
		set_location(info, unit, dwarf_linesrc(row, NULL, NULL), line, frame);
}

static void locate_call_site(struct pp_debug_info *info, struct compilation_unit *unit,
			     Dwarf_Die *call, struct pp_source_frame *frame)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;

	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) == 0 &&
	    dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) == 0 &&
	    dwarf_getsrcfiles(&unit->die, &files, NULL) == 0)
		set_location(info, unit, dwarf_filesrc(files, file, NULL, NULL), line, frame);
}

bool pp_debug_info_lookup(struct pp_debug_info *info, uint64_t svma, GArray *frames)
{
	struct compilation_unit *unit = find_unit(info, svma);

	if (!unit)
		return false;

	struct pp_die_function *function = find_function(info, unit, svma);
	struct pp_source_frame frame = { 0 };

	if (info->lines)
		locate_instruction(info, unit, svma, &frame);
	for (int i = function ? pp_innermost_call(info->file, info->names, function, svma)
			      : PP_NO_CALLER;
	     i != PP_NO_CALLER;) {
		struct pp_inlined_call *call =
			&g_array_index(function->calls, struct pp_inlined_call, i);

		frame.function = pp_die_name(info->names, &call->die);
		frame.definition = pp_die_definition(info->names, &call->die, info->strings);
		frame.inlined = frame.named = true;
		if (frame.function)
			g_array_insert_val(frames, 1, frame);
		frame = (struct pp_source_frame){ 0 };
		if (info->lines)
			locate_call_site(info, unit, &call->die, &frame);
		i = call->caller;
	}

	struct pp_source_frame *outer = &g_array_index(frames, struct pp_source_frame, 0);

	outer->file = frame.file;
	outer->line = frame.line;
	// A symbol's file would not be that of the function's inlined copies.
	outer->definition = function ? pp_die_definition(info->names, &function->die, info->strings)
				     : (struct pp_definition){ 0 };
	if (function && (!outer->function || pp_die_name_beats_symbol(&function->die)))
		outer->function = pp_die_name(info->names, &function->die) ?: outer->function;
	return function != NULL;
}

void pp_debug_info_survey(struct pp_debug_info *info, uint64_t svma,
			  struct pp_source_survey *survey)
{
	struct compilation_unit *unit = find_unit(info, svma);
	struct pp_die_function *function = unit ? find_function(info, unit, svma) : NULL;

	if (unit)
		pp_source_survey_add(survey, &unit->die, &unit->tree,
				     function ? &function->die : NULL);
}

static struct pp_die_function *function_at(struct pp_debug_info *info, uint64_t svma)
{
	struct compilation_unit *unit = find_unit(info, svma);

	return unit ? find_function(info, unit, svma) : NULL;
}

const char *pp_debug_info_function(struct pp_debug_info *info, uint64_t svma)
{
	struct pp_die_function *function = function_at(info, svma);

	return function ? pp_die_name(info->names, &function->die) : NULL;
}

const GArray *pp_debug_info_call_sites(struct pp_debug_info *info, uint64_t svma,
				       bool *has_all_tail_calls_ret)
{
	struct pp_die_function *function = function_at(info, svma);

	if (!function)
		return NULL;
	if (!function->call_sites)
		function->call_sites = pp_die_call_sites(&function->die);
	*has_all_tail_calls_ret = pp_die_lists_all_tail_calls(&function->die);
	return function->call_sites;
}

struct pp_meant_function pp_debug_info_callee(struct pp_debug_info *info,
					      const struct pp_call_site *site)
{
	Dwarf_Die callee = site->callee;

	return (struct pp_meant_function){ pp_die_name(info->names, &callee),
					   pp_die_definition(info->names, &callee, info->strings) };
}
