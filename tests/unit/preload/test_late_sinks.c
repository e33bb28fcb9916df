/* What sinks get, above all those that begin late, and the plan that follows from them. */
#include <glib.h>

#include "format/readers/stream_read.h"
#include "preload/blocking/thread_pool.h"
#include "preload/sampler/demand/demand.h"
#include "preload/sampler/record/sink.h"
#include "preload/sampler/record/sink_set.h"
#include "preload/sampler/record/sinks.h"
#include "preload/sampler/record/thread_log.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/plan.h"
#include "preload/signal_safe/state/sample_buffer.h"
#include "preload/signal_safe/state/task_table.h"
#include "preload/signal_safe/state/thread.h"
#include "tests/unit/support/testing.h"

extern const struct pp_component pp_component_catalog, pp_component_tasks;

struct memory_sink {
	struct pp_sink sink;
	GByteArray *bytes;
};

static struct pp_thread *thread;

static void keep_bytes(struct pp_sink *sink, const uint8_t *bytes, size_t size)
{
	g_byte_array_append(((struct memory_sink *)sink)->bytes, bytes, size);
}

static struct memory_sink *open_sink(enum pp_older_code older_code)
{
	static const struct pp_component *const components[] = { &pp_component_catalog,
								 &pp_component_tasks, NULL };
	struct memory_sink *made = g_new(struct memory_sink, 1);

	pp_components = components;
	if (!thread) {
		thread = pp_thread_claim();
		pp_thread_map_buffers(thread);
		thread->tid = 7;
	}
	*made = (struct memory_sink){ { keep_bytes, .rate_hz = 100, .older_code = older_code },
				      g_byte_array_new() };
	ck_assert(pp_sinks_add(&made->sink));
	PP_COMPONENTS_CALL(sink_opened, &made->sink);
	return made;
}

static bool describe_record(void *text, const struct pp_record *record)
{
	if (record->type == PP_RECORD_THREAD)
		g_string_append(text, "thread;");
	else if (record->type == PP_RECORD_MODULE)
		g_string_append_printf(text, "module %lx;", record->module.start_avma);
	else if (record->type == PP_RECORD_CODE_LOAD)
		g_string_append_printf(text, "code %lx+%lx at %lu%s;", record->code.avma,
				       record->code.size, record->time_ns,
				       record->code.bytes.size ? "" : " bare");
	else if (record->type == PP_RECORD_TASK)
		g_string_append_printf(text, "task %c;", *(const char *)record->task.name.data);
	else if (record->type == PP_RECORD_COUNT)
		g_string_append_printf(text, "count %lu %lu;", record->count.counter,
				       record->count.amount);
	return true;
}

static bool describe_sample(void *text, const struct pp_stream_sample *sample, uint32_t shared)
{
	g_string_append((GString *)text, "time");
	for (uint32_t i = 0; i < sample->depth; i++)
		g_string_append_printf(text, "%c%lx", i < shared ? '=' : ' ',
				       pp_annotation_kind(sample->frames[i]) ? 0
									     : sample->frames[i]);
	g_string_append_c((GString *)text, ';');
	return true;
}

static void close_expecting(struct memory_sink *made, const char *want)
{
	g_autoptr(GString) text = g_string_new(NULL);

	PP_COMPONENTS_CALL(sink_closing, &made->sink);
	pp_sinks_remove(&made->sink, PP_END_PIECE, 0);

	FILE *in = fmemopen(made->bytes->data, made->bytes->len, "r");

	ck_assert_int_eq(pp_stream_read(in, &(struct pp_stream_visitor){ .record = describe_record,
									 .sample = describe_sample,
									 .context = text })
				 .status,
			 PP_STREAM_OK);
	fclose(in);
	ck_assert_str_eq(text->str, want);
	g_byte_array_unref(made->bytes);
	g_free(made);
}

static void sample(uint64_t outer, uint64_t inner, uint32_t shared)
{
	pp_samples_store(thread,
			 &(struct pp_stream_sample){
				 .weight = 10, .frames = (uint64_t[]){ outer, inner }, .depth = 2 },
			 shared);
	pp_log_drain(thread);
}

static void put_code(uint32_t type, uint64_t time_ns, uint64_t avma, uint64_t new_avma)
{
	pp_sinks_put(&(struct pp_record){
		.type = type,
		.time_ns = time_ns,
		.code = { avma, 0x10, .new_avma = new_avma, .bytes = pp_text_bytes("code") } });
}

START_TEST(a_set_never_holds_a_sink_that_was_opened_after_it_was_added)
{
	enum { SETS = 5 };
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	pp_sink_set_t sets[SETS] = { 0 };
	bool model[SETS][PP_MAX_SINKS] = { 0 };

	for (int round = 0; round < 5000; round++) {
		int set = g_rand_int_range(random, 0, SETS),
		    index = g_rand_int_range(random, 0, PP_MAX_SINKS);
		int action = g_rand_int_range(random, 0, 20);

		if (action < 3) {
			pp_sink_sets_renew(index);
			for (int each = 0; each < SETS; each++)
				model[each][index] = false;
		} else if (action < 4) {
			sets[set] = pp_sink_set_all();
			memset(model[set], true, sizeof(model[set]));
		} else if (action < 7) {
			pp_sink_set_remove(&sets[set], index);
			model[set][index] = false;
		} else if (action < 12) {
			ck_assert_int_eq(pp_sink_set_add(&sets[set], index), !model[set][index]);
			model[set][index] = true;
		} else {
			ck_assert_int_eq(pp_sink_set_has(sets[set], index), model[set][index]);
		}
	}
}
END_TEST

START_TEST(a_late_sink_gets_the_thread_and_a_whole_stack)
{
	struct memory_sink *early = open_sink(0);

	sample(1, 2, 0);

	struct memory_sink *late = open_sink(0);

	sample(1, 3, 1);
	sample(1, 4, 1);
	close_expecting(late, "thread;time 1 3;time=1 4;");
	late = open_sink(0); // with the index of the one before
	sample(1, 5, 1);
	close_expecting(late, "thread;time 1 5;");
	close_expecting(early, "thread;time 1 2;time=1 3;time=1 4;time=1 5;");
}
END_TEST

START_TEST(a_congested_sink_counts_its_loss_and_then_gets_a_whole_stack)
{
	struct memory_sink *made = open_sink(0);

	sample(1, 2, 0);
	made->sink.is_congested = true;
	sample(5, 6, 0);
	made->sink.is_congested = false;
	sample(5, 7, 1);
	close_expecting(made, "thread;time 1 2;time 5 7;count 0 1;count 1 10;");
}
END_TEST

static const char *const older_code_wants[] = {
	[PP_OLDER_CODE_ON_DEMAND] = "code 100+10 at 1;time 104 300;time=104 108;",
	[PP_OLDER_CODE_RUNDOWN] =
		"code 100+10 at 1;time 104 300;time=104 108;code 200+10 at 2 bare;",
	[PP_OLDER_CODE_NONE] = "time 104 300;time=104 108;",
};

START_TEST(a_late_sink_gets_modules_at_once_and_older_code_as_it_asks)
{
	close_expecting(open_sink(0), "");
	pp_sinks_put(&(struct pp_record){ .type = PP_RECORD_MODULE,
					  .module = { .start_avma = 0x1000, .end_avma = 0x2000 } });
	pp_sinks_put(&(struct pp_record){ .type = PP_RECORD_MODULE,
					  .module = { .start_avma = 0x2000, .end_avma = 0x3000 } });
	pp_sinks_put(&(struct pp_record){ .type = PP_RECORD_MODULE_UNLOAD,
					  .module.start_avma = 0x1000 });
	put_code(PP_RECORD_CODE_LOAD, 1, 0x100, 0);
	put_code(PP_RECORD_CODE_LOAD, 2, 0x200, 0);

	struct memory_sink *late = open_sink(_i);

	put_code(PP_RECORD_CODE_LOAD, 3, 0x300, 0);
	sample(0x104, 0x300, 0);
	sample(0x104, 0x108, 1);

	g_autofree char *want =
		g_strconcat("module 2000;code 300+10 at 3;thread;", older_code_wants[_i], NULL);

	close_expecting(late, want);
}
END_TEST

/* Its samples may not have been drained yet. */
START_TEST(older_code_is_sent_before_it_is_unloaded_overwritten_or_moved)
{
	close_expecting(open_sink(0), "");
	for (int i = 1; i <= 5; i++)
		put_code(PP_RECORD_CODE_LOAD, i, i * 0x100, 0);

	struct memory_sink *late = open_sink(PP_OLDER_CODE_ON_DEMAND);

	put_code(PP_RECORD_CODE_UNLOAD, 6, 0x100, 0);
	put_code(PP_RECORD_CODE_LOAD, 7, 0x208, 0);
	put_code(PP_RECORD_CODE_MOVE, 8, 0x300, 0x408);
	close_expecting(late, "code 100+10 at 1;code 208+10 at 7;code 200+10 at 2;code 300+10 at 3;"
			      "code 400+10 at 4;");
	close_expecting(open_sink(PP_OLDER_CODE_RUNDOWN),
			"code 208+10 at 7 bare;code 408+10 at 8 bare;code 500+10 at 5 bare;");
}
END_TEST

START_TEST(each_sink_gets_a_task_and_its_parent_once)
{
	uint64_t parent = pp_task_intern(pp_text_bytes("p"), 0);
	uint64_t frame = pp_annotation_make(PP_ANNOTATION_TASK,
					    pp_task_id(pp_task_intern(pp_text_bytes("c"), parent)));

	for (int i = 0; i < 2; i++) {
		struct memory_sink *made = open_sink(0);

		sample(1, frame, 0);
		sample(2, frame, 0);
		close_expecting(made, "thread;task c;task p;time 1 0;time 2 0;");
	}
}
END_TEST

START_TEST(the_plan_follows_the_sinks_unless_it_is_suspended)
{
	struct memory_sink slow = { { keep_bytes, .rate_hz = 100, .mode = PP_MODE_WALL },
				    g_byte_array_new() };
	struct memory_sink fast = { { keep_bytes, .rate_hz = 500 }, g_byte_array_new() };

	ck_assert(pp_demand_open(&slow.sink));
	ck_assert(pp_plan.period_ns == 10 * PP_MS_NS && pp_plan.is_wall);
	pp_demand_suspend(true);
	ck_assert(pp_demand_open(&fast.sink));
	ck_assert_uint_eq(pp_plan.period_ns, 0);
	pp_demand_suspend(false);
	ck_assert(pp_plan.period_ns == 2 * PP_MS_NS && pp_plan.is_wall);
	pp_demand_set_paused(&slow.sink, true);
	ck_assert(pp_plan.period_ns == 2 * PP_MS_NS && !pp_plan.is_wall);
	pp_demand_close(&fast.sink, PP_END_PIECE, 0);
	ck_assert_uint_eq(pp_plan.period_ns, 2 * PP_MS_NS);
	pp_demand_apply();
	ck_assert_uint_eq(pp_plan.period_ns, 0);
	g_byte_array_unref(slow.bytes);
	g_byte_array_unref(fast.bytes);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_test(tests, the_plan_follows_the_sinks_unless_it_is_suspended);
	tcase_add_loop_test(tests, a_set_never_holds_a_sink_that_was_opened_after_it_was_added, 0,
			    3);
	tcase_add_test(tests, a_late_sink_gets_the_thread_and_a_whole_stack);
	tcase_add_test(tests, a_congested_sink_counts_its_loss_and_then_gets_a_whole_stack);
	tcase_add_loop_test(tests, a_late_sink_gets_modules_at_once_and_older_code_as_it_asks, 0,
			    G_N_ELEMENTS(older_code_wants));
	tcase_add_test(tests, older_code_is_sent_before_it_is_unloaded_overwritten_or_moved);
	tcase_add_test(tests, each_sink_gets_a_task_and_its_parent_once);
}
