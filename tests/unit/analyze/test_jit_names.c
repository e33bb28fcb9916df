#include "analyze/runtimes/jit_frames.h"
#include "analyze/runtimes/jit_names.h"
#include "tests/unit/support/testing.h"

static const struct {
	enum pp_runtime_id runtime;
	const char *spelling, *function, *unit;
	bool is_stub;
} cases[] = {
	{ PP_RUNTIME_CORECLR, "int32 [Chain] Demo.Chain::Outer()[QuickJitted]", "Demo.Chain.Outer",
	  "Chain", false },
	{ PP_RUNTIME_CORECLR, "string[] [Chain] Demo.Chain::Outer(char[])[OptimizedTier1OSR]",
	  "Demo.Chain.Outer", "Chain", false },
	{ PP_RUNTIME_CORECLR,
	  "instance class [Lib]A.B`1<bool> [My.Lib] "
	  "A.Map`2+Item[System.__Canon,A.L`1[X[,]]]::.ctor("
	  "class [Lib]A.C)[PreJIT]",
	  "A.Map+Item<__Canon,A.L<X[,]>>..ctor", "My.Lib", false },
	{ PP_RUNTIME_CORECLR, "instance void [App] Program+<Leaf>d__5::MoveNext()",
	  "Program+<Leaf>d__5.MoveNext", "App", false },
	{ PP_RUNTIME_CORECLR, "int32 [App] dynamicClass::IL_STUB_PInvoke()[Optimized]",
	  "IL_STUB_PInvoke", "App", true },
	{ PP_RUNTIME_CORECLR, "stub Link<Thunk>", "stub Link<Thunk>", "", true },
	{ PP_RUNTIME_MONO, "A.Type/List`1<T_REF>:.ctor (int)", "A.Type+List<T_REF>..ctor", "",
	  false },
	{ PP_RUNTIME_MONO, "(wrapper managed-to-native) A.B:spin ()", "A.B.spin", "", false },
	{ PP_RUNTIME_MONO, "(wrapper runtime-invoke) object:invoke (object)",
	  "(wrapper runtime-invoke) object.invoke", "", true },
	{ PP_RUNTIME_HOTSPOT, "Interpreter", "[interpreted Java]", "", false },
	{ PP_RUNTIME_GDB_JIT, "_ZN8__main__8scrambleB2v1B3c8tEx", "__main__::scramble", "", false },
	{ PP_RUNTIME_GDB_JIT, "query.cold@1", "query.cold@1", "", false },
	{ PP_RUNTIME_NODE, "JS:~outer /a b/c.js:10:15", "outer", "/a b/c.js", false },
	{ PP_RUNTIME_NODE, "JS:*'get size node:fs:1:2", "get size", "node:fs", false },
	{ PP_RUNTIME_NODE, "LazyCompile:*get [Symbol.x] evalmachine:1:2", "get [Symbol.x]",
	  "evalmachine", false },
	{ PP_RUNTIME_NODE, "Eval:~ file:///a/c.mjs:7:1", "<anonymous> (c.mjs:7)", "file:///a/c.mjs",
	  false },
	{ PP_RUNTIME_NODE, "JS:^f :1:20", "f", "", false },
	{ PP_RUNTIME_NODE, "JS:o*loop /a.js:3:4", "loop", "/a.js", false },
	{ PP_RUNTIME_NODE, "JS:o+'o /a.js:3:4", "o", "/a.js", false },
	{ PP_RUNTIME_NODE, "JS:~o /a.js:3:4", "o", "/a.js", false },
	{ PP_RUNTIME_NODE, "LazyCompile:~f [eval]:12", "f", "[eval]", false },
	{ PP_RUNTIME_NODE, "Function:~ /a/c.js:12", "<anonymous> (c.js:12)", "/a/c.js", false },
	{ PP_RUNTIME_NODE, "Script:~ node:fs", "<anonymous> (node:fs)", "node:fs", false },
	{ PP_RUNTIME_NODE, "RegExp.< src: 'a' b+' flags: 'g'", "RegExp:a' b+", "", false },
	{ PP_RUNTIME_NODE, "RegExp.> src: ' flags: '", "RegExp.> src: ' flags: '", "", false },
	{ PP_RUNTIME_NODE, "JS:fib-3-liftoff", "fib", "", false },
	{ PP_RUNTIME_NODE, "JS:fib-3-turbofan", "fib", "", false },
	{ PP_RUNTIME_NODE, "Builtin:Add", "Builtin:Add", "", true },
	{ PP_RUNTIME_NODE, "RegExp:a :1:2", "RegExp:a :1:2", "", false },
	{ PP_RUNTIME_CPYTHON, "py::A.f:/a:b/c.py", "A.f", "/a:b/c.py", false },
	{ PP_RUNTIME_CPYTHON, "py::<module>:/a/c.py", "<module> (c.py)", "/a/c.py", false },
	{ PP_RUNTIME_OTHER, "JS:*kept /a.js:1:1", "JS:*kept /a.js:1:1", "", false },
	{ PP_RUNTIME_API, "", "[unnamed code]", "", false },
};

START_TEST(a_method_has_one_name_in_every_tier)
{
	g_auto(pp_jit_name) name = pp_jit_name_parse(cases[_i].runtime, cases[_i].spelling);

	ck_assert_str_eq(name.function, cases[_i].function);
	ck_assert_str_eq(name.unit, cases[_i].unit);
	ck_assert_int_eq(name.is_stub, cases[_i].is_stub);
}
END_TEST

START_TEST(any_spelling_gives_a_name)
{
	static const char signs[] = " :[]`()-/*1";
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);

	for (int round = 0; round < 1000; round++) {
		g_autoptr(GString) text = g_string_new(cases[_i].spelling);

		for (int changes = round % 6; changes > 0 && text->len > 0; changes--) {
			int at = g_rand_int_range(random, 0, text->len);

			if (g_rand_boolean(random))
				text->str[at] = signs[g_rand_int_range(random, 0, strlen(signs))];
			else
				g_string_erase(text, at, MIN(text->len - at, (size_t)round % 20));
		}
		g_autofree char *exact = g_strdup(text->str);
		g_auto(pp_jit_name) name = pp_jit_name_parse(cases[_i].runtime, exact);

		ck_assert(*name.function && name.file && name.unit);
		ck_assert_uint_le(strlen(name.function), text->len + strlen("<anonymous> ()"));
	}
}
END_TEST

/* 4 bytes of a:1; 2 of a:1 and b:7; 3 of a:2. */
static const char inlines[] = "\2a\0A.java\0b\0B.java\0"
			      "\4\0\1\0\1"
			      "\2\1\1\1\7"
			      "\3\0\1\0\2";

static char *frames_at(struct pp_bytes table, uint64_t offset)
{
	g_autoptr(pp_profile) profile = pp_profile_create(pp_recording_create());
	g_autoptr(pp_jit_namer) namer = pp_jit_namer_create(profile, true);
	g_autoptr(GArray) frames = g_array_new(false, false, sizeof(uint32_t));
	struct pp_code code = { .span.start_avma = 0x100, .name = "a", .inlines = table };
	GString *text = g_string_new("");

	pp_jit_namer_name(namer, &code, 0x100 + offset, frames);
	for (size_t i = 0; i < frames->len; i++) {
		struct pp_frame *frame =
			pp_profile_frame(profile, g_array_index(frames, uint32_t, i));

		g_string_append_printf(text, "%s%s %s:%u", frame->is_inlined ? " > " : "",
				       pp_profile_function(profile, frame->function)->name,
				       frame->file, frame->line);
	}
	return g_string_free(text, false);
}

START_TEST(an_address_has_the_inlined_methods_of_its_row)
{
	static const struct {
		uint64_t offset;
		const char *want;
	} places[] = { { 3, "a A.java:1" },
		       { 4, "a A.java:1 > b B.java:7" },
		       { 6, "a A.java:2" },
		       { 9, "a :0" } };
	g_autofree char *got =
		frames_at((struct pp_bytes){ inlines, sizeof(inlines) - 1 }, places[_i].offset);

	ck_assert_str_eq(got, places[_i].want);
}
END_TEST

START_TEST(a_damaged_table_of_inlined_methods_still_gives_a_frame)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (size_t round = 0; round < 3000; round++) {
		size_t size = 1 + round % sizeof(inlines);
		g_autofree uint8_t *table = g_memdup2(inlines, size);

		table[g_rand_int_range(random, 0, size)] = g_rand_int(random);
		g_autofree char *got = frames_at((struct pp_bytes){ table, size }, round % 11);

		ck_assert_str_ne(got, "");
	}
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, an_address_has_the_inlined_methods_of_its_row, 0, 4);
	tcase_add_test(tests, a_damaged_table_of_inlined_methods_still_gives_a_frame);
	tcase_add_loop_test(tests, a_method_has_one_name_in_every_tier, 0, G_N_ELEMENTS(cases));
	tcase_add_loop_test(tests, any_spelling_gives_a_name, 0, G_N_ELEMENTS(cases));
}
