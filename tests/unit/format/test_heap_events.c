#include <glib.h>

#include "format/stream/heap_events.h"
#include "tests/unit/support/testing.h"

enum { EVENTS = 200 };

static uint64_t any_number(GRand *random)
{
	uint64_t high = g_rand_int(random), low = g_rand_int(random);

	return (high << 32 | low) >> g_rand_int_range(random, 0, 64);
}

static struct pp_heap_event any_event(GRand *random)
{
	struct pp_heap_event event = { .action = g_rand_int_range(random, 0, 4) };

	event.time_ns = any_number(random);
	event.block = any_number(random);
	if (event.action == PP_HEAP_ALLOCATED || event.action == PP_HEAP_HELD) {
		event.is_mapping = g_rand_boolean(random);
		event.live_bytes = event.size = any_number(random);
		event.stack = any_number(random);
		event.tid = g_rand_boolean(random) ? 7 : g_rand_int(random);
	}
	if (event.action == PP_HEAP_TRIMMED ||
	    (event.action == PP_HEAP_HELD && g_rand_boolean(random)))
		event.live_bytes = any_number(random);
	return event;
}

static bool are_equal(const struct pp_heap_event *one, const struct pp_heap_event *other)
{
	return one->action == other->action && one->is_mapping == other->is_mapping &&
	       one->time_ns == other->time_ns && one->block == other->block &&
	       one->size == other->size && one->live_bytes == other->live_bytes &&
	       one->stack == other->stack && one->tid == other->tid;
}

START_TEST(events_come_back_as_they_were_and_a_cut_gives_only_whole_ones)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	static uint8_t bytes[EVENTS * PP_HEAP_EVENT_BOUND];
	struct pp_heap_event events[EVENTS], taken;
	struct pp_heap_coder coder = { 0 };
	size_t ends[EVENTS + 1] = { 0 }, count = 0;

	for (size_t i = 0; i < EVENTS; i++) {
		events[i] = any_event(random);
		ends[i + 1] = pp_heap_put_event(bytes + ends[i], &coder, &events[i]) - bytes;
		ck_assert_uint_le(ends[i + 1] - ends[i], PP_HEAP_EVENT_BOUND);
	}
	size_t size = _i == 0 ? ends[EVENTS] : g_rand_int(random) % ends[EVENTS];
	struct pp_cursor cursor = pp_cursor_over(bytes, size);

	for (coder = (struct pp_heap_coder){ 0 }; pp_heap_take_event(&cursor, &coder, &taken);
	     count++)
		ck_assert(count < EVENTS && are_equal(&taken, &events[count]));
	ck_assert(ends[count] <= size && (count == EVENTS || ends[count + 1] > size));
	ck_assert_int_eq(cursor.failed, ends[count] != size);
}
END_TEST

START_TEST(a_later_versions_numbers_are_skipped)
{
	const uint8_t bytes[] = { PP_HEAP_FREED | 32 | 64, 2, 4, 99, 99, PP_HEAP_FREED, 2, 4 };
	struct pp_cursor cursor = pp_cursor_over(bytes, sizeof(bytes));
	struct pp_heap_coder coder = { 0 };
	struct pp_heap_event event;

	ck_assert(pp_heap_take_event(&cursor, &coder, &event) &&
		  pp_heap_take_event(&cursor, &coder, &event));
	ck_assert(event.time_ns == 2 && event.block == 4 && cursor.left == 0);
}
END_TEST

START_TEST(frames_follow_the_shared_ones_up_to_the_greatest_depth)
{
	static uint64_t frames[PP_STACK_MAX_FRAMES] = { 5, UINT64_MAX, 3, 1 },
			taken[PP_STACK_MAX_FRAMES] = { 5 };
	uint8_t bytes[30];
	struct pp_bytes blob = { bytes, pp_heap_put_frames(bytes, frames, 1, 4) - bytes };
	uint32_t depth = 1;

	ck_assert(pp_heap_take_frames(blob, taken, &depth) && depth == 4);
	ck_assert_mem_eq(taken, frames, sizeof(frames));
	depth = PP_STACK_MAX_FRAMES - 2;
	ck_assert(!pp_heap_take_frames(blob, taken, &depth));
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, events_come_back_as_they_were_and_a_cut_gives_only_whole_ones, 0,
			    20);
	tcase_add_test(tests, a_later_versions_numbers_are_skipped);
	tcase_add_test(tests, frames_follow_the_shared_ones_up_to_the_greatest_depth);
}
