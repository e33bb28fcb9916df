/*
 * libdw reads no package before elfutils 0.191, and it joins a split unit to its skeleton only by
 * opening the file that the skeleton names. So a unit's parts are copied out of the package into a
 * .dwo file in memory, and libdw is given a skeleton of our making that names that file.
 */
#include "symbolize/dwarf_package.h"

#include <dwarf.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "symbolize/decompress.h"
#include "symbolize/elf_image.h"

/* The DW_SECT numbers of the index's columns. In GNU's version 8 means macros, which go unread. */
enum { SECT_INFO = 1, SECT_ABBREV = 3, SECT_STR_OFFSETS = 6, SECT_RNGLISTS = 8 };

/*
 * .debug_cu_index: a hash table from a unit's id to its row, and for each row and column the
 * offset and size of the unit's part of a section.
 */
struct unit_index {
	uint32_t version, columns, slots;
	struct pp_cursor ids, rows, sections, offsets, sizes;
};

struct joined_unit {
	struct pp_elf_file *skeleton;
	Dwarf *dwarf;
};

struct pp_dwarf_package {
	struct pp_elf_file *file, *decompressed;
	Elf *elf; /* of the one or the other */
	struct unit_index index;
	GArray *units; /* struct joined_unit */
};

static bool read_index(struct pp_bytes bytes, struct unit_index *index)
{
	struct pp_cursor in = pp_cursor_over(bytes.data, bytes.size);

	index->version = pp_cursor_u32(&in);
	index->columns = pp_cursor_u32(&in);

	uint64_t cells = (uint64_t)pp_cursor_u32(&in) * index->columns;

	index->slots = pp_cursor_u32(&in);
	index->ids = pp_cursor_split(&in, index->slots * sizeof(uint64_t));
	index->rows = pp_cursor_split(&in, index->slots * sizeof(uint32_t));
	index->sections = pp_cursor_split(&in, index->columns * sizeof(uint32_t));
	index->offsets = pp_cursor_split(&in, cells * sizeof(uint32_t));
	index->sizes = pp_cursor_split(&in, cells * sizeof(uint32_t));
	return !in.failed && (index->version == 2 || index->version == 5);
}

static void joined_unit_clear(void *pointer)
{
	struct joined_unit *unit = pointer;

	dwarf_end(unit->dwarf);
	pp_elf_file_close(unit->skeleton);
}

struct pp_dwarf_package *pp_dwarf_package_open(struct pp_elf_file *file)
{
	struct pp_dwarf_package *package = g_new0(struct pp_dwarf_package, 1);

	package->file = file;
	package->units = g_array_new(FALSE, FALSE, sizeof(struct joined_unit));
	g_array_set_clear_func(package->units, joined_unit_clear);
	if (pp_elf_is_compressed(file))
		package->decompressed = pp_elf_decompress(file);
	package->elf = (package->decompressed ?: file)->elf;
	if (!read_index(pp_elf_section_bytes(package->elf, ".debug_cu_index"), &package->index))
		g_clear_pointer(&package, pp_dwarf_package_close);
	return package;
}

void pp_dwarf_package_close(struct pp_dwarf_package *package)
{
	g_array_unref(package->units);
	pp_elf_file_close(package->decompressed);
	pp_elf_file_close(package->file);
	g_free(package);
}

const char *pp_dwarf_package_path(const struct pp_dwarf_package *package)
{
	return package->file->path;
}

static uint64_t element(struct pp_cursor array, uint64_t index, size_t size)
{
	pp_cursor_take(&array, index * size);
	return pp_cursor_uint(&array, size);
}

/* Rows count from 1, and 0 means that there is none. */
static uint32_t find_row(const struct unit_index *index, uint64_t id)
{
	uint64_t mask = index->slots - 1, step = (id >> 32 & mask) | 1, slot = id & mask;

	for (uint32_t i = 0; i < index->slots; i++, slot = (slot + step) & mask) {
		uint32_t row = element(index->rows, slot, sizeof(uint32_t));

		if (row == 0 || element(index->ids, slot, sizeof(uint64_t)) == id)
			return row;
	}
	return 0;
}

static struct pp_image_section unit_part(const struct pp_dwarf_package *package, uint32_t row,
					 uint32_t section, const char *name)
{
	const struct unit_index *index = &package->index;
	struct pp_bytes whole = pp_elf_section_bytes(package->elf, name);
	struct pp_cursor in = pp_cursor_over(whole.data, whole.size);
	struct pp_image_section part = { .name = name };

	for (uint32_t column = 0; column < index->columns; column++) {
		uint64_t cell = (uint64_t)(row - 1) * index->columns + column;

		if (element(index->sections, column, sizeof(uint32_t)) != section)
			continue;
		pp_cursor_take(&in, element(index->offsets, cell, sizeof(uint32_t)));
		part.contents = pp_cursor_take(&in, element(index->sizes, cell, sizeof(uint32_t)));
		break;
	}
	return part;
}

static void put_number(GByteArray *out, uint64_t value, size_t size)
{
	g_byte_array_append(out, (const uint8_t *)&value, size);
}

/*
 * All units share one section of strings, which is too large to copy for each. This copies those
 * that a unit's table of offsets names, and writes that table anew.
 */
static void copy_strings(const struct pp_dwarf_package *package, struct pp_bytes table,
			 GByteArray *offsets, GByteArray *strings)
{
	enum { HEADER_BYTES = 8 }; /* from DWARF 5: a length, a version and padding */
	struct pp_bytes all = pp_elf_section_bytes(package->elf, ".debug_str.dwo");
	struct pp_cursor in = pp_cursor_over(table.data, table.size);

	if (package->index.version == 5)
		put_number(offsets, pp_cursor_u64(&in), HEADER_BYTES);
	/* Only a damaged table names a string twice. */
	while (in.left >= sizeof(uint32_t) && strings->len <= all.size) {
		struct pp_cursor from = pp_cursor_over(all.data, all.size);

		pp_cursor_take(&from, pp_cursor_u32(&in));

		struct pp_bytes text = pp_cursor_string(&from);

		put_number(offsets, strings->len, sizeof(uint32_t));
		g_byte_array_append(strings, text.data, text.size);
		put_number(strings, 0, 1);
	}
}

static struct pp_bytes bytes_of(const GByteArray *array)
{
	return (struct pp_bytes){ array->data, array->len };
}

/* A descriptor of the .dwo file of that row, or -1. */
static int extract_unit(const struct pp_dwarf_package *package, uint32_t row)
{
	g_autoptr(GByteArray) offsets = g_byte_array_new();
	g_autoptr(GByteArray) strings = g_byte_array_new();
	struct pp_image_section table =
		unit_part(package, row, SECT_STR_OFFSETS, ".debug_str_offsets.dwo");

	copy_strings(package, table.contents, offsets, strings);

	struct pp_image_section sections[] = {
		unit_part(package, row, SECT_INFO, ".debug_info.dwo"),
		unit_part(package, row, SECT_ABBREV, ".debug_abbrev.dwo"),
		unit_part(package, row, SECT_RNGLISTS, ".debug_rnglists.dwo"),
		{ .name = table.name, .contents = bytes_of(offsets) },
		{ .name = ".debug_str.dwo", .contents = bytes_of(strings) },
	};
	size_t size;
	g_autofree void *image =
		pp_elf_image_create(package->file, sections, G_N_ELEMENTS(sections), &size);
	int fd = image ? memfd_create("dwo", MFD_CLOEXEC) : -1;

	if (fd >= 0 && write(fd, image, size) != (ssize_t)size) {
		close(fd);
		return -1;
	}
	return fd;
}

static uint64_t offset_attribute(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word offset;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &offset) == 0 ? offset : 0;
}

/* Declare an attribute in the abbreviation. Its name takes two bytes of LEB128 at most. */
static void declare(GByteArray *abbreviation, unsigned name, unsigned form)
{
	if (name >= 0x80)
		put_number(abbreviation, name % 0x80 | 0x80, 1);
	put_number(abbreviation, name >= 0x80 ? name / 0x80 : name, 1);
	put_number(abbreviation, form, 1);
}

/*
 * A skeleton unit with what the split unit takes from `real`: the base address of its ranges, and
 * where its parts of .debug_addr and .debug_ranges start.
 */
static void write_skeleton(Dwarf_Die *real, unsigned version, uint64_t id, const char *path,
			   GByteArray *info, GByteArray *abbreviation)
{
	bool is_gnu = version < 5;
	unsigned addresses = is_gnu ? DW_AT_GNU_addr_base : DW_AT_addr_base;
	Dwarf_Addr base = 0;

	dwarf_lowpc(real, &base);
	put_number(info, 0, sizeof(uint32_t)); /* the length */
	put_number(info, version, sizeof(uint16_t));
	if (is_gnu) {
		put_number(info, 0, sizeof(uint32_t)); /* the offset of the abbreviations */
		put_number(info, sizeof(base), 1);
	} else {
		put_number(info, DW_UT_skeleton, 1);
		put_number(info, sizeof(base), 1);
		put_number(info, 0, sizeof(uint32_t));
		put_number(info, id, sizeof(id));
	}
	put_number(info, 1, 1); /* the abbreviation's code */
	put_number(abbreviation, 1, 1);
	put_number(abbreviation, is_gnu ? DW_TAG_compile_unit : DW_TAG_skeleton_unit, 1);
	put_number(abbreviation, DW_CHILDREN_no, 1);

	declare(abbreviation, is_gnu ? DW_AT_GNU_dwo_name : DW_AT_dwo_name, DW_FORM_string);
	g_byte_array_append(info, (const uint8_t *)path, strlen(path) + 1);
	declare(abbreviation, DW_AT_low_pc, DW_FORM_addr);
	put_number(info, base, sizeof(base));
	declare(abbreviation, addresses, DW_FORM_sec_offset);
	put_number(info, offset_attribute(real, addresses), sizeof(uint32_t));
	if (is_gnu) {
		declare(abbreviation, DW_AT_GNU_dwo_id, DW_FORM_data8);
		put_number(info, id, sizeof(id));
		declare(abbreviation, DW_AT_GNU_ranges_base, DW_FORM_sec_offset);
		put_number(info, offset_attribute(real, DW_AT_GNU_ranges_base), sizeof(uint32_t));
	}
	put_number(abbreviation, 0, 3); /* the end of its attributes, and of the table */
	memcpy(info->data, &(uint32_t){ info->len - sizeof(uint32_t) }, sizeof(uint32_t));
}

/* Let a section of `to` have the bytes of that of `from`, which are not copied. */
static void lend_section(Elf *from, Elf *to, const char *name)
{
	struct pp_bytes bytes = pp_elf_section_bytes(from, name);
	Elf_Data *data = pp_elf_section_data(to, name);

	if (data) {
		data->d_buf = (void *)bytes.data;
		data->d_size = bytes.size;
	}
}

static struct joined_unit open_skeleton(const struct pp_dwarf_package *package, Dwarf_Die *real,
					unsigned version, uint64_t id, int dwo_fd)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", dwo_fd);
	g_autoptr(GByteArray) info = g_byte_array_new();
	g_autoptr(GByteArray) abbreviation = g_byte_array_new();
	Elf *real_elf = dwarf_getelf(dwarf_cu_getdwarf(real->cu));

	write_skeleton(real, version, id, path, info, abbreviation);

	struct pp_image_section sections[] = {
		{ .name = ".debug_info", .contents = bytes_of(info) },
		{ .name = ".debug_abbrev", .contents = bytes_of(abbreviation) },
		{ .name = ".debug_addr", .contents = { "", 1 } },
		{ .name = ".debug_ranges", .contents = { "", 1 } },
	};
	size_t size;
	void *image = pp_elf_image_create(package->file, sections, G_N_ELEMENTS(sections), &size);
	struct joined_unit unit = { .skeleton = image ? pp_elf_adopt(image, size) : NULL };

	if (unit.skeleton) {
		lend_section(real_elf, unit.skeleton->elf, ".debug_addr");
		lend_section(real_elf, unit.skeleton->elf, ".debug_ranges");
		unit.dwarf = dwarf_begin_elf(unit.skeleton->elf, DWARF_C_READ, NULL);
	}
	return unit;
}

bool pp_dwarf_package_unit(struct pp_dwarf_package *package, Dwarf_Die *skeleton,
			   Dwarf_Die *unit_ret)
{
	Dwarf_Half version;
	uint64_t id;

	if (dwarf_cu_info(skeleton->cu, &version, NULL, NULL, NULL, &id, NULL, NULL) != 0)
		return false;

	uint32_t row = find_row(&package->index, id);
	int fd = row ? extract_unit(package, row) : -1;

	if (fd < 0)
		return false;

	struct joined_unit unit = open_skeleton(package, skeleton, version, id, fd);
	Dwarf_CU *first;
	bool is_joined =
		dwarf_get_units(unit.dwarf, NULL, &first, NULL, NULL, NULL, unit_ret) == 0 &&
		unit_ret->addr;

	close(fd);
	g_array_append_val(package->units, unit);
	return is_joined;
}
