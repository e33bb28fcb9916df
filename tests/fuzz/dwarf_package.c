/* The input is a binary with split DWARF, padded to 8 KB, and then its .dwp file. */
#include "symbolize/dwarf_package.h"

enum { BINARY_BYTES = 8 << 10 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct pp_elf_file *adopt_copy(const uint8_t *data, size_t size)
{
	return pp_elf_adopt(g_memdup2(data, size), size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size <= BINARY_BYTES)
		return 0;

	struct pp_elf_file *binary = adopt_copy(data, BINARY_BYTES);
	struct pp_elf_file *file = adopt_copy(data + BINARY_BYTES, size - BINARY_BYTES);
	struct pp_dwarf_package *package = file ? pp_dwarf_package_open(file) : NULL;
	Dwarf *dwarf = binary ? dwarf_begin_elf(binary->elf, DWARF_C_READ, NULL) : NULL;
	Dwarf_Die skeleton, unit;

	for (Dwarf_CU *at = NULL;
	     package && dwarf_get_units(dwarf, at, &at, NULL, NULL, &skeleton, NULL) == 0;)
		if (skeleton.addr && pp_dwarf_package_unit(package, &skeleton, &unit))
			dwarf_diename(&unit);
	g_clear_pointer(&package, pp_dwarf_package_close);
	dwarf_end(dwarf);
	pp_elf_file_close(binary);
	return 0;
}
