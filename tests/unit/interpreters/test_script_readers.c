/* Pairing a chain of frames with native ones, and the readers of PHP, Ruby and Perl on garbage. */
#include <glib.h>
#include <string.h>

#include "interpreters/base/chain.h"
#include "tests/unit/support/made_scripts.h"
#include "tests/unit/support/testing.h"

/*
 * Of the native frames, capitals are the interpreter's and E is its evaluator. Links are innermost
 * first: a digit is a script's function, a letter one in C that begins at that native frame, "|"
 * makes the link before it an entry, "/" leaves the stack, and at "!" the chain breaks.
 */
static const struct {
	const char *natives, *links, *woven;
	enum { WHOLE, CUT, MAY_HAVE_ROOT } walk;
	bool gains_root;
} pairings[] = {
	{ "mEAxEB", "43|21|", "mE(1)(2)AxE(3)(4)B", WHOLE, false },
	{ "mEAxB", "3|21|", "mE(1)(2)(3)AxB", WHOLE, false }, // the call is yet to be made
	{ "mEAxEB", "21|", "mE(1)(2)AxEB", WHOLE, false },    // the entry is gone already
	{ "xEAEB", "3|2|1|", "(1)xE(2)AE(3)B", CUT, false },  // counted from the leaf
	{ "mABx", "1", "mAB(1)x", WHOLE, false },	      // no evaluator runs
	{ "mEAxByCE", "2|yx1|", "mE(1)(x)AxB(y)yCE(2)", WHOLE, false }, // C calls C
	{ "mEAxBCE", "2|zx1|", "mE(1)(x)AxBC(z)E(2)", WHOLE, false },	// by a tail call
	{ "fAEB", "3|/z21|", "(1)(2)(z)fAE(3)B", WHOLE, false },	// in a fiber
	{ "mEAxEB", "3|2!", "mE(?)(2)AxE(3)B", WHOLE, false },
	{ "AEBE", "2|1|", "AE(1)BE(2)", MAY_HAVE_ROOT, true },
	{ "AE", "3|2|1|", "(1)(2)AE(3)", MAY_HAVE_ROOT, false },
};

static const char *links;

static uint64_t address_of(char frame)
{
	return (uint64_t)frame << 16;
}

static bool is_evaluator(struct pp_chain *chain, int32_t place)
{
	return chain->annotation->walk->frames[place] == address_of('E');
}

static bool follow(struct pp_chain *chain)
{
	for (const char *at = links; *at; at++) {
		struct pp_link link = { .function = *at,
					.c_code_avma = g_ascii_isalpha(*at) ? address_of(*at) : 0,
					.is_entry = at[1] == '|' };

		if (*at == '/')
			pp_chain_leave_stack(chain);
		else if (*at == '!' || (*at != '|' && !pp_chain_visit(chain, link)))
			return false;
	}
	return true;
}

static uint64_t frame_of(struct pp_chain *chain G_GNUC_UNUSED, const struct pp_link *link)
{
	return pp_interpreted_frame(link->function, 0);
}

START_TEST(entries_are_paired_with_the_calls_of_the_evaluator)
{
	static const struct pp_chain_reader reader = { PP_RUNTIME_PHP, is_evaluator, follow,
						       frame_of };
	static uint64_t buffer[PP_STACK_MAX_FRAMES];
	uint64_t natives[16];
	struct pp_walk walk = { natives, strlen(pairings[_i].natives),
				.stop = pairings[_i].walk == WHOLE ? PP_STOP_ROOT
								   : PP_STOP_NO_RULE };
	struct pp_annotation annotation = {
		.walk = &walk, .buffer = buffer, .input = natives, .input_end = natives + walk.depth
	};
	g_autoptr(GString) woven = g_string_new("");

	for (size_t i = 0; i < walk.depth; i++)
		natives[i] = address_of(pairings[_i].natives[i]);
	links = pairings[_i].links;
	pp_chain_weave(&(struct pp_chain){ .reader = &reader,
					   .annotation = &annotation,
					   .object = { address_of('A'), address_of('Z' - 'A') },
					   .may_have_root = pairings[_i].walk == MAY_HAVE_ROOT });
	for (const uint64_t *frame = annotation.input; frame < annotation.input_end; frame++) {
		if (pp_annotation_kind(*frame))
			g_string_append_printf(woven, "(%c)", pp_interpreted_id(*frame) ?: '?');
		else
			g_string_append_c(woven, *frame >> 16);
	}
	ck_assert_str_eq(woven->str, pairings[_i].woven);
	ck_assert_int_eq(annotation.has_root, pairings[_i].gains_root);
}
END_TEST

static const char *sound_stack(unsigned script)
{
	if (script < PP_MADE_PHPS)
		return "{main} /app:7;Cart::run /app:9;";
	return script < PP_MADE_PHPS + PP_MADE_RUBIES ? "<main> /app:7;Cart#run /app:9;"
						      : "<main> /app:7;Cart::run /app:9;";
}

START_TEST(sound_memory_gives_names_and_lines)
{
	g_autofree char *stack = pp_read_made_script((struct pp_bytes){ &(uint8_t){ _i }, 1 });

	ck_assert_str_eq(stack, sound_stack(_i));
}
END_TEST

START_TEST(any_memory_is_read_to_an_end_and_keeps_the_native_frames)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	unsigned sound = 0, unread = 0;

	for (int round = 0; round < 1000; round++) {
		uint8_t input[1 + 3 * 40] = { _i | (round % 2) << 7 };
		size_t size = 1 + 3 * (round % 10 == 0 ? 40 : 1 + round % 4);

		for (size_t i = 1; i < size; i++)
			input[i] = g_rand_int(random);
		g_autofree char *stack = pp_read_made_script((struct pp_bytes){ input, size });

		sound += g_str_equal(stack, sound_stack(_i));
		unread += strstr(stack, "?;") != NULL;
	}
	ck_assert_uint_gt(sound, 0);
	ck_assert_uint_gt(unread, 0);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, entries_are_paired_with_the_calls_of_the_evaluator, 0,
			    G_N_ELEMENTS(pairings));
	tcase_add_loop_test(tests, sound_memory_gives_names_and_lines, 0, PP_MADE_SCRIPTS);
	tcase_add_loop_test(tests, any_memory_is_read_to_an_end_and_keeps_the_native_frames, 0,
			    PP_MADE_SCRIPTS);
}
