/* The queue of records from any thread to the sampler. */
#include <glib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/stream/layout.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/counters.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"
#include "tests/unit/support/testing.h"

extern const struct pp_component pp_component_queue;

static GString *taken;

static void begin(void)
{
	taken = g_string_new(NULL);
	ck_assert(pp_process_activate());
}

static void describe(const struct pp_record *record)
{
	g_string_append_printf(taken, "%u:%lu", record->type, record->words[0]);
	for (size_t i = 0; i < pp_record_layout(record->type).blobs; i++) {
		struct pp_bytes blob = pp_record_blob(record, i);

		for (size_t at = 0; at < blob.size; at++)
			g_string_append_printf(taken, "%s%c", at ? "" : " ",
					       ((const char *)blob.data)[at] ?: '0');
	}
	g_string_append_c(taken, ';');
}

static const char *drain(void)
{
	g_string_truncate(taken, 0);
	pp_queue_drain(describe);
	pp_counters_drain(describe);
	return taken->str;
}

static void put_code(uint64_t avma)
{
	pp_queue_put(&(struct pp_record){ .type = PP_RECORD_CODE_LOAD, .code.avma = avma });
}

START_TEST(records_come_once_in_order_with_copies_of_their_blobs)
{
	char text[] = "first";

	begin();
	pp_note(text, 5);
	text[0] = 'w';
	pp_queue_put_words(&(struct pp_record){ .type = PP_RECORD_EXEC,
						.child = { 7, .path = pp_text_bytes("/a") } },
			   (char *[]){ "a", "", "-b", NULL });
	ck_assert_str_eq(drain(), "13:5 first;16:7 a00-b0 /a;");
	ck_assert_str_eq(drain(), "");
}
END_TEST

START_TEST(nothing_is_kept_while_the_library_is_not_active)
{
	begin();
	pp_process_deactivate();
	pp_note("late", 0);
	ck_assert_str_eq(drain(), "");
}
END_TEST

START_TEST(a_record_too_large_for_a_block_is_counted_as_lost)
{
	begin();
	pp_queue_put(&(struct pp_record){ .type = PP_RECORD_NOTE,
					  .note.text = { "", _i ? SIZE_MAX : PP_BLOCK_MAX_SIZE } });
	put_code(1);
	ck_assert_str_eq(drain(), "32:1;12:2;");
}
END_TEST

enum { WRITERS = 4, EACH = 20000, LARGE_SIZE = 300 << 10 };

static uint64_t next_of[WRITERS], total;

/* Now and then one that is larger than a chunk. */
static size_t size_of(uint64_t serial)
{
	return serial % 1000 == 0 ? LARGE_SIZE : serial % 100;
}

static void *write_many(void *writer)
{
	g_autofree uint8_t *bytes = g_malloc(LARGE_SIZE);

	for (uint64_t serial = 0; serial < EACH; serial++) {
		memset(bytes, (uint8_t)serial, size_of(serial));
		pp_queue_put(
			&(struct pp_record){ .type = PP_RECORD_CODE_LOAD,
					     .code = { (uintptr_t)writer, serial,
						       .bytes = { bytes, size_of(serial) } } });
	}
	return NULL;
}

static void check_next(const struct pp_record *record)
{
	const struct pp_code_record *code = &record->code;
	bool is_right = code->size == next_of[code->avma]++ &&
			code->bytes.size == size_of(code->size) && record->time_ns != 0;

	for (size_t i = 0; is_right && i < code->bytes.size; i++)
		is_right = ((const uint8_t *)code->bytes.data)[i] == (uint8_t)code->size;
	if (!is_right)
		ck_abort_msg("record %lu of writer %lu is wrong", code->size, code->avma);
	total++;
}

START_TEST(writers_at_once_lose_nothing_and_keep_their_order)
{
	GThread *writers[WRITERS];

	begin();
	for (size_t i = 0; i < WRITERS; i++)
		writers[i] = g_thread_new(NULL, write_many, (void *)i);
	while (total < WRITERS * EACH)
		pp_queue_drain(check_next);
	for (size_t i = 0; i < WRITERS; i++)
		g_thread_join(writers[i]);
	ck_assert_str_eq(drain(), "");
}
END_TEST

static void assert_child_gets(const char *want)
{
	int status;
	pid_t child = fork();

	if (child == 0) {
		pp_component_queue.after_fork();
		pp_process_activate();
		pp_note("own", 0);
		_exit(strcmp(drain(), want) != 0);
	}
	ck_assert_int_eq(waitpid(child, &status, 0), child);
	ck_assert_int_eq(status, 0);
}

START_TEST(a_child_keeps_only_what_describes_code)
{
	begin();
	put_code(1);
	pp_note("parent's", 0);
	put_code(2);
	assert_child_gets("32:1;32:2;13:0 own;");
}
END_TEST

START_TEST(a_child_keeps_the_modules_too_once_the_heap_is_sampled)
{
	const struct pp_record module = { .type = PP_RECORD_MODULE, .module.start_avma = 7 };
	g_autofree char *want = g_strdup_printf("%u:7;13:0 own;", PP_RECORD_MODULE);

	begin();
	pp_queue_put(&module);
	assert_child_gets("13:0 own;");
	pp_queue_put_joined(&(struct pp_record){ .type = PP_RECORD_HEAP_EVENTS },
			    (struct pp_bytes){ 0 });
	drain();
	pp_queue_put(&module);
	assert_child_gets(want);
}
END_TEST

static void fork_at_first(const struct pp_record *record)
{
	if (record->code.avma != 1)
		return;
	assert_child_gets("32:1;32:2;13:0 own;");
	put_code(3);
	assert_child_gets("32:1;32:2;32:3;13:0 own;");
}

START_TEST(a_child_gets_what_the_sampler_was_writing_at_the_fork)
{
	begin();
	put_code(1);
	put_code(2);
	pp_queue_drain(fork_at_first);
	ck_assert_str_eq(drain(), "32:3;");
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_test(tests, records_come_once_in_order_with_copies_of_their_blobs);
	tcase_add_test(tests, nothing_is_kept_while_the_library_is_not_active);
	tcase_add_loop_test(tests, a_record_too_large_for_a_block_is_counted_as_lost, 0, 2);
	tcase_add_test(tests, writers_at_once_lose_nothing_and_keep_their_order);
	tcase_add_test(tests, a_child_keeps_only_what_describes_code);
	tcase_add_test(tests, a_child_keeps_the_modules_too_once_the_heap_is_sampled);
	tcase_add_test(tests, a_child_gets_what_the_sampler_was_writing_at_the_fork);
}
