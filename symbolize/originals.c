#include "symbolize/originals.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>
#include <unistd.h>

#include "format/files/binary_keys.h"
#include "symbolize/binary.h"

static char *keep_file(const struct pp_keeper *keeper, const char *key, const char *suffix,
		       const struct pp_elf_file *file)
{
	g_autofree char *name = g_strconcat(key, suffix, NULL);

	return keeper->keep(keeper->context, key, name, file->fd, &file->status);
}

/* .gnu_debugaltlink has a path with a NUL, and then a build id. Several binaries share the file. */
static void keep_dwz_file(const struct pp_keeper *keeper, struct pp_binary *binary,
			  const struct pp_elf_file *file)
{
	const Elf_Data *data = pp_elf_section_data(file->elf, ".gnu_debugaltlink");

	if (!data || !data->d_buf)
		return;
	size_t link_size = strnlen(data->d_buf, data->d_size) + 1;

	if (link_size >= data->d_size)
		return;
	struct pp_bytes id = { (const char *)data->d_buf + link_size, data->d_size - link_size };
	g_autofree char *id_text = pp_build_id_text(id);
	struct pp_elf_file *dwz = pp_locate_dwz_file(binary->symbolizer->locator, &binary->identity,
						     file, data->d_buf, id_text);

	if (dwz)
		g_free(keep_file(keeper, id_text, PP_COPY_DWZ, dwz));
	pp_elf_file_close(dwz);
}

static bool keep_path(const struct pp_keeper *keeper, const char *key, const char *name,
		      const char *path)
{
	struct pp_elf_file *file = pp_elf_file_peek(path);

	if (!file)
		return false;
	g_free(keeper->keep(keeper->context, key, name, file->fd, &file->status));
	pp_elf_file_close(file);
	return true;
}

static void keep_package(const struct pp_keeper *keeper, struct pp_binary *binary,
			 const struct pp_elf_file *file, const struct pp_elf_file *debug_file)
{
	g_autofree char *name = g_strconcat(binary->name, ".dwp", NULL);
	struct pp_elf_file *package = pp_locate_package(
		binary->symbolizer->locator, binary->identity.paths->pdata[0], file, debug_file);

	if (package)
		g_free(keeper->keep(keeper->context, binary->identity.key, name, package->fd,
				    &package->status));
	pp_elf_file_close(package);
}

static const char *string_attribute(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

/* libdw looks for a .dwo file beside the DWARF that names it, and then in DW_AT_comp_dir. */
static void keep_split_files(const struct pp_keeper *keeper, const char *key, const char *original,
			     const char *copy)
{
	g_autofree char *absolute = g_canonicalize_filename(original, NULL);
	g_autofree char *beside = g_path_get_dirname(absolute);
	int fd = pp_open_regular_file(copy);
	Dwarf *dwarf = fd < 0 ? NULL : dwarf_begin(fd, DWARF_C_READ);
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	while (dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0) {
		const char *name = string_attribute(&die, DW_AT_dwo_name)
					   ?: string_attribute(&die, DW_AT_GNU_dwo_name);

		if (!name)
			continue;
		g_autofree char *comp_dir = g_canonicalize_filename(
			string_attribute(&die, DW_AT_comp_dir) ?: ".", beside);
		g_autofree char *near = g_canonicalize_filename(name, beside);
		g_autofree char *far = g_canonicalize_filename(name, comp_dir);

		if (!keep_path(keeper, key, name, near))
			keep_path(keeper, key, name, far);
	}
	dwarf_end(dwarf);
	if (fd >= 0)
		close(fd);
}

void pp_binary_keep_originals(struct pp_binary *binary, const struct pp_keeper *keeper)
{
	struct pp_locator *locator = binary->symbolizer->locator;
	const struct pp_recorded_binary *identity = &binary->identity;
	struct pp_search_failure failure = { 0 };
	struct pp_elf_file *file = pp_locate_binary(locator, identity, &failure);
	struct pp_elf_file *debug_file =
		file && !file->has_dwarf ? pp_locate_debug_file(locator, identity, file, &failure)
					 : NULL;
	g_autofree char *copy =
		file ? keep_file(keeper, identity->key, PP_COPY_BINARY, file) : NULL;
	g_autofree char *debug_copy =
		debug_file ? keep_file(keeper, identity->key, PP_COPY_DEBUG, debug_file) : NULL;
	const struct pp_elf_file *dwarf_file = debug_file ?: file;
	const char *dwarf_copy = debug_file ? debug_copy : copy;

	if (dwarf_file)
		keep_dwz_file(keeper, binary, dwarf_file);
	/* Split DWARF leaves its addresses in the binary, so most binaries need no further look. */
	if (dwarf_copy && pp_elf_section_data(dwarf_file->elf, ".debug_addr")) {
		keep_package(keeper, binary, file, debug_file);
		keep_split_files(keeper, identity->key, dwarf_file->path, dwarf_copy);
	}
	pp_elf_file_close(file);
	pp_elf_file_close(debug_file);
	g_free(failure.other_build);
}
