libtools_a_SOURCES += \
	symbolize/binary.c \
	symbolize/binary.h \
	symbolize/copies.c \
	symbolize/copies.h \
	symbolize/debug_info.c \
	symbolize/debug_info.h \
	symbolize/debuginfod.c \
	symbolize/debuginfod.h \
	symbolize/decompress.c \
	symbolize/decompress.h \
	symbolize/demangle.c \
	symbolize/demangle.h \
	symbolize/die_code.c \
	symbolize/die_code.h \
	symbolize/die_definition.c \
	symbolize/die_definition.h \
	symbolize/die_names.c \
	symbolize/die_names.h \
	symbolize/dwarf_package.c \
	symbolize/dwarf_package.h \
	symbolize/dynamic.c \
	symbolize/dynamic.h \
	symbolize/eh_frame_hdr.c \
	symbolize/eh_frame_hdr.h \
	symbolize/elf_file.c \
	symbolize/elf_file.h \
	symbolize/elf_image.c \
	symbolize/elf_image.h \
	symbolize/identity.c \
	symbolize/identity.h \
	symbolize/locate.c \
	symbolize/locate.h \
	symbolize/mini_debug_info.c \
	symbolize/mini_debug_info.h \
	symbolize/names.c \
	symbolize/names.h \
	symbolize/originals.c \
	symbolize/originals.h \
	symbolize/plt.c \
	symbolize/plt.h \
	symbolize/ranges.c \
	symbolize/ranges.h \
	symbolize/status.c \
	symbolize/status.h \
	symbolize/symbolize.c \
	symbolize/symbolize.h \
	symbolize/symtab.c \
	symbolize/symtab.h

check_PROGRAMS += \
	tests/unit/symbolize/test_symbol_files \
	tests/unit/symbolize/test_symbol_names \
	tests/unit/symbolize/test_symbolize
