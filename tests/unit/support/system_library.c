#include "tests/unit/support/system_library.h"

#include <dlfcn.h>
#include <glib.h>
#include <gnu/lib-names.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "tests/unit/support/live_stack.h"

struct pp_library pp_library;

struct pp_fde pp_library_function(uint64_t row)
{
	const struct pp_eh_index *index = &pp_library.object.index;
	struct pp_fde fde;
	int32_t cell[2];

	memcpy(cell, index->table + sizeof(cell) * row, sizeof(cell));
	PP_EXPECT(pp_fde_read(&index->frames, index->hdr_avma + cell[1], &fde),
		  index->hdr_avma + cell[0]);
	return fde;
}

bool pp_library_open_named(const char *name)
{
	struct pp_library *library = &pp_library;
	void *handle = dlopen(name, RTLD_NOW);

	if (!handle)
		return false;
	ck_assert_int_eq(dlinfo(handle, RTLD_DI_LINKMAP, &library->map), 0);
	library->target = pp_live_target(PP_UNWIND_AUTO);
	library->space = (struct pp_address_space){ { .target = &library->target },
						    &pp_live_unwinder.caches,
						    &pp_live_unwinder.jit };
	ck_assert(pp_space_find_object(&library->space, library->map->l_addr, &library->object));
	ck_assert(pp_space_open_code(&library->space, pp_library_function(0).start_avma,
				     &library->code));
	return true;
}

void pp_library_open(unsigned which)
{
	static const char *const names[PP_LIBRARY_COUNT] = { LD_SO, LIBC_SO, "libstdc++.so.6" };

	ck_assert_msg(pp_library_open_named(names[which]), "%s", dlerror());
}

char *pp_library_copy(const char *path)
{
	g_autofree char *bytes = NULL;
	char *copy = NULL;
	size_t size;

	close(g_file_open_tmp("preprof-test-XXXXXX", &copy, NULL));
	ck_assert(g_file_get_contents(path, &bytes, &size, NULL));
	ck_assert(g_file_set_contents_full(copy, bytes, (gssize)size, 0, 0600, NULL));
	return copy;
}

/* Under an emulator objdump is the host's, and goes by the CPU's name. */
static char *listing_of(const char *path)
{
	g_autofree char *copy = pp_library_copy(path);
	struct utsname system;
	char *listing = NULL;

	uname(&system);
	g_autofree char *name = g_strconcat(system.machine, "-linux-gnu-objdump", NULL);
	g_autofree char *objdump = g_find_program_in_path(name);
	const char *command[] = { objdump ?: "objdump", "-d", "-j", ".text",
				  "--insn-width=16",	copy, NULL };

	g_spawn_sync(NULL, (char **)command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &listing, NULL,
		     NULL, NULL);
	unlink(copy);
	ck_assert_ptr_nonnull(listing);
	return listing;
}

/* A line of objdump has an address, the bytes and the text, between tabs. */
void pp_library_disassemble(void (*check)(uint64_t avma, unsigned length, const char *text))
{
	g_autofree char *listing = listing_of(pp_library.map->l_name);
	unsigned count = 0;

	for (char *line = listing, *end; (end = strchrnul(line, '\n'))[0]; line = end + 1) {
		*end = 0;
		char *bytes = strchr(line, '\t'), *symbol = strstr(line, " <");
		char *text = bytes ? strchr(bytes + 1, '\t') : NULL;
		unsigned digits = 0;

		if (!text)
			continue;
		if (symbol)
			*symbol = 0;
		for (const char *c = bytes; c < text; c++)
			digits += g_ascii_isxdigit(*c);
		check(pp_library.map->l_addr + strtoull(line, NULL, 16), digits / 2, text + 1);
		count++;
	}
	ck_assert_uint_gt(count, 20000);
}
