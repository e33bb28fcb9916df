/* Machine code for tests, written as assembly. It lies among the constants, and is never run. */
#ifndef PP_TESTS_ASSEMBLED_H
#define PP_TESTS_ASSEMBLED_H

#include <stdint.h>

/* Define the bytes from `name` to `name_end`. */
#define PP_ASSEMBLE(name, text)                                                                    \
	__asm__(".pushsection .rodata; .balign 256; " #name ": " text "; " #name                   \
		"_end: .popsection");                                                              \
	extern const uint8_t name[] __attribute__((visibility("hidden"))),                         \
		name##_end[] __attribute__((visibility("hidden")))

#endif
