/* The set is the library's, so it is compiled in here, over memory of the test's own. */
#include <glib.h>

#include "preload/sampler/record/spans.c" // NOLINT(bugprone-suspicious-include)
#include "tests/unit/support/testing.h"

enum { SLOTS = 2000, SLOT_SIZE = 16 };

static size_t mapped;

void *pp_map(size_t size)
{
	mapped += size;
	return g_malloc0(size);
}

void pp_unmap(void *memory, size_t size)
{
	mapped -= size;
	g_free(memory);
}

static struct pp_spans spans;
static uint64_t times[SLOTS]; /* of the record that each slot should have, or 0 */

static void toggle(uint64_t slot, uint64_t time_ns)
{
	static const char name[200] = "name";
	struct pp_record record = { .type = PP_RECORD_CODE_LOAD,
				    .time_ns = time_ns,
				    .code.name = { name, time_ns % 200 } };
	uint64_t avma = slot * SLOT_SIZE;

	if (times[slot])
		pp_spans_remove(&spans, pp_spans_from(&spans, avma + time_ns % (SLOT_SIZE - 1)));
	else
		pp_spans_add(&spans, avma, avma + SLOT_SIZE - 1, &record);
	times[slot] = times[slot] ? 0 : time_ns;
}

static void check_all(void)
{
	const struct pp_span_entry *entry = pp_spans_from(&spans, 0);

	for (uint64_t slot = 0; slot < SLOTS; slot++) {
		if (!times[slot])
			continue;
		ck_assert(entry && entry->start_avma == slot * SLOT_SIZE &&
			  pp_span_record(entry).time_ns == times[slot] &&
			  pp_span_record(entry).code.name.size == times[slot] % 200);
		entry = pp_spans_from(&spans, entry->end_avma);
	}
	ck_assert_ptr_null(entry);
}

START_TEST(it_matches_a_plain_table_in_flat_memory)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (uint64_t time_ns = 1; time_ns <= 300000; time_ns++) {
		toggle(g_rand_int_range(random, 0, SLOTS), time_ns);
		if (time_ns % 30000 == 0)
			check_all();
	}
	ck_assert_uint_lt(mapped, 500000);
}
END_TEST

START_TEST(a_child_mends_an_index_that_was_being_changed)
{
	for (uint64_t i = 0; i < SLOTS + SLOTS / 3; i++)
		toggle(i * 7 % SLOTS, i + 1);
	spans.area->is_changing = true;
	at(spans.area, spans.area->root)->lower = spans.area->root;
	pp_spans_after_fork(&spans);
	check_all();
}
END_TEST

START_TEST(a_removed_record_can_be_added_again_while_the_set_moves)
{
	struct pp_record record = { .type = PP_RECORD_CODE_LOAD,
				    .time_ns = 1,
				    .code.name = { "moved", 5 } };

	for (uint64_t avma = 0; avma < 10000; avma++) {
		struct pp_span_entry *entry = pp_spans_add(&spans, avma, avma + 1, &record);

		record = pp_span_record(entry);
		pp_spans_remove(&spans, entry);
	}
	ck_assert_mem_eq(record.code.name.data, "moved", 5);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_test(tests, it_matches_a_plain_table_in_flat_memory);
	tcase_add_test(tests, a_child_mends_an_index_that_was_being_changed);
	tcase_add_test(tests, a_removed_record_can_be_added_again_while_the_set_moves);
}
