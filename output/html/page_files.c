#include "output/html/page_files.h"

/* The assembler finds the file through the compiler's -I. */
#define PP_PAGE_FILE(stem, suffix)                                                                 \
	__asm__(".pushsection .rodata\n"                                                           \
		"page_" #stem ": .incbin \"output/page/" #stem "." #suffix "\"\n"                  \
		".byte 0\n"                                                                        \
		".popsection");                                                                    \
	extern const char page_##stem[] __attribute__((visibility("hidden")));
/* output/build.mk lists the files, and writes this from its list. */
#include "output/html/page_files.def"
#undef PP_PAGE_FILE

const struct pp_page_file pp_page_files[] = {
#define PP_PAGE_FILE(stem, suffix) { #stem "." #suffix, page_##stem },
#include "output/html/page_files.def" // NOLINT(readability-duplicate-include)
#undef PP_PAGE_FILE
	{ 0 },
};
