/* Names and lines, from what each compiler and linker writes. */
#include "tests/unit/support/built.h"
#include "tests/unit/support/testing.h"

/* The program prints "NAME ADDRESS LINE" for each MARK in it. built.h explains $F and $S. */
#define MARKS " $F \"$S/marks.c\" "
#define SEPARATE_DEBUG_FILE                                                                        \
	"; objcopy --only-keep-debug program program.debug; strip program;"                        \
	"objcopy --add-gnu-debuglink=program.debug program"

/* Of two units, the first is there so that the parts of the second start past offset 0. */
#define PACKAGED(compiler, packer)                                                                 \
	"echo 'int g(int); int f(int n) { while (g(n)) { int m = g(n); n += g(m); } return n; }"   \
	"__attribute__((weak)) int g(int n) { return n; }' >f.c;" compiler                         \
	" -gsplit-dwarf f.c" MARKS ";" packer " -o program.dwp *.dwo; rm *.dwo"

/* Shell commands that build `program`. `needs` is a tool that may not be installed. */
struct build_recipe {
	const char *needs, *commands;
};

static const struct pp_symbolizer_options with_lines = { .lines = true };

static const struct build_recipe c_builds[] = {
	{ "gcc", "gcc" MARKS "-gdwarf-5" },
	{ "gcc", "gcc" MARKS "-gdwarf-4 -no-pie" },
	{ "gcc", "gcc" MARKS "-gz=zlib" },
	{ "gcc", "gcc" MARKS "-gz=zlib-gnu" },
	{ "gcc", "gcc" MARKS "; objcopy --compress-debug-sections=zstd program" },
	{ "gcc", "gcc" MARKS "-flto" },
	{ "gcc", "gcc" MARKS "-gsplit-dwarf -gdwarf-5" },
	{ "gcc", "gcc" MARKS "-gsplit-dwarf -gdwarf-4" },
	{ "gcc", "gcc" MARKS SEPARATE_DEBUG_FILE },
	{ "gcc", "gcc" MARKS "-Wl,--build-id=none" SEPARATE_DEBUG_FILE
		 "; mkdir .debug; mv *.debug .debug" },
	{ "dwz", "gcc" MARKS "; cp program twin; dwz -m shared program twin" },
	{ "dwz", "gcc" MARKS "; cp program twin; dwz -m shared -M \"$PWD/shared\" program twin;"
		 "objcopy --compress-debug-sections shared" SEPARATE_DEBUG_FILE
		 "; objcopy --compress-debug-sections program.debug" },
	{ "ld.gold", "gcc" MARKS "-fuse-ld=gold -ffunction-sections -Wl,--gc-sections" },
	{ "ld.lld", "gcc" MARKS "-fuse-ld=lld" },
	{ "mold", "gcc" MARKS "-fuse-ld=mold -no-pie" },
	{ "clang", "clang" MARKS "-gdwarf-5" },
	{ "clang", "clang" MARKS "-gdwarf-4 -gsplit-dwarf" },
	{ "clang", "clang" MARKS "-flto=thin -fuse-ld=lld" },
	{ "dwp", PACKAGED("gcc -gdwarf-4", "dwp") },
	{ "dwp",
	  PACKAGED("gcc -gdwarf-4", "dwp") "; objcopy --compress-debug-sections program.dwp" },
	{ "llvm-dwp", PACKAGED("clang -gdwarf-4", "llvm-dwp") },
	{ "llvm-dwp", PACKAGED("clang -gdwarf-5", "llvm-dwp") },
	/* Only one of the two units is in .debug_aranges. */
	{ "clang", "echo 'int f(void) { return 1; }' | gcc -g -xc -c -o f.o -; clang" MARKS "f.o" },
};

START_TEST(frames_and_lines_are_right_however_it_was_built)
{
	g_autoptr(pp_symbolizer) symbolizer = pp_symbolizer_create(&with_lines);
	const struct pp_source_frame *frames;
	uint32_t line, call_line;

	pp_built_run(c_builds[_i].commands);

	const char *marks = pp_built_run("./program");
	struct pp_binary *binary = pp_built_binary(symbolizer);
	uint64_t svma = pp_built_mark(marks, "inlined", &line);

	ck_assert_str_eq(pp_built_frames(binary, svma), "holder;middle;inner");
	pp_binary_lookup(binary, svma, &frames);
	pp_built_mark(marks, "call", &call_line);
	ck_assert_uint_eq(frames[2].line, line);
	ck_assert_uint_eq(frames[1].line, call_line);
	for (int i = 0; i < 3; i++)
		ck_assert(g_str_has_suffix(frames[i].file, "/tests/programs/symbols/marks.c"));
	ck_assert_str_eq(pp_built_frames(binary, pp_built_mark(marks, "plain", NULL)), "holder");
	ck_assert_str_eq(pp_built_frames(binary, pp_built_mark(marks, "cold", NULL)), "two_parts");
	ck_assert_int_eq(pp_binary_status(binary).level, PP_SYMBOLS_DEBUG_INFO);
	ck_assert_ptr_null(pp_binary_status(binary).problem);
}
END_TEST

static const struct build_recipe cxx_builds[] = {
	{ "g++", "g++ $F \"$S/marks.cc\"" },
	{ "g++", "g++ $F \"$S/marks.cc\" -flto -gdwarf-4" },
	{ "clang++", "clang++ $F \"$S/marks.cc\"" },
};

START_TEST(cxx_names_have_scopes_and_no_parameters)
{
	g_autoptr(pp_symbolizer) symbolizer = pp_symbolizer_create(NULL);

	pp_built_run(cxx_builds[_i].commands);

	const char *marks = pp_built_run("./program");
	struct pp_binary *binary = pp_built_binary(symbolizer);
	const char *lambda = pp_built_frames(binary, pp_built_mark(marks, "lambda", NULL));

	ck_assert_str_eq(pp_built_frames(binary, pp_built_mark(marks, "method", NULL)),
			 "shop::Cart<int>::total;shop::Cart<int>::add");
	ck_assert_str_eq(pp_built_frames(binary, pp_built_mark(marks, "internal", NULL)),
			 "shop::Cart<int>::total;(anonymous namespace)::Hidden::work");
	ck_assert_msg(
		g_pattern_match_simple("shop::visit*::operator();shop::visit*::operator()", lambda),
		"%s", lambda);
}
END_TEST

static const struct build_recipe rust_builds[] = {
	{ "rustc", "rustc -O -g -o program \"$S/marks.rs\"" },
	{ "rustc", "rustc -O -g -o program \"$S/marks.rs\" -C symbol-mangling-version=v0" },
};

START_TEST(rust_names_have_no_hash)
{
	g_autoptr(pp_symbolizer) symbolizer = pp_symbolizer_create(NULL);

	pp_built_run(rust_builds[_i].commands);

	uint64_t svma = pp_built_mark(pp_built_run("./program"), "method", NULL);
	const char *frames = pp_built_frames(pp_built_binary(symbolizer), svma);

	ck_assert_msg(
		g_regex_match_simple("^<?marks::shop::Cart>?::total;<?marks::shop::Cart>?::here$",
				     frames, 0, 0),
		"%s", frames);
}
END_TEST

static const struct build_recipe linkers[] = {
	{ "gcc", "gcc" MARKS "-Wl,-z,lazy" },
	{ "gcc", "gcc" MARKS "-Wl,-z,now -no-pie" },
	{ "gcc", "gcc" MARKS "-Wl,--no-eh-frame-hdr" },
	{ "gcc", "gcc" MARKS "-fcf-protection -Wl,-z,ibtplt" },
	{ "ld.gold", "gcc" MARKS "-fuse-ld=gold" },
	{ "ld.lld", "gcc" MARKS "-fuse-ld=lld" },
	{ "mold", "gcc" MARKS "-fuse-ld=mold" },
};

START_TEST(a_stub_is_named_after_its_target)
{
	g_autoptr(pp_symbolizer) symbolizer = pp_symbolizer_create(NULL);

	pp_built_run(linkers[_i].commands);

	const char *calls =
		pp_built_run("objdump -d program |"
			     "sed -nE 's/.*(call|jmp) +([0-9a-f]+) <([a-z_]+)[@$]plt>/\\3 \\2/p';"
			     "strip program");
	struct pp_binary *binary = pp_built_binary(symbolizer);

	ck_assert_str_eq(pp_built_frames(binary, pp_built_mark(calls, "fflush", NULL)),
			 "fflush@plt");
	ck_assert_str_eq(pp_built_frames(binary, pp_built_mark(calls, "exit", NULL) + 5),
			 "exit@plt");
}
END_TEST

START_TEST(a_stripped_function_is_one_frame_named_by_its_start)
{
	g_autoptr(pp_symbolizer) symbolizer = pp_symbolizer_create(NULL);
	g_autofree char *build = g_strconcat(linkers[_i].commands, " -rdynamic", NULL);

	pp_built_run(build);

	const char *starts = pp_built_run("nm program | awk '{ print $3, $1 }'; strip program");
	g_autofree char *want =
		g_strdup_printf("program+0x%lx", pp_built_mark(starts, "holder", NULL));
	const char *marks = pp_built_run("./program");
	struct pp_binary *binary = pp_built_binary(symbolizer);

	ck_assert_str_eq(pp_built_frames(binary, pp_built_mark(marks, "inlined", NULL)), want);
	ck_assert_str_eq(pp_built_frames(binary, pp_built_mark(marks, "plain", NULL)), want);
	ck_assert_str_eq(pp_built_frames(binary, pp_built_mark(marks, "exported", NULL)),
			 "exported");
	ck_assert_int_eq(pp_binary_status(binary).level, PP_SYMBOLS_EXPORTED);
}
END_TEST

START_TEST(a_package_of_another_build_is_not_used)
{
	g_autoptr(pp_symbolizer) symbolizer = pp_symbolizer_create(NULL);

	pp_built_run(PACKAGED("gcc -gdwarf-4 -Dinner=impostor",
			      "dwp") ";"
				     "gcc -gdwarf-4 -gsplit-dwarf" MARKS "; rm *.dwo");

	uint64_t svma = pp_built_mark(pp_built_run("./program"), "inlined", NULL);
	struct pp_binary *binary = pp_built_binary(symbolizer);

	ck_assert_str_eq(pp_built_frames(binary, svma), "holder");
	ck_assert_ptr_nonnull(strstr(pp_binary_status(binary).problem, "split debug file"));
}
END_TEST

#define MINI_DEBUG_INFO                                                                            \
	"; objcopy --only-keep-debug program mini; strip -g mini; xz mini; strip program;"         \
	"objcopy --add-section .gnu_debugdata=mini.xz program"

START_TEST(mini_debug_info_names_local_functions)
{
	g_autoptr(pp_symbolizer) symbolizer = pp_symbolizer_create(NULL);
	const char *marks = pp_built_run("gcc" MARKS MINI_DEBUG_INFO "; ./program");
	struct pp_binary *binary = pp_built_binary(symbolizer);

	ck_assert_str_eq(pp_built_frames(binary, pp_built_mark(marks, "plain", NULL)), "holder");
	ck_assert_int_eq(pp_binary_status(binary).level, PP_SYMBOLS_FUNCTIONS);
}
END_TEST

#define NO_SECTIONS "; llvm-objcopy --strip-sections program"

static const struct build_recipe hash_styles[] = {
	{ "llvm-objcopy", "gcc" MARKS "-rdynamic -Wl,--hash-style=gnu" },
	{ "llvm-objcopy", "gcc" MARKS "-rdynamic -Wl,--hash-style=sysv -no-pie" },
};

START_TEST(exports_and_stubs_are_named_without_section_headers)
{
	g_autoptr(pp_symbolizer) symbolizer = pp_symbolizer_create(NULL);

	pp_built_run(hash_styles[_i].commands);

	g_auto(GStrv) lines =
		g_strsplit(pp_built_run("nm -DS program | awk '$3 == \"T\" { print $1, $4 }';"
					"objdump -d program | sed -nE 's/^(\\w+) <(exit@plt)>:/\\1 "
					"\\2/p'" NO_SECTIONS),
			   "\n", -1);
	struct pp_binary *binary = pp_built_binary(symbolizer);

	ck_assert_uint_gt(g_strv_length(lines), 4);
	for (char **line = lines, *name; **line; line++) {
		uint64_t svma = g_ascii_strtoull(*line, &name, 16);

		ck_assert_str_eq(pp_built_frames(binary, svma), name + 1);
	}
}
END_TEST

/* Each program has a function whose symbol matches `symbol`. */
static const struct language_sample {
	struct build_recipe build;
	const char *symbol, *frames;
} languages[] = {
	{ { "gfortran", "gfortran -g -o program \"$S/names.f90\"" },
	  "inner",
	  "ocean::step::inner" },
	{ { "gfortran", "gfortran -g -o program \"$S/names.f90\"" }, "MAIN", "model" },
	{ { "gnatmake", "gnatmake -q -g -o program \"$S/names.adb\"" },
	  "weigh",
	  "names.cart.weigh" },
	{ { "gnatmake", "gnatmake -q -o program \"$S/names.adb\"" }, "weigh", "names.cart.weigh" },
	{ { "gnatmake", "echo 'void uv__poll() {}' | gcc -g -xc -c -o uv.o -;"
			"gnatmake -q -o program \"$S/names.adb\" -largs uv.o" },
	  "uv__",
	  "uv__poll" },
};

START_TEST(fortran_and_ada_have_their_source_names)
{
	g_autoptr(pp_symbolizer) symbolizer = pp_symbolizer_create(NULL);
	g_autofree char *find =
		g_strdup_printf("nm program | grep ' [tT] .*%s'", languages[_i].symbol);

	pp_built_run(languages[_i].build.commands);

	uint64_t svma = g_ascii_strtoull(pp_built_run(find), NULL, 16);

	ck_assert_str_eq(pp_built_frames(pp_built_binary(symbolizer), svma), languages[_i].frames);
}
END_TEST

/* A way to build the program, and the file that is then damaged. */
static const struct {
	struct build_recipe build;
	const char *victim;
} fragile_builds[] = {
	{ { "dwp", PACKAGED("gcc -gdwarf-4", "dwp") }, "program.dwp" },
	{ { "xz", "gcc" MARKS MINI_DEBUG_INFO }, "program" },
	{ { "llvm-objcopy", "gcc" MARKS "-rdynamic -Wl,-z,noseparate-code" NO_SECTIONS },
	  "program" },
};

START_TEST(packages_and_cut_binaries_survive_any_damage)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	g_autofree char *bytes = NULL, *path = g_canonicalize_filename("program", NULL);
	size_t size;

	pp_built_run(fragile_builds[_i].build.commands);

	uint64_t svma = pp_built_mark(pp_built_run("./program"), "inlined", NULL);

	ck_assert(g_file_get_contents(fragile_builds[_i].victim, &bytes, &size, NULL));
	for (int round = 0; round < 100; round++) {
		g_autoptr(pp_symbolizer) symbolizer = pp_symbolizer_create(NULL);
		g_autofree char *copy = g_memdup2(bytes, size);

		for (int i = 0; i < round / 4; i++)
			copy[g_rand_int_range(random, 0, size)] = (char)g_rand_int(random);
		ck_assert(g_file_set_contents_full(fragile_builds[_i].victim, copy, size,
						   G_FILE_SET_CONTENTS_NONE, 0600, NULL));

		struct pp_binary *binary = pp_symbolizer_binary(
			symbolizer, &(struct pp_module_record){ .path = pp_text_bytes(path) }, 0);

		ck_assert_str_ne(pp_built_frames(binary, svma), "");
	}
}
END_TEST

START_TEST(assembly_labels_name_what_follows_them_and_no_more)
{
	g_autoptr(pp_symbolizer) symbolizer = pp_symbolizer_create(NULL);
	const char *starts = pp_built_run(
		"printf '.globl bare\\nbare: nop; nop\\nsized: nop\\n.size sized, 1\\nnop\\n' >a.s;"
		"gcc -shared -nostdlib -o program a.s; nm program | awk '{ print $3, $1 }'");
	struct pp_binary *binary = pp_built_binary(symbolizer);
	uint64_t svma = pp_built_mark(starts, "bare", NULL);

	ck_assert_str_eq(pp_built_frames(binary, svma + 1), "bare");
	ck_assert_str_eq(pp_built_frames(binary, svma + 2), "sized");
	ck_assert(g_str_has_prefix(pp_built_frames(binary, svma + 3), "program+0x"));
}
END_TEST

START_TEST(of_libcs_aliases_the_public_one_is_shown)
{
	static const char *const names[] = { "poll", "malloc", "free", "open", "printf", "raise" };
	g_autoptr(pp_symbolizer) symbolizer = pp_symbolizer_create(NULL);
	const char *starts =
		pp_built_run("ln -s \"$(gcc -print-file-name=libc.so.6)\" program;"
			     "nm -D program | awk '{ sub(/@.*/, \"\", $3); print \"<\" $3, $1 }'");
	struct pp_binary *binary = pp_built_binary(symbolizer);
	const struct pp_source_frame *frames;

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		g_autofree char *mark = g_strconcat("<", names[i], NULL);

		pp_binary_lookup(binary, pp_built_mark(starts, mark, NULL) + 1, &frames);
		ck_assert_str_eq(frames[0].function, names[i]);
	}
	/* gcc inlines a part of read back into it, as __libc_read. That must not be a frame. */
	for (uint64_t offset = 0; offset < 96; offset++)
		ck_assert_str_eq(
			pp_built_frames(binary, pp_built_mark(starts, "<read", NULL) + offset),
			"read");
}
END_TEST

START_TEST(an_image_needs_no_file_and_survives_any_damage)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	g_autofree char *image = NULL;
	size_t size;

	/* With no folder's name in it, the image and so the damage are the same in every run. */
#define NO_FOLDER_NAMES "-ffile-prefix-map=\"$PWD\"=. -ffile-prefix-map=\"$S\"=. "
	pp_built_run(_i ? "gcc" MARKS NO_FOLDER_NAMES "-gz" : "gcc" MARKS NO_FOLDER_NAMES);

	uint64_t svma = pp_built_mark(pp_built_run("./program"), "inlined", NULL);

	ck_assert(g_file_get_contents("program", &image, &size, NULL));
	for (int round = 0; round < 300; round++) {
		g_autoptr(pp_symbolizer) symbolizer = pp_symbolizer_create(&with_lines);
		g_autofree char *copy = g_memdup2(image, size);

		for (int i = 0; i < round / 4; i++)
			copy[g_rand_int_range(random, 0, size)] = (char)g_rand_int(random);

		struct pp_binary *binary =
			pp_symbolizer_binary(symbolizer,
					     &(struct pp_module_record){ .path = { "[image]", 7 },
									 .image = { copy, size } },
					     0);

		if (round == 0)
			ck_assert_str_eq(pp_built_frames(binary, svma), "holder;middle;inner");
		for (uint64_t at = svma & ~0xfff; at < svma + 256; at += 23)
			ck_assert_str_ne(pp_built_frames(binary, at), "");
	}
}
END_TEST

static void add_recipes(TCase *tests, const TTest *test, const struct build_recipe *recipes,
			int count)
{
	for (int i = 0; i < count; i++)
		if (pp_built_has(recipes[i].needs))
			tcase_add_loop_test(tests, test, i, i + 1);
}
#define ADD_RECIPES(test, recipes) add_recipes(tests, test, recipes, G_N_ELEMENTS(recipes))

void pp_test_add(TCase *tests)
{
	tcase_add_checked_fixture(tests, pp_built_enter, pp_built_leave);
	ADD_RECIPES(frames_and_lines_are_right_however_it_was_built, c_builds);
	ADD_RECIPES(cxx_names_have_scopes_and_no_parameters, cxx_builds);
	ADD_RECIPES(rust_names_have_no_hash, rust_builds);
	ADD_RECIPES(a_stub_is_named_after_its_target, linkers);
	ADD_RECIPES(a_stripped_function_is_one_frame_named_by_its_start, linkers);
	ADD_RECIPES(exports_and_stubs_are_named_without_section_headers, hash_styles);
	for (int i = 0; i < (int)G_N_ELEMENTS(languages); i++)
		if (pp_built_has(languages[i].build.needs))
			tcase_add_loop_test(tests, fortran_and_ada_have_their_source_names, i,
					    i + 1);
	for (int i = 0; i < (int)G_N_ELEMENTS(fragile_builds); i++)
		if (pp_built_has(fragile_builds[i].build.needs))
			tcase_add_loop_test(tests, packages_and_cut_binaries_survive_any_damage, i,
					    i + 1);
	tcase_add_test(tests, a_package_of_another_build_is_not_used);
	tcase_add_test(tests, mini_debug_info_names_local_functions);
	tcase_add_test(tests, assembly_labels_name_what_follows_them_and_no_more);
	tcase_add_test(tests, of_libcs_aliases_the_public_one_is_shown);
	tcase_add_loop_test(tests, an_image_needs_no_file_and_survives_any_damage, 0, 2);
}
