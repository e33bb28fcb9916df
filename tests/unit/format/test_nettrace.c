#include "format/readers/nettrace.h"
#include "tests/unit/support/testing.h"
#include "tests/unit/support/trace_writer.h"

enum { EVENTS = 40 };

static struct pp_nettrace *parse(GBytes *file, size_t size, GError **error)
{
	return pp_nettrace_parse((struct pp_bytes){ g_bytes_get_data(file, NULL), size }, error);
}

/* Event i has the id i, and comes i milliseconds in. They are written in a random order. */
static GBytes *random_file(unsigned seed)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	struct pp_trace_writer writer = pp_trace_begin(4 + seed % 3);
	unsigned step = 10 * g_rand_int_range(random, 0, 4) + 3;

	for (unsigned n = 0; n < EVENTS; n++) {
		unsigned i = n * step % EVENTS;
		g_autofree char *text = g_strnfill(i, 'x');

		writer.tid = 1 + i % 5;
		writer.is_plain = g_rand_boolean(random);
		pp_trace_stack(&writer, (uint64_t[]){ i, 1, 2 }, 1 + i % 3);
		pp_trace_event(&writer, i * 1000, "Prövider", i, "s4", text, i);
	}
	return pp_trace_end(&writer);
}

static void check_event(const struct pp_nettrace *trace, size_t index)
{
	const struct pp_nettrace_event *event = pp_nettrace_event(trace, index);
	struct pp_cursor payload = pp_nettrace_payload(event);
	struct pp_cursor stack = pp_cursor_over(event->stack.data, event->stack.size);
	g_autofree char *text = pp_nettrace_text(&payload);
	uint64_t i = event->type->id;

	ck_assert_str_eq(event->type->provider, "Prövider");
	ck_assert_uint_eq(event->time_ns - trace->start_ns, i * 1000000);
	ck_assert_uint_eq(event->tid, 1 + i % 5);
	ck_assert_uint_eq(strlen(text), i);
	ck_assert_uint_eq(pp_cursor_u32(&payload), i);
	ck_assert_uint_eq(stack.left, 8 * (1 + i % 3));
	ck_assert_uint_eq(pp_cursor_u64(&stack), i);
}

START_TEST(events_come_back_in_order_of_time)
{
	g_autoptr(GBytes) file = random_file(_i);
	g_autoptr(pp_nettrace) trace = parse(file, g_bytes_get_size(file), NULL);

	ck_assert(trace->is_complete);
	ck_assert_uint_eq(trace->pid, PP_TRACE_PID);
	ck_assert_uint_eq(trace->realtime_ns, UINT64_C(1704067200) * 1000000000);
	ck_assert_uint_eq(trace->lost_events + trace->damaged_blocks, 0);
	ck_assert_uint_eq(trace->events->len, EVENTS);
	for (size_t i = 0; i < EVENTS; i++) {
		ck_assert_uint_eq(pp_nettrace_event(trace, i)->type->id, i);
		check_event(trace, i);
	}
}
END_TEST

START_TEST(a_cut_costs_only_what_follows_it)
{
	g_autoptr(GBytes) file = random_file(0);
	size_t events = 0;

	for (size_t size = 0; size < g_bytes_get_size(file); size += size < 200 ? 1 : 13) {
		g_autoptr(GError) error = NULL;
		g_autoptr(pp_nettrace) trace = parse(file, size, &error);

		if (!trace) {
			ck_assert_uint_lt(size, 102);
			ck_assert_int_eq(error->code, PP_NETTRACE_ERROR_DAMAGED);
			continue;
		}
		ck_assert(!trace->is_complete && trace->damaged_blocks == 0);
		ck_assert_uint_ge(trace->events->len, events);
		events = trace->events->len;
		if (events > 0)
			check_event(trace, events - 1);
	}
	ck_assert_uint_ge(events, EVENTS - 1);
}
END_TEST

START_TEST(damage_yields_nothing_outside_the_file)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	size_t size;
	g_autofree uint8_t *bytes = g_bytes_unref_to_data(random_file(_i), &size);

	for (int round = 0; round < 50; round++) {
		bytes[g_rand_int_range(random, 102, (int)size)] = g_rand_int(random);
		g_autoptr(pp_nettrace) trace =
			pp_nettrace_parse((struct pp_bytes){ bytes, size }, NULL);

		for (size_t i = 0; i < trace->events->len; i++) {
			const struct pp_nettrace_event *event = pp_nettrace_event(trace, i);
			const struct pp_bytes parts[] = { event->payload, event->stack };

			for (size_t p = 0; p < G_N_ELEMENTS(parts); p++) {
				const uint8_t *start = parts[p].data;

				if (start &&
				    (start < bytes || start + parts[p].size > bytes + size))
					ck_abort_msg("event %zu lies outside", i);
			}
		}
	}
}
END_TEST

START_TEST(a_gap_in_a_threads_numbers_is_counted_as_lost)
{
	struct pp_trace_writer writer = pp_trace_begin(4);

	writer.is_plain = _i;
	pp_trace_event(&writer, 1, "P", 1, "");
	writer.sequences[writer.tid] += 7;
	pp_trace_event(&writer, 2, "P", 1, "");
	g_autoptr(GBytes) file = pp_trace_end(&writer);
	g_autoptr(pp_nettrace) trace = parse(file, g_bytes_get_size(file), NULL);

	ck_assert_uint_eq(trace->lost_events, 7);
	ck_assert_uint_eq(pp_nettrace_event(trace, 1)->lost_before, 7);
}
END_TEST

#define BYTES(literal)                                                                             \
	{                                                                                          \
		literal, sizeof(literal) - 1                                                       \
	}

static const struct {
	struct pp_bytes start;
	const char *name;
} others[] = {
	{ BYTES("Nettrace\0\0\0\0\7\0\0\0\0\0\0\0"), "nettrace format 7" },
	{ BYTES("Nettrace\x14\0\0\0!FastSerialization.1\5\5\1\11\0\0\0"), "nettrace format 9" },
	{ BYTES("\x14\0\0\0!FastSerialization.1\5\5\1\3\0\0\0"), "netperf format 3" },
};

START_TEST(another_version_is_named)
{
	g_autoptr(GError) error = NULL;

	ck_assert(pp_nettrace_has_magic(others[_i].start));
	ck_assert_ptr_null(pp_nettrace_parse(others[_i].start, &error));
	ck_assert_ptr_nonnull(strstr(error->message, others[_i].name));
}
END_TEST

START_TEST(a_lone_surrogate_is_replaced)
{
	struct pp_cursor cursor = pp_cursor_over("a\0\0\xd8z\0\0", 8);
	g_autofree char *text = pp_nettrace_text(&cursor);

	ck_assert_str_eq(text, "a\uFFFDz");
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, events_come_back_in_order_of_time, 0, 8);
	tcase_add_test(tests, a_cut_costs_only_what_follows_it);
	tcase_add_loop_test(tests, damage_yields_nothing_outside_the_file, 0, 20);
	tcase_add_loop_test(tests, a_gap_in_a_threads_numbers_is_counted_as_lost, 0, 2);
	tcase_add_loop_test(tests, another_version_is_named, 0, G_N_ELEMENTS(others));
	tcase_add_test(tests, a_lone_surrogate_is_replaced);
}
