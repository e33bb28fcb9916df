/*
 * A DWARF package: the .dwp file into which dwp or llvm-dwp has packed the .dwo files of a build.
 * Both versions of its index are read, GNU's for DWARF 4 and that of DWARF 5.
 */
#ifndef PP_SYMBOLIZE_DWARF_PACKAGE_H
#define PP_SYMBOLIZE_DWARF_PACKAGE_H

#include <elfutils/libdw.h>

#include "symbolize/elf_file.h"

struct pp_dwarf_package;

/* Takes ownership of `file`, even on failure. NULL if that is no package. */
struct pp_dwarf_package *pp_dwarf_package_open(struct pp_elf_file *file);
void pp_dwarf_package_close(struct pp_dwarf_package *package);

const char *pp_dwarf_package_path(const struct pp_dwarf_package *package);

/*
 * The DIE of the split unit that belongs to a skeleton unit, whose file must outlive the package.
 * False if the package has no unit with that id, as when it is from another build.
 */
bool pp_dwarf_package_unit(struct pp_dwarf_package *package, Dwarf_Die *skeleton,
			   Dwarf_Die *unit_ret);

#endif
