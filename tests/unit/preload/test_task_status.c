/* The reader of /proc/PID/task/TID/status, held against the kernel's own answers and made-up texts.
 */
#include <fcntl.h>
#include <glib.h>
#include <sys/prctl.h>

#include "preload/blocking/credentials.h"
#include "preload/signal_safe/pure/task_status.h"
#include "tests/unit/support/testing.h"

START_TEST(it_agrees_with_the_system_calls_whatever_the_thread_is_called)
{
	struct pp_task_status status;

	prctl(PR_SET_NAME, "\nUid:\t1\t2\t3\t4");
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	ck_assert(pp_task_status_read(open("/proc/thread-self/status", O_RDONLY), false, &status));
	ck_assert(status.has_no_new_privs && !status.is_zombie);
	ck_assert_mem_eq(pp_credentials_from_status(&status), pp_credentials_get(),
			 sizeof(struct pp_credentials));
}
END_TEST

enum { MOST_GROUPS = 40 };

static GString *text_of(const uint32_t *ids, uint64_t capabilities, const uint32_t *groups,
			uint32_t count)
{
	GString *text = g_string_new(NULL);

	g_string_printf(
		text,
		"Name:\tx\nState:\tZ "
		"(zombie)\nUid:\t%u\t%u\t%u\t0\nGid:\t%u\t%u\t%u\t0\nFDSize:\t64\nGroups:\t",
		ids[0], ids[1], ids[2], ids[3], ids[4], ids[5]);
	for (uint32_t i = 0; i < count; i++)
		g_string_append_printf(text, "%u ", groups[i]);
	g_string_append_printf(text,
			       "\nNStgid:\t7\nThreads:\t2\nSigQ:\t12/"
			       "99\nCapInh:\t0\nCapPrm:\t%016lx\nCapEff:\t0\nCapBnd:"
			       "\t0\nNoNewPrivs:\t0\nSeccomp:\t2\nCpus_allowed:",
			       capabilities);
	return text;
}

START_TEST(any_status_is_read_whole_or_refused_and_any_change_shows_in_the_hash)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	uint32_t words[6 + MOST_GROUPS], got[MOST_GROUPS],
		count = g_rand_int_range(random, 0, MOST_GROUPS);
	uint64_t capabilities = (uint64_t)g_rand_int(random) << 16;
	struct pp_task_status status, other;

	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		words[i] = g_rand_int(random) >> g_rand_int_range(random, 0, 32);

	g_autoptr(GString) text = text_of(words, capabilities, words + 6, count);

	ck_assert(pp_task_status_parse(text->str, &status));
	ck_assert_mem_eq(&status.user, words, sizeof(status.user));
	ck_assert_mem_eq(&status.group, words + 3, sizeof(status.group));
	ck_assert(status.capabilities.permitted == capabilities && status.queued_signals == 12);
	ck_assert(status.filters == 1 && !status.are_filters_counted && status.is_zombie);
	ck_assert_uint_eq(pp_task_status_groups(&status, got, MOST_GROUPS), count);
	ck_assert_mem_eq(got, words + 6, count * sizeof(*got));
	ck_assert_uint_eq(pp_task_status_groups(&status, got, count / 2), count / 2);

	words[g_rand_int_range(random, 0, 6 + (int)count)]++;

	g_autoptr(GString) changed = text_of(words, capabilities, words + 6, count);

	ck_assert(pp_task_status_parse(changed->str, &other));
	ck_assert(other.credentials_hash != status.credentials_hash);
	while (text->len > 0)
		ck_assert(
			!pp_task_status_parse(g_string_truncate(text, text->len - 1)->str, &other));
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_test(tests, it_agrees_with_the_system_calls_whatever_the_thread_is_called);
	tcase_add_loop_test(
		tests, any_status_is_read_whole_or_refused_and_any_change_shows_in_the_hash, 0, 30);
}
