/* The registry of JIT code: against a plain model, at scale, and under a concurrent writer. */
#include <glib.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "tests/unit/support/testing.h"
#include "unwind/memory/jit_ranges.h"

enum { BASE = 0x100000, SPACE = 4096, MANY = 100000 };

static const struct pp_bytes no_table;
static struct pp_jit_ranges ranges;
static size_t allocated_bytes;

static void *allocate(size_t size)
{
	allocated_bytes += size;
	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void *refuse(size_t size)
{
	(void)size;
	return NULL;
}

static uint64_t start_of(uint64_t avma)
{
	struct pp_jit_range code;

	return pp_jit_ranges_find(&ranges, avma, &code) ? code.start_avma : 0;
}

/* For each byte, the start of the code that holds it, or 0. */
static uint64_t model[2 * SPACE];

static uint64_t model_remove(uint64_t start)
{
	uint64_t size = 0;

	while (start != 0 && model[start - BASE + size] == start)
		model[start - BASE + size++] = 0;
	return size;
}

static void model_add(uint64_t start, uint64_t size)
{
	for (uint64_t i = 0; i < size; i++)
		model_remove(model[start - BASE + i]);
	for (uint64_t i = 0; i < size; i++)
		model[start - BASE + i] = start;
}

static void change_at_random(GRand *random)
{
	uint64_t avma = BASE + g_rand_int_range(random, 0, SPACE);
	uint64_t other = BASE + g_rand_int_range(random, 0, SPACE);
	uint64_t size = g_rand_int_range(random, 1, g_rand_int(random) % 50 ? 20 : 600);

	if (g_rand_boolean(random) && model[avma - BASE])
		avma = model[avma - BASE];
	switch (g_rand_int(random) % 4) {
	case 0:
		pp_jit_ranges_remove(&ranges, avma);
		model_remove(avma);
		break;
	case 1:
		size = model_remove(avma);
		ck_assert_int_eq(pp_jit_ranges_move(&ranges, avma, other, allocate), size > 0);
		model_add(other, size);
		break;
	default:
		ck_assert(pp_jit_ranges_add(&ranges, avma, size, no_table, allocate));
		model_add(avma, size);
	}
}

START_TEST(random_changes_match_a_model)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);

	for (unsigned round = 0; round < 100; round++) {
		for (unsigned i = 0; i < 40; i++)
			change_at_random(random);
		for (uint64_t i = 0; i < G_N_ELEMENTS(model); i++) {
			if (start_of(BASE + i) != model[i])
				ck_abort_msg("round %u, offset %lu", round, i);
		}
	}
	ck_assert_uint_le(allocated_bytes, 64 << 10);
}
END_TEST

START_TEST(bad_ranges_and_lack_of_memory_are_refused)
{
	ck_assert(!pp_jit_ranges_add(&ranges, BASE, 16, no_table, refuse));
	ck_assert(!pp_jit_ranges_add(&ranges, BASE, 0, no_table, allocate));
	ck_assert(!pp_jit_ranges_add(&ranges, UINT64_MAX - 3, 16, no_table, allocate));
	ck_assert_uint_eq(start_of(BASE), 0);
	ck_assert_uint_eq(start_of(UINT64_MAX - 1), 0);
}
END_TEST

START_TEST(a_table_is_copied_and_moves_with_its_code)
{
	uint64_t record[] = { 24, 8, 0, 0x1111, 0x2222, 0x3333 };
	struct pp_jit_range code;

	pp_jit_ranges_add(&ranges, BASE, 13, (struct pp_bytes){ record, sizeof(record) }, allocate);
	record[3] = 0;
	pp_jit_ranges_move(&ranges, BASE, 2 * (uint64_t)BASE, allocate);
	ck_assert(pp_jit_ranges_find(&ranges, 2 * BASE + 12, &code));
	ck_assert_uint_eq(code.eh_frame.base_avma, 2 * BASE + 16);
	ck_assert_uint_eq(code.eh_frame.size, 16);
	ck_assert_mem_eq(code.eh_frame.bytes, ((uint64_t[]){ 0x1111, 0x2222 }), 16);

	record[0] = 1000;
	ck_assert(pp_jit_ranges_add(&ranges, BASE, 13, (struct pp_bytes){ record, sizeof(record) },
				    allocate));
	ck_assert(pp_jit_ranges_find(&ranges, BASE, &code));
	ck_assert_uint_eq(code.eh_frame.size, 0);
}
END_TEST

/* Rising, falling and scattered addresses. Lookups give up after a bounded number of steps. */
START_TEST(a_hundred_thousand_functions_are_all_found_in_little_time_and_memory)
{
	static const uint64_t strides[] = { 1, MANY - 1, 61803, 7, 10007 };
	clock_t start = clock();
	unsigned found = 0;

	for (uint64_t i = 0; i < MANY; i++)
		pp_jit_ranges_add(&ranges, BASE + i * strides[_i] % MANY * 64, 48, no_table,
				  allocate);
	for (uint64_t avma = BASE; avma < BASE + MANY * 64; avma += 64)
		found += start_of(avma + 47) == avma && start_of(avma + 48) == 0;
	ck_assert_uint_eq(found, MANY);
	ck_assert_uint_lt(allocated_bytes, (size_t)MANY * 50);
	/* A search in linear time would take over a minute. */
	ck_assert_int_lt(clock() - start, 5 * CLOCKS_PER_SEC);
}
END_TEST

static atomic_bool is_writing = true;

static void *churn(void *unused)
{
	for (uint64_t i = 0; i < 300000; i++) {
		uint64_t avma = BASE + i * 7 % 64 * 64;

		if (i % 3 == 0)
			pp_jit_ranges_remove(&ranges, avma);
		else
			pp_jit_ranges_add(&ranges, avma, 32, no_table, allocate);
	}
	is_writing = false;
	return unused;
}

START_TEST(a_reader_never_sees_a_range_that_was_not_added)
{
	struct pp_jit_range code;
	pthread_t writer;
	unsigned wrong = 0;

	pthread_create(&writer, NULL, churn, NULL);
	for (uint64_t i = 0; is_writing; i++) {
		uint64_t avma = BASE + i * 13 % SPACE;

		wrong += pp_jit_ranges_find(&ranges, avma, &code) &&
			 (code.start_avma != avma / 64 * 64 || avma >= code.end_avma ||
			  code.end_avma != code.start_avma + 32);
	}
	pthread_join(writer, NULL);
	ck_assert_uint_eq(wrong, 0);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, random_changes_match_a_model, 0, 3);
	tcase_add_test(tests, bad_ranges_and_lack_of_memory_are_refused);
	tcase_add_test(tests, a_table_is_copied_and_moves_with_its_code);
	tcase_add_loop_test(
		tests, a_hundred_thousand_functions_are_all_found_in_little_time_and_memory, 0, 5);
	tcase_add_test(tests, a_reader_never_sees_a_range_that_was_not_added);
}
