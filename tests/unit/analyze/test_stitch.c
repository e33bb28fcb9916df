/* The stitcher, on tasks and stacks made by hand. Tasks are called A, B, C and so on. */
#include <string.h>

#include "analyze/passes/stitch.h"
#include "tests/unit/support/testing.h"

/*
 * "B:" in a stack resumes task B, "B=" does so where the next frame is B's own, and "?:" is
 * unknown.
 */
static const struct {
	const char *parents; /* a letter for each task, or '-' */
	const char *physical, *logical;
} cases[] = {
	{ "-AB", "pool C: work", "A B C work" },
	{ "-AB", "pool C= c work", "A B c work" },
	{ "-", "pool A:", "A" },
	// Inline completion: the finished child is not the caller of its parent.
	{ "-AB", "pool C: finish B: finish A: work", "A work" },
	{ "-AB", "pool C: finish B: work", "A B work" },
	// A parent that runs its child itself is.
	{ "-AB", "pool B: wait C: work", "A B wait C work" },
	{ "-A-C", "pool B: signal D: work", "C D work" },
	{ "-A", "pool ?: finish B: work", "A B work" },
	{ "-A", "pool B: finish ?: work", NULL },
	{ "A", "pool A: work", NULL },
	{ "BAB", "pool C: work", NULL },
	{ "-A", "[truncated] pool B: work", "A B work" },
	{ "-A", "B: [truncated] work", "[truncated] A B work" },
};

static char *spell(const struct pp_profile *profile, uint32_t stack)
{
	GString *text = g_string_new("");

	for (; stack != PP_EMPTY_STACK; stack = pp_stacks_parent(&profile->stacks, stack)) {
		const struct pp_frame *frame = pp_profile_leaf(profile, stack);
		const char *name = pp_profile_function(profile, frame->function)->name;

		if (frame->is_stitched !=
		    (g_ascii_isupper(*name) || g_str_has_prefix(name, "[more")))
			ck_abort_msg("%s is marked wrongly", name);
		g_string_prepend(g_string_prepend(text, text->len ? " " : ""), name);
	}
	return g_string_free(text, false);
}

static struct pp_sample stitch(struct pp_profile *profile, const GArray *tasks, const char *stack)
{
	g_autoptr(pp_stitcher) stitcher = pp_stitcher_create(profile, tasks);
	g_autoptr(GArray) frames = g_array_new(false, false, sizeof(uint32_t));
	g_autoptr(GArray) boundaries = g_array_new(false, false, sizeof(struct pp_boundary));
	g_auto(GStrv) words = g_strsplit(stack, " ", -1);
	struct pp_sample sample = { .stop = strchr(stack, '[') ? PP_STOP_NO_RULE : PP_STOP_ROOT };

	for (char **word = words; *word; word++) {
		struct pp_boundary boundary = { **word == '?' ? PP_NONE : (uint32_t)(**word - 'A'),
						frames->len, (*word)[1] == '=' };

		if ((*word)[1] == ':' || boundary.is_on_stack) {
			g_array_prepend_val(boundaries, boundary);
			continue;
		}
		uint32_t frame = pp_profile_add_label(profile, *word);

		g_array_append_val(frames, frame);
		sample.stack = pp_stacks_push(&profile->stacks, sample.stack, frame);
	}
	uint32_t physical = sample.stack;

	pp_stitch(stitcher, frames, boundaries, &sample);
	ck_assert(sample.flags == PP_SAMPLE_STITCHED ||
		  (sample.flags == PP_SAMPLE_UNSTITCHED && sample.stack == physical));
	return sample;
}

static void add_task(struct pp_profile *profile, GArray *tasks, const char *name, uint32_t parent)
{
	g_array_append_vals(tasks, &(struct pp_task){ parent, pp_task_frame(profile, name) }, 1);
}

START_TEST(the_scheduler_is_replaced_by_the_awaiting_chain)
{
	g_autoptr(pp_profile) profile = pp_profile_create(pp_recording_create());
	g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct pp_task));

	for (const char *parent = cases[_i].parents; *parent; parent++)
		add_task(profile, tasks, (char[]){ (char)('A' + tasks->len), 0 },
			 *parent == '-' ? PP_NONE : (uint32_t)(*parent - 'A'));
	struct pp_sample sample = stitch(profile, tasks, cases[_i].physical);
	g_autofree char *logical =
		sample.flags & PP_SAMPLE_STITCHED ? spell(profile, sample.stack) : NULL;

	ck_assert_pstr_eq(logical, cases[_i].logical);
	ck_assert_int_eq(sample.stop != PP_STOP_ROOT, logical && *logical == '[');
}
END_TEST

START_TEST(an_endless_chain_keeps_its_root_and_its_last_task)
{
	enum { COUNT = 500000 };
	g_autoptr(pp_profile) profile = pp_profile_create(pp_recording_create());
	g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct pp_task));

	add_task(profile, tasks, "Leaf", 1);
	for (uint32_t i = 1; i < COUNT; i++)
		add_task(profile, tasks, i == 1 ? "Parent" : "Middle", i + 1);
	add_task(profile, tasks, "Root", PP_NONE);
	g_autofree char *logical = spell(profile, stitch(profile, tasks, "pool A: work").stack);

	ck_assert(g_str_has_prefix(logical, "Root Middle "));
	ck_assert(g_str_has_suffix(logical, " Middle [more tasks] Parent Leaf work"));
	ck_assert_uint_lt(profile->stacks.count, 2 * PP_STITCH_MAX_CHAIN);
}
END_TEST

START_TEST(any_graph_gives_the_true_chain_or_none)
{
	enum { COUNT = 8 };
	g_autoptr(GRand) random = g_rand_new_with_seed(6);

	for (int round = 0; round < 500; round++) {
		g_autoptr(pp_profile) profile = pp_profile_create(pp_recording_create());
		g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct pp_task));
		g_autoptr(GString) want = g_string_new("work");
		uint32_t task = 0;

		for (int i = 0; i < COUNT; i++)
			add_task(profile, tasks, (char[]){ (char)('A' + i), 0 },
				 g_rand_int_range(random, -1, COUNT));
		for (int steps = 0; task != PP_NONE && steps < COUNT; steps++) {
			g_string_prepend(want, (char[]){ (char)('A' + task), ' ', 0 });
			task = g_array_index(tasks, struct pp_task, task).parent;
		}
		g_autofree char *got = spell(profile, stitch(profile, tasks, "pool A: work").stack);

		ck_assert_str_eq(got, task == PP_NONE ? want->str : "pool work");
	}
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, the_scheduler_is_replaced_by_the_awaiting_chain, 0,
			    G_N_ELEMENTS(cases));
	tcase_add_test(tests, an_endless_chain_keeps_its_root_and_its_last_task);
	tcase_add_test(tests, any_graph_gives_the_true_chain_or_none);
}
