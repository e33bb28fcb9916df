/* What is read from the code of the system's libraries, against their tables. */
#include "tests/unit/support/system_library.h"
#include "tests/unit/support/testing.h"
#include "unwind/step/table_step.h"

enum reading { AHEAD, FROM_START, FROM_FOUND_START, READINGS };

/* Every instruction of the loader is tried, and in the others one in this many. */
enum { STRIDE = 13 };

struct tally {
	unsigned right, undecided, wrong;
	uint64_t first_wrong_pc;
};

static struct pp_rule read_rule(enum reading reading, const struct pp_fde *fde, uint64_t pc,
				bool follows_call)
{
	const struct pp_function_bounds function = { fde->start_avma, fde->end_avma };
	struct pp_frame_layout layout;

	if (reading == AHEAD)
		return pp_emulate_to_return(&pp_library.code, pc, follows_call, 1200);
	if (reading == FROM_START
		    ? pp_emulate_from_start(&pp_library.code, &function, pc, &layout)
		    : pp_emulate_from_found_start(&pp_library.code, pc, follows_call, &layout.rule))
		return layout.rule;
	return (struct pp_rule){ .kind = PP_RULE_UNKNOWN };
}

/*
 * Tables lag behind the code, so a register may be in its slot as well. Whether lr is then stale is
 * for the test that steps through code to tell.
 */
static bool agrees(struct pp_rule got, struct pp_rule want)
{
	return got.cfa_offset == want.cfa_offset &&
	       (got.fp_slot == PP_FP_UNCHANGED || want.fp_slot == PP_FP_UNCHANGED ||
		pp_saved_return_avma(0, got.fp_slot) == pp_saved_return_avma(0, want.fp_slot));
}

static void tally_place(enum reading reading, const struct pp_fde *fde, uint64_t pc,
			struct tally *tally)
{
	struct pp_instruction at;
	bool follows_call = pp_code_call_before(&pp_library.code, pc, &at);
	struct pp_rule want = pp_table_rule(fde, pc - follows_call);
	struct pp_rule got = read_rule(reading, fde, pc, follows_call);

	/* Padding is never run, and a rule from fp cannot be compared without running the code. */
	if ((!follows_call && pp_code_word(&pp_library.code, pc) == 0xd503201f) ||
	    want.kind != PP_RULE_SP || got.kind == PP_RULE_CODE_FP)
		return;
	if (got.kind == PP_RULE_UNKNOWN || got.kind == PP_RULE_NONE ||
	    got.kind == PP_RULE_TAIL_CALL)
		tally->undecided++;
	else if (agrees(got, want))
		tally->right++;
	else if (tally->wrong++ == 0)
		tally->first_wrong_pc = pc;
}

START_TEST(reading_the_code_gives_the_rule_of_the_table)
{
	unsigned which = _i / READINGS, count = 0;
	struct tally tally = { 0 };

	pp_library_open(which);
	for (uint64_t row = 0; row < pp_library.object.index.count; row++) {
		struct pp_fde fde = pp_library_function(row);

		for (uint64_t pc = fde.start_avma; pc < fde.end_avma; pc += 4) {
			if (which == PP_LIBRARY_LOADER || count++ % STRIDE == 0)
				tally_place(_i % READINGS, &fde, pc, &tally);
		}
	}
	ck_assert_uint_gt(tally.right, tally.undecided);
	PP_EXPECT(tally.wrong < tally.right / 200, tally.first_wrong_pc);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, reading_the_code_gives_the_rule_of_the_table, 0,
			    PP_LIBRARY_CXX * READINGS);
}
