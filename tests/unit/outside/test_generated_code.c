/* Naming a JVM's compiled methods and stubs from its memory. */
#include <glib.h>

#include "outside/hotspot/generated.h"
#include "tests/unit/support/made_jvm.h"
#include "tests/unit/support/made_nmethod.h"
#include "tests/unit/support/testing.h"

/* Each row of the inlines, as "END:LINE,LINE". */
static void spell_rows(struct pp_bytes inlines, GString *text)
{
	struct pp_cursor cursor = pp_cursor_over(inlines.data, inlines.size);
	unsigned lines[8], end = 0;

	for (uint64_t left = inlines.size ? 2 * pp_cursor_uleb(&cursor) : 0; left > 0; left--)
		g_string_append_printf(text, " %s", (const char *)pp_cursor_string(&cursor).data);
	while (cursor.left > 0) {
		g_string_append_printf(text, " %u", end += pp_cursor_uleb(&cursor));
		uint64_t depth = pp_cursor_uleb(&cursor);

		for (uint64_t left = pp_cursor_uleb(&cursor); left > 0; left--) {
			pp_cursor_uleb(&cursor);
			lines[depth++] = pp_cursor_uleb(&cursor);
		}
		for (unsigned i = 0; i < depth; i++)
			g_string_append_printf(text, "%c%u", i ? ',' : ':', lines[i]);
	}
}

static void spell_record(void *text, const struct pp_record *record)
{
	g_string_append_printf(text, "%.*s@%x+%u", (int)record->code.name.size,
			       (const char *)record->code.name.data, (unsigned)record->code.avma,
			       (unsigned)record->code.size);
	spell_rows(record->code.inlines, text);
}

/* The records that a frame at `avma` leads to. */
static const char *meet(struct pp_generated_code *code, uint64_t avma)
{
	static char spelling[256];
	struct pp_hotspot_reading reading = pp_made_jvm_reading();
	g_autoptr(GString) text = g_string_new("");

	reading.process->owner.put = spell_record;
	reading.process->owner.context = text;
	pp_generated_code_meet(code, &reading, avma, 1, false);
	g_strlcpy(spelling, text->str, sizeof(spelling));
	return spelling;
}

#define METHOD "a.B.outer@10040+192 a.B.outer B.java a.B.inner B.java "

START_TEST(code_between_safepoints_has_only_the_inlined_calls_that_both_are_in)
{
	struct pp_nmethod_layout layout = pp_made_nmethod_reset(1);

	layout.has_all_places = _i;
	struct pp_generated_code *code = pp_generated_code_new(&layout, 0);

	ck_assert_str_eq(meet(code, PP_JVM_METHOD),
			 layout.has_all_places ? METHOD "16:10 32:10,20 48:10,21 64:11,20"
					       : METHOD "31:10 32:10,20 48:10,21 63:11 64:11,20");
	pp_generated_code_free(code);
}
END_TEST

START_TEST(code_is_described_once_for_each_compilation_and_file)
{
	struct pp_nmethod_layout layout = pp_made_nmethod_reset(1);
	struct pp_generated_code *code = pp_generated_code_new(&layout, 0);

	ck_assert(g_str_has_prefix(meet(code, PP_JVM_METHOD), METHOD));
	ck_assert_str_eq(meet(code, PP_JVM_METHOD + 50), "");
	pp_made_nmethod_reset(2);
	ck_assert(g_str_has_prefix(meet(code, PP_JVM_METHOD + 50), METHOD));
	ck_assert_str_eq(meet(code, PP_JVM_METHOD), "");
	pp_generated_code_forget(code);
	ck_assert(g_str_has_prefix(meet(code, PP_JVM_METHOD), METHOD));
	pp_made_jvm_reset();
	ck_assert_str_eq(meet(code, PP_JVM_METHOD), "[unread Java method]@10040+192");
	pp_generated_code_free(code);
}
END_TEST

START_TEST(a_routine_has_its_own_name_and_the_rest_of_its_blob_that_of_the_blob)
{
	enum { LIST = PP_JVM_STACK, DESC = LIST + 8, NAME = DESC + 40 };
	const uint64_t words[] = { DESC, 0, NAME, NAME, PP_JVM_STUB + 16, PP_JVM_STUB + 48 };
	struct pp_generated_code *code = pp_generated_code_new(NULL, LIST);

	pp_made_jvm_reset();
	pp_made_jvm_put(LIST, words, sizeof(words));
	pp_made_jvm_put(NAME, "copy", 4);
	ck_assert_str_eq(meet(code, PP_JVM_STUB + 20), "copy@10450+32");
	ck_assert_str_eq(meet(code, PP_JVM_STUB + 48), "StubRoutines (1)@10470+144");
	ck_assert_str_eq(meet(code, PP_JVM_STUB), "StubRoutines (1)@10440+16");
	ck_assert_str_eq(meet(code, PP_JVM_STUB + 47), "");
	ck_assert_str_eq(meet(code, PP_JVM_INTERPRETER), "Interpreter@10240+192");
	pp_generated_code_free(code);
}
END_TEST

START_TEST(any_debug_information_is_read_to_an_end)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	size_t size = 0;

	for (int round = 0; round < 200; round++) {
		uint8_t input[8];

		for (size_t i = 0; i < sizeof(input); i++)
			input[i] = g_rand_int_range(random, 0, i % 2 && round % 2 ? 16 : 256);
		size += pp_made_nmethod_read_garbage((struct pp_bytes){ input, sizeof(input) });
	}
	ck_assert_uint_gt(size, 0);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(
		tests, code_between_safepoints_has_only_the_inlined_calls_that_both_are_in, 0, 2);
	tcase_add_test(tests, code_is_described_once_for_each_compilation_and_file);
	tcase_add_test(tests, a_routine_has_its_own_name_and_the_rest_of_its_blob_that_of_the_blob);
	tcase_add_loop_test(tests, any_debug_information_is_read_to_an_end, 0, 4);
}
