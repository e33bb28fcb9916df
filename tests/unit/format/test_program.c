/* What a program's first bytes tell of its linking, however few or wrong they are. */
#include <elf.h>
#include <glib.h>

#include "tests/fuzz/program.c" // NOLINT(bugprone-suspicious-include)
#include "tests/unit/support/testing.h"

struct made_program {
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	char loader[32];
};

static const struct {
	const char *loader, *path;
	enum pp_obstacle want;
} programs[] = {
	{ "/lib64/ld-linux-x86-64.so.2", "/app", PP_OBSTACLE_NONE },
	{ "/lib/ld-musl-x86_64.so.1", "/app", PP_OBSTACLE_MUSL },
	{ NULL, "/ld-linux/app", PP_OBSTACLE_STATIC },
	{ NULL, "/lib64/ld-linux-x86-64.so.2", PP_OBSTACLE_NONE },
};

static struct made_program make(const char *loader)
{
	struct made_program program = {
		.header = { .e_ident = ELFMAG "\2", .e_phoff = sizeof(Elf64_Ehdr), .e_phnum = 1 },
		.segment = { .p_type = loader ? PT_INTERP : PT_LOAD,
			     .p_offset = offsetof(struct made_program, loader) },
	};

	g_strlcpy(program.loader, loader ?: "", sizeof(program.loader));
	return program;
}

START_TEST(a_part_of_a_file_gives_the_true_obstacle_or_none)
{
	struct made_program program = make(programs[_i].loader);

	for (size_t size = 1; size <= sizeof(program); size++) {
		g_autofree void *start = g_memdup2(&program, size);
		enum pp_obstacle got = pp_program_linking_obstacle((struct pp_bytes){ start, size },
								   programs[_i].path);

		ck_assert(got == programs[_i].want ||
			  (got == PP_OBSTACLE_NONE && size < sizeof(program)));
	}
}
END_TEST

START_TEST(changed_bytes_do_no_harm)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);

	for (int i = 0; i < 2000; i++) {
		struct made_program program = make(programs[_i].loader);

		for (int changes = 0; changes < 6; changes++)
			((uint8_t *)&program)[g_rand_int_range(random, SELFMAG, sizeof(program))] =
				g_rand_int(random);
		LLVMFuzzerTestOneInput((const uint8_t *)&program, sizeof(program));
	}
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, a_part_of_a_file_gives_the_true_obstacle_or_none, 0,
			    G_N_ELEMENTS(programs));
	tcase_add_loop_test(tests, changed_bytes_do_no_harm, 0, G_N_ELEMENTS(programs));
}
