/* One of the system's libraries, loaded into the test and opened as the unwinder sees it. */
#ifndef PP_TESTS_SYSTEM_LIBRARY_H
#define PP_TESTS_SYSTEM_LIBRARY_H

#include <check.h>
#include <link.h>

#include "unwind/dwarf/eh_frame.h"
#include "unwind/unwinder.h"

/* Check reports to its runner at each assertion, which is too slow for millions of them. */
#define PP_EXPECT(condition, avma)                                                                 \
	do {                                                                                       \
		if (!(condition))                                                                  \
			ck_abort_msg("%s at %s+%#lx", #condition, pp_library.map->l_name,          \
				     (avma)-pp_library.map->l_addr);                               \
	} while (0)

enum { PP_LIBRARY_LOADER, PP_LIBRARY_C, PP_LIBRARY_CXX, PP_LIBRARY_COUNT };

extern struct pp_library {
	struct link_map *map;
	struct pp_target target;
	struct pp_address_space space;
	struct pp_indexed_object object;
	struct pp_code_reader code;
} pp_library;

void pp_library_open(unsigned which);

/* The same for any other. False if it is not installed. */
bool pp_library_open_named(const char *name);

/* A temporary copy, which the host's tools can read under an emulator. The caller unlinks it. */
char *pp_library_copy(const char *path);

/* The FDE in that row of the library's index. */
struct pp_fde pp_library_function(uint64_t row);

/*
 * Call `check` with each instruction of .text: its address, its length and objdump's text for it.
 */
void pp_library_disassemble(void (*check)(uint64_t avma, unsigned length, const char *text));

#endif
