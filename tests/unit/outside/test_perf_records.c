/* perf's records: those that the kernel writes for this process, whole and damaged. */
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "outside/perf/events.h"
#include "outside/proc/task.h"
#include "tests/unit/support/testing.h"

enum { PERIOD_NS = 200000 };

struct seen_records {
	struct pp_perf_events *events;
	uint64_t time_ns, code_avma, marker_avma;
	pid_t child;
	unsigned counts[PP_PERF_LOST + 1], with_marker;
};

static void see(const struct pp_perf_record *record, void *context)
{
	struct seen_records *seen = context;
	uint64_t word;

	seen->counts[record->news]++;
	if (record->news == PP_PERF_OTHER || record->news == PP_PERF_LOST)
		return;
	ck_assert_uint_ne(pp_perf_events_set_of(seen->events, record->event_id), 0);
	ck_assert(record->pid == getpid() || record->pid == seen->child || record->pid <= 0);
	if (record->news == PP_PERF_SAMPLE) {
		ck_assert_uint_eq(record->period_ns, PERIOD_NS);
		seen->with_marker +=
			pp_view_word(&record->stack, seen->marker_avma, &word) && word == 0x5eed;
	} else if (record->news == PP_PERF_MAPPING) {
		ck_assert_uint_eq(record->mapped.start_avma, seen->code_avma);
		ck_assert_ptr_null(record->mapped.path);
	} else if (record->news == PP_PERF_NAME) {
		ck_assert_str_eq(record->name, "renamed");
	} else if (record->news == PP_PERF_FORK) {
		ck_assert_int_eq(record->child_pid, seen->child);
	}
}

START_TEST(the_kernels_records_are_read_also_where_they_wrap_around)
{
	struct pp_perf_rings *rings = pp_perf_rings_new();
	g_autoptr(GArray) tids = g_array_new(false, false, sizeof(pid_t));
	pid_t own = getpid();
	uint64_t *marker = __builtin_alloca(sizeof(*marker));
	struct seen_records seen = { .marker_avma = (uintptr_t)marker };

	ck_assert_msg(rings, "this test needs perf events");
	*(volatile uint64_t *)marker = 0x5eed;
	g_array_append_val(tids, own);
	seen.events = pp_perf_events_open(rings, tids, PERIOD_NS, false);
	seen.code_avma = (uintptr_t)mmap(NULL, 4096, PROT_READ | PROT_EXEC,
					 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	prctl(PR_SET_NAME, "renamed");
	if ((seen.child = fork()) == 0)
		_exit(0);
	waitpid(seen.child, NULL, 0);
	while (seen.with_marker < 2 * rings->count * rings->size / rings->stack_size)
		pp_perf_rings_drain(rings, PP_NEVER, see, &seen);
	ck_assert(seen.counts[PP_PERF_MAPPING] == 1 && seen.counts[PP_PERF_NAME] == 1);
	ck_assert(seen.counts[PP_PERF_FORK] == 1 && seen.counts[PP_PERF_EXIT] == 1);
	pp_perf_events_unref(seen.events);
	pp_perf_rings_free(rings);
}
END_TEST

START_TEST(garbage_points_only_into_itself)
{
	static const uint32_t types[] = { PERF_RECORD_SAMPLE, PERF_RECORD_MMAP2, PERF_RECORD_COMM,
					  PERF_RECORD_FORK };
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autofree struct pp_perf_record *record = g_new0(struct pp_perf_record, 1);
	unsigned stacks = 0;

	for (unsigned turn = 0; turn < 20000; turn++) {
		size_t count = g_rand_int_range(random, 1, 40);
		g_autofree uint64_t *words = g_new(uint64_t, count);

		for (size_t i = 0; i < count; i++)
			words[i] = g_rand_boolean(random) ? 2 : g_rand_int_range(random, 0, 200);
		words[0] = types[turn % G_N_ELEMENTS(types)];
		pp_perf_record_parse((struct pp_bytes){ words, count * sizeof(*words) }, record);
		if (record->news != PP_PERF_SAMPLE || record->stack.size == 0)
			continue;
		stacks++;
		ck_assert(record->stack.bytes + record->stack.size <= (uint8_t *)(words + count));
	}
	ck_assert_uint_gt(stacks, 0);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_test(tests, the_kernels_records_are_read_also_where_they_wrap_around);
	tcase_add_test(tests, garbage_points_only_into_itself);
}
