#include "tests/unit/support/built.h"

#include <check.h>
#include <stdio.h>
#include <unistd.h>

static char *folder;
static GPtrArray *texts;

void pp_built_enter(void)
{
	g_autofree char *sources =
		g_canonicalize_filename("tests/programs/symbols", g_getenv("srcdir"));

	g_setenv("S", sources, TRUE);
	g_setenv("F", "-O2 -g -D_GNU_SOURCE -fno-optimize-sibling-calls -Wl,--build-id -o program",
		 TRUE);
	g_unsetenv("DEBUGINFOD_URLS");
	g_unsetenv("MAKEFLAGS");
	texts = g_ptr_array_new_with_free_func(g_free);
	folder = g_dir_make_tmp("preprof-test-XXXXXX", NULL);
	ck_assert_int_eq(chdir(folder), 0);
}

void pp_built_leave(void)
{
	const char *words[] = { "/bin/rm", "-rf", folder, NULL };

	g_spawn_sync("/", (char **)words, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL);
	g_clear_pointer(&folder, g_free);
	g_clear_pointer(&texts, g_ptr_array_unref);
}

const char *pp_built_run(const char *commands)
{
	const char *words[] = { "/bin/sh", "-ec", commands, NULL };
	char *output = NULL;
	int status = -1;

	g_spawn_sync(NULL, (char **)words, NULL, 0, NULL, NULL, &output, NULL, &status, NULL);
	ck_assert_msg(status == 0, "failed: %s", commands);
	g_ptr_array_add(texts, output);
	return output;
}

bool pp_built_has(const char *program)
{
	g_autofree char *path = g_find_program_in_path(program);

	if (path || g_getenv("CI"))
		return true;
	printf("SKIP: %s is not installed\n", program);
	return false;
}

struct pp_binary *pp_built_binary(struct pp_symbolizer *symbolizer)
{
	const char *hex = pp_built_run("readelf -n program | sed -n 's/.*Build ID: //p'");
	g_autofree char *path = g_canonicalize_filename("program", NULL);
	uint8_t id[64];
	size_t size = 0;

	for (; g_ascii_isxdigit(*hex); hex += 2)
		id[size++] = g_ascii_xdigit_value(hex[0]) << 4 | g_ascii_xdigit_value(hex[1]);
	return pp_symbolizer_binary(
		symbolizer,
		&(struct pp_module_record){ .path = pp_text_bytes(path), .build_id = { id, size } },
		0);
}

uint64_t pp_built_mark(const char *output, const char *name, uint32_t *line_ret)
{
	g_autofree char *start = g_strconcat(name, " ", NULL);
	const char *found = strstr(output, start);
	char *rest;

	ck_assert_msg(found, "no mark %s", name);

	uint64_t svma = g_ascii_strtoull(found + strlen(start), &rest, 16);

	if (line_ret)
		*line_ret = g_ascii_strtoull(rest, NULL, 10);
	return svma;
}

const char *pp_built_frames(struct pp_binary *binary, uint64_t svma)
{
	const struct pp_source_frame *frames;
	size_t count = pp_binary_lookup(binary, svma, &frames);
	GString *text = g_string_new(NULL);

	for (size_t i = 0; i < count; i++) {
		ck_assert_int_eq(frames[i].inlined, i > 0);
		g_string_append_printf(text, "%s%s", i ? ";" : "", frames[i].function);
	}
	g_ptr_array_add(texts, text->str);
	return g_string_free(text, FALSE);
}
