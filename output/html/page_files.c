#include "output/html/page_files.h"

/* The same files as in output.mk. The assembler finds them through the compiler's -I. */
#define EACH_FILE(X)                                                                               \
	X(body, html)                                                                              \
	X(layout, css)                                                                             \
	X(theme, css)                                                                              \
	X(boxes, js)                                                                               \
	X(data, js)                                                                                \
	X(diff, js)                                                                                \
	X(dom, js)                                                                                 \
	X(flame, js)                                                                               \
	X(functions, js)                                                                           \
	X(health, js)                                                                              \
	X(labels, js)                                                                              \
	X(lanes, js)                                                                               \
	X(model, js)                                                                               \
	X(profile, js)                                                                             \
	X(range, js)                                                                               \
	X(runtime, js)                                                                             \
	X(samples, js)                                                                             \
	X(shell, js)                                                                               \
	X(state, js)                                                                               \
	X(table, js)                                                                               \
	X(timeline, js)                                                                            \
	X(tree, js)                                                                                \
	X(units, js)

#define EMBED(stem, suffix)                                                                        \
	__asm__(".pushsection .rodata\n"                                                           \
		"page_" #stem ": .incbin \"output/page/" #stem "." #suffix "\"\n"                  \
		".byte 0\n"                                                                        \
		".popsection");                                                                    \
	extern const char page_##stem[] __attribute__((visibility("hidden")));
#define ENTRY(stem, suffix) { #stem "." #suffix, page_##stem },

EACH_FILE(EMBED)

const struct pp_page_file pp_page_files[] = { EACH_FILE(ENTRY){ 0 } };
