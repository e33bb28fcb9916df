/* From the tables of blocks, through the queue, to what each sink gets. */
#include <glib.h>

#include "format/readers/stream_read.h"
#include "preload/blocking/heap/blocks.h"
#include "preload/sampler/record/queued.h"
#include "preload/sampler/record/sinks.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"
#include "tests/unit/support/testing.h"

extern const struct pp_component pp_component_heap_log, pp_component_queue;

static struct pp_sink sink;
static GByteArray *written;
static uint64_t last_stack;

static void keep_bytes(G_GNUC_UNUSED struct pp_sink *own, const uint8_t *bytes, size_t size)
{
	g_byte_array_append(written, bytes, size);
}

static void begin(void)
{
	static const struct pp_component *const components[] = { &pp_component_heap_log, NULL };

	pp_components = components;
	pp_heap_setup.interval_bytes = 1;
}

static void open_sink(void)
{
	written = g_byte_array_new();
	sink = (struct pp_sink){ keep_bytes, .rate_hz = 100 };
	ck_assert(pp_sinks_add(&sink));
	PP_COMPONENTS_CALL(sink_opened, &sink);
}

static bool describe(void *text, const struct pp_record *record)
{
	static const char *const actions[] = { "allocated", "freed", "held", "trimmed" };
	struct pp_heap_coder coder = { 0 };
	struct pp_heap_event event;

	if (record->type == PP_RECORD_HEAP)
		g_string_append(text, "heap;");
	if (record->type == PP_RECORD_COUNT && record->count.counter == PP_COUNT_LOST_HEAP_BYTES)
		g_string_append_printf(text, "lost %lu;", record->count.amount);
	if (record->type != PP_RECORD_HEAP_EVENTS)
		return true;
	struct pp_cursor events =
		pp_cursor_over(record->heap_events.events.data, record->heap_events.events.size);

	while (pp_heap_take_event(&events, &coder, &event)) {
		g_string_append_printf(text, "%s %lu;", actions[event.action], event.block);
		last_stack = event.stack;
	}
	return true;
}

static void close_expecting(const char *want)
{
	g_autoptr(GString) text = g_string_new(NULL);

	pp_queued_write();
	PP_COMPONENTS_CALL(sink_closing, &sink);
	pp_sinks_remove(&sink, PP_END_PIECE, 0);

	FILE *in = fmemopen(written->data, written->len, "r");

	ck_assert_int_eq(pp_stream_read(in, &(struct pp_stream_visitor){ .record = describe,
									 .context = text })
				 .status,
			 PP_STREAM_OK);
	fclose(in);
	ck_assert_str_eq(text->str, want);
	g_byte_array_unref(written);
}

/* Blocks get the ids 1, 2, 3 and so on. Its stack has 1,000 frames, of which one is `caller`. */
static bool allocate(uint64_t avma, uint64_t caller)
{
	static uint64_t frames[1000];

	frames[0] = caller;
	return pp_blocks_add(avma,
			     &(struct pp_heap_sample){ .change.event.size = 100,
						       .frames = { frames, sizeof(frames) } });
}

START_TEST(a_sink_that_falls_behind_counts_what_it_missed_and_is_told_the_heap_again)
{
	begin();
	open_sink();
	allocate(0x10, 1);
	pp_queued_write();
	sink.is_congested = true;
	pp_blocks_remove(0x10, UINT64_MAX);
	allocate(0x20, 1);
	pp_queued_write();
	sink.is_congested = _i;
	close_expecting("heap;allocated 1;lost 100;heap;held 2;");
}
END_TEST

/* As when realloc has moved a block, and another thread is quick to get its address. */
START_TEST(a_late_free_spares_the_next_block_at_that_address)
{
	begin();
	open_sink();
	allocate(0x10, 1);

	uint64_t last_block = pp_changes_last_block();

	allocate(0x10, 1);
	pp_blocks_remove(0x10, last_block);
	ck_assert(pp_blocks_pass_filter(0x10) && pp_blocks_may_have(0x10));
	close_expecting("heap;allocated 1;freed 1;allocated 2;");
	pp_blocks_remove(0x10, UINT64_MAX);
	ck_assert(!pp_blocks_pass_filter(0x10) && !pp_blocks_may_have(0x10));
}
END_TEST

START_TEST(what_a_parent_left_in_the_queue_is_held_and_not_allocated)
{
	begin();
	allocate(0x10, 1);
	pp_queued_write();
	allocate(0x20, 1);
	pp_blocks_remove(0x10, UINT64_MAX);
	pp_process.fork_depth++;
	pp_component_queue.after_fork();
	PP_COMPONENTS_CALL(sampler_after_fork);
	open_sink();
	allocate(0x30, 1);
	close_expecting("heap;held 2;allocated 3;");
}
END_TEST

START_TEST(stacks_that_no_block_has_are_dropped_and_the_others_stay)
{
	enum { STACKS = 2000 };

	begin();
	allocate(0x10, 1);
	for (uint64_t caller = 2; caller <= STACKS; caller++) {
		allocate(0x20, caller);
		pp_queued_write();
	}
	pp_blocks_remove(0x20, UINT64_MAX);
	pp_queued_write();
	open_sink();
	allocate(0x20, 1 + _i);
	close_expecting("heap;held 1;allocated 2001;");
	ck_assert_uint_eq(last_stack, _i == 0 ? 1 : STACKS + 1);
}
END_TEST

START_TEST(the_queue_is_bounded_while_the_sampler_takes_nothing)
{
	uint64_t count = 0;

	begin();
	while (count < 40000 && allocate(0x10 * (count + 1), 1))
		count++;
	ck_assert(count > 30000 && count < 40000 && !pp_blocks_may_have(0x10 * (count + 1)));
	pp_queued_write();
	ck_assert(allocate(0x10, 1));
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(
		tests, a_sink_that_falls_behind_counts_what_it_missed_and_is_told_the_heap_again, 0,
		2);
	tcase_add_test(tests, a_late_free_spares_the_next_block_at_that_address);
	tcase_add_test(tests, what_a_parent_left_in_the_queue_is_held_and_not_allocated);
	tcase_add_loop_test(tests, stacks_that_no_block_has_are_dropped_and_the_others_stay, 0, 2);
	tcase_add_test(tests, the_queue_is_bounded_while_the_sampler_takes_nothing);
}
