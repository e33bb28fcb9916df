/* Weaving an interpreter's frames into a stack, the table of its functions, and garbage. */
#include <glib.h>
#include <stdio.h>

#include "interpreters/base/weave.h"
#include "interpreters/interpreters.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/capture/runtime_steps.h"
#include "preload/signal_safe/state/modules.h"
#include "tests/unit/support/made_python.h"
#include "tests/unit/support/testing.h"
#include "tests/unit/support/woven_stack.h"

/* The native frames are "ABCD". */
static const uint64_t natives[] = { 'A', 'B', 'C', 'D' };
static const struct pp_walk walk = { natives, G_N_ELEMENTS(natives), .stop = PP_STOP_ROOT };
static uint64_t buffer[PP_STACK_MAX_FRAMES];

static struct pp_annotation new_annotation(void)
{
	return (struct pp_annotation){
		.walk = &walk, .buffer = buffer, .input = natives, .input_end = natives + walk.depth
	};
}

static char *spell(const struct pp_annotation *annotation)
{
	GString *text = g_string_new("");

	for (const uint64_t *frame = annotation->input; frame < annotation->input_end; frame++)
		g_string_append_c(text, (char)*frame);
	return g_string_free(text, false);
}

/* A letter adds a frame, a digit places, '<' places beyond the walk and '|' begins a new weave. */
static const struct {
	const char *steps, *want;
} weaves[] = {
	{ "", "ABCD" },	       { "x3", "ABCDx" },	  { "yx2w0", "AwBCxyD" },
	{ "y2x2", "ABCxyD" },  { "y1x", "AByCD" },	  { "y1x<", "xAByCD" },
	{ "y2|x0", "AxBCyD" }, { "x<|z2|y1", "xAByCzD" }, { "y<|x<", "xyABCD" },
};

START_TEST(frames_become_the_callees_of_their_place)
{
	struct pp_annotation annotation = new_annotation();
	struct pp_weave weave = pp_weave_begin(&annotation);

	for (const char *step = weaves[_i].steps; *step; step++) {
		if (*step == '|') {
			pp_weave_end(&weave);
			weave = pp_weave_begin(&annotation);
		} else if (g_ascii_isalpha(*step)) {
			ck_assert(pp_weave_add(&weave, pp_interpreted_frame(1, *step)));
		} else {
			pp_weave_place(&weave, *step == '<' ? PP_PLACE_BEYOND : *step - '0');
		}
	}
	pp_weave_end(&weave);
	g_autofree char *got = spell(&annotation);

	ck_assert_str_eq(got, weaves[_i].want);
	ck_assert(!annotation.has_overflowed);
}
END_TEST

START_TEST(a_stack_that_is_too_deep_keeps_its_innermost_frames_and_is_cut)
{
	struct pp_annotation annotation = new_annotation();
	struct pp_weave weave = pp_weave_begin(&annotation);
	int count = PP_UNWIND_MAX_FRAMES - 4 + _i;

	for (int i = 0; i < count; i++)
		pp_weave_add(&weave, pp_interpreted_frame(1, i == 0 ? 'y' : 'x'));
	pp_weave_place(&weave, 1);
	pp_weave_end(&weave);
	g_autofree char *got = spell(&annotation);

	ck_assert_uint_eq(strlen(got), PP_UNWIND_MAX_FRAMES);
	ck_assert(g_str_has_prefix(got, _i == 0 ? "ABx" : _i == 1 ? "Bx" : "x"));
	ck_assert(g_str_has_suffix(got, "xyCD"));
	ck_assert_int_eq(annotation.has_overflowed, _i > 0);
}
END_TEST

static struct pp_function_table *table(void)
{
	return &pp_made_interpreted_process()->functions;
}

static uint32_t intern(const void *name, uint32_t length, uint32_t char_size, uint64_t key)
{
	/* Memory is read by whole words, which a sanitizer allows only within one object. */
	static uint64_t words[128];
	struct pp_memory memory = { .target = &pp_own_memory };
	const void *copy = name ? memcpy(words, name, (size_t)length * (char_size ?: 1)) : NULL;
	const struct pp_target_function function = { .texts[PP_TEXT_NAME] = { (uintptr_t)copy,
									      length, char_size } };

	return pp_function_intern(table(), &memory, &function, key * PP_GOLDEN_RATIO);
}

static void assert_name(uint32_t id, const char *want)
{
	struct pp_bytes name = pp_made_function(id).name;

	ck_assert_uint_ne(id, 0);
	ck_assert_uint_eq(name.size, strlen(want));
	ck_assert_mem_eq(name.data, want, name.size);
}

START_TEST(names_of_every_width_become_utf8)
{
	assert_name(intern("a\xf6", 2, 1, 1), "aö");
	assert_name(intern((const uint16_t[]){ 'a', 0x53d8, 0xdcff }, 3, 2, 2), "a变\xff");
	assert_name(intern((const uint32_t[]){ 0x1f40d, 0xf6 }, 2, 4, 3), "🐍ö");
}
END_TEST

START_TEST(a_function_is_kept_once_and_outlives_its_memory)
{
	char name[] = "first";
	uint32_t first = intern(name, 5, 0, 1);

	ck_assert_uint_eq(intern("first", 5, 0, 2), first);
	name[0] = 'w';
	assert_name(intern(name, 5, 0, 3), "wirst");
	assert_name(first, "first");
	ck_assert_uint_eq(pp_function_recall(table(), 2 * PP_GOLDEN_RATIO), first);
	ck_assert_uint_eq(pp_function_recall(table(), 4 * PP_GOLDEN_RATIO), 0);
	ck_assert_uint_eq(intern(NULL, 5, 0, 5), 0);
}
END_TEST

START_TEST(the_table_grows_past_its_first_chunk)
{
	enum { COUNT = 3000 };
	uint32_t ids[COUNT];
	char name[1000];

	for (int round = 0; round < 2; round++) {
		for (int i = 0; i < COUNT; i++) {
			snprintf(name, sizeof(name), "%0999d", i);
			if (round == 0)
				ids[i] = intern(name, 999, 0, i);
			else
				assert_name(ids[i], name);
		}
	}
}
END_TEST

START_TEST(any_memory_is_read_to_an_end_and_keeps_the_native_frames)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	unsigned added = 0;

	for (int round = 0; round < 300; round++) {
		// Few values, so that pointers often lead to something that passes for a frame.
		static const uint8_t values[] = { 0, 3, 0x64, 128, 128, 128, 128, 129, 131, 255 };
		uint8_t input[513] = { _i };

		for (size_t i = 1; i < sizeof(input); i++)
			input[i] = values[g_rand_int_range(random, 0, sizeof(values))];
		added += pp_read_made_python((struct pp_bytes){ input, sizeof(input) });
	}
	ck_assert_uint_gt(added, 0);
}
END_TEST

static enum pp_step stop_at_a(struct pp_walker *walker G_GNUC_UNUSED, struct pp_unwind_frame *frame,
			      struct pp_unwind_frame *caller_ret G_GNUC_UNUSED)
{
	return frame->avma == 'A' ? PP_STEP_STOPPED : PP_STEP_DECLINED;
}

static enum pp_step step_up_to_b(struct pp_walker *walker G_GNUC_UNUSED,
				 struct pp_unwind_frame *frame,
				 struct pp_unwind_frame *caller_ret G_GNUC_UNUSED)
{
	return frame->avma <= 'B' ? PP_STEP_MADE : PP_STEP_DECLINED;
}

static enum pp_step step_from(uint64_t avma)
{
	return pp_own_unwinder.runtime_step(NULL, &(struct pp_unwind_frame){ .avma = avma }, NULL);
}

START_TEST(v8_keeps_its_steps_when_an_interpreter_comes)
{
	pp_runtime_step_enable(PP_STEPPER_V8, step_up_to_b);
	pp_runtime_step_enable(PP_STEPPER_INTERPRETERS, stop_at_a);
	ck_assert_int_eq(step_from('A'), PP_STEP_STOPPED);
	ck_assert_int_eq(step_from('B'), PP_STEP_MADE);
	ck_assert_int_eq(step_from('C'), PP_STEP_DECLINED);
}
END_TEST

static enum pp_identity identify(const struct pp_elf *elf G_GNUC_UNUSED,
				 struct pp_interpreter *found)
{
	found->facts[0] = 1;
	return PP_IS_READABLE;
}

START_TEST(an_object_that_is_found_again_keeps_its_facts_and_another_in_its_place_does_not)
{
	static const struct pp_interpreter_reader reader = { PP_RUNTIME_PHP, "none",
							     .identify = identify };
	static struct pp_interpreters all;
	const struct pp_elf elf = { .memory = &(struct pp_memory){ .target = &pp_own_memory } };

	pp_interpreters_set_owner(&all, &pp_made_interpreted_process()->owner);
	/* More of them than there are slots. */
	for (uint64_t size = 1; size < 10; size++) {
		struct pp_extent object = { 0x10000, size };
		struct pp_interpreter *first = pp_interpreters_add(&all, &reader, &elf, object);

		ck_assert(first && first->facts[0]++ == 1);
		ck_assert_ptr_eq(pp_interpreters_add(&all, &reader, &elf, object), first);
		ck_assert_uint_eq(first->facts[0], 2);
	}
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_test(
		tests,
		an_object_that_is_found_again_keeps_its_facts_and_another_in_its_place_does_not);
	tcase_add_loop_test(tests, frames_become_the_callees_of_their_place, 0,
			    G_N_ELEMENTS(weaves));
	tcase_add_loop_test(tests, a_stack_that_is_too_deep_keeps_its_innermost_frames_and_is_cut,
			    0, 7);
	tcase_add_test(tests, v8_keeps_its_steps_when_an_interpreter_comes);
	tcase_add_test(tests, names_of_every_width_become_utf8);
	tcase_add_test(tests, a_function_is_kept_once_and_outlives_its_memory);
	tcase_add_test(tests, the_table_grows_past_its_first_chunk);
	tcase_add_loop_test(tests, any_memory_is_read_to_an_end_and_keeps_the_native_frames, 0, 16);
}
