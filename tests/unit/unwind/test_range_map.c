/* The map of ranges: against a plain model, its memory under churn, and forks in mid-change. */
#include <glib.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/unit/support/stepper.h"
#include "tests/unit/support/testing.h"
#include "unwind/memory/range_map.h"

enum { SPACE = 2000, MAX_RANGES = 512, MAX_PAYLOAD = 200 };

/* The map, and the first memory that it is given. So a test can save and restore all of it. */
static struct {
	struct pp_range_map map;
	size_t allocated;
	_Alignas(8) uint8_t bytes[128 << 10];
} world;

static struct pp_range_map *const map = &world.map;

static void *allocate(size_t size)
{
	world.allocated += size;
	if (world.allocated <= sizeof(world.bytes))
		return world.bytes + world.allocated - size;
	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void *refuse(size_t size)
{
	(void)size;
	return NULL;
}

/* Every byte of a payload is the low byte of its size. A size of 0 gives none. */
static bool insert(uint64_t start, uint64_t end, size_t size)
{
	void *data =
		size > 0 ? memset(pp_range_map_reserve(map, size, allocate), size, size) : NULL;

	return pp_range_map_insert(map, start, end, data, allocate);
}

static bool has_own_payload(const struct pp_range *range)
{
	for (size_t i = 0; i < range->size; i++) {
		if (((const uint8_t *)range->data)[i] != (uint8_t)range->size)
			return false;
	}
	return !range->data == !range->size && (uintptr_t)range->data % 8 == 0;
}

/* In no order, and without `data`. */
struct range_model {
	unsigned count;
	struct pp_range range[MAX_RANGES];
};

struct range_change {
	enum { INSERT, MOVE, REMOVE } kind;
	uint64_t avma, new_avma, size, payload_size;
};

static struct range_change random_change(GRand *random, const struct range_model *model)
{
	static const int kinds[] = { INSERT, INSERT, MOVE, REMOVE };
	struct range_change change = { .kind = kinds[g_rand_int(random) % 4] };

	change.avma = model->count > 0 && g_rand_int(random) % 4 < (change.kind == INSERT ? 1 : 3)
			      ? model->range[g_rand_int(random) % model->count].start_avma
			      : g_rand_int(random) % SPACE;
	change.new_avma = g_rand_int(random) % SPACE;
	change.size = g_rand_int_range(random, 1, g_rand_int(random) % 20 ? 20 : 200);
	change.size = change.kind == MOVE && g_rand_boolean(random) ? 0 : change.size;
	change.payload_size = g_rand_int(random) % 4 ? g_rand_int(random) % MAX_PAYLOAD : 0;
	return change;
}

/* What the map's function returns; true for a removal. */
static bool change_map(const struct range_change *change)
{
	if (change->kind == INSERT)
		return insert(change->avma, change->avma + change->size, change->payload_size);
	if (change->kind == MOVE)
		return pp_range_map_move(map, change->avma, change->new_avma, change->size,
					 allocate);
	pp_range_map_remove(map, change->avma);
	return true;
}

static bool change_model(struct range_model *model, const struct range_change *change)
{
	struct pp_range added = { change->avma, change->avma + change->size, NULL,
				  change->payload_size };

	if (change->kind != INSERT) {
		struct pp_range old = { 0 };

		for (unsigned i = 0; i < model->count; i++) {
			if (model->range[i].start_avma == change->avma) {
				old = model->range[i];
				model->range[i] = model->range[--model->count];
			}
		}
		if (change->kind == REMOVE || old.end_avma == 0)
			return change->kind == REMOVE;
		uint64_t size = change->size ?: old.end_avma - old.start_avma;

		added = (struct pp_range){ change->new_avma, change->new_avma + size, NULL,
					   old.size };
	}
	for (unsigned i = model->count; i-- > 0;) {
		if (model->range[i].start_avma < added.end_avma &&
		    added.start_avma < model->range[i].end_avma)
			model->range[i] = model->range[--model->count];
	}
	model->range[model->count++] = added;
	return true;
}

static bool is_found_at(uint64_t avma, const struct pp_range *want)
{
	struct pp_range got;

	return pp_range_map_find(map, avma, &got) && got.start_avma == want->start_avma &&
	       got.end_avma == want->end_avma && got.size == want->size;
}

/* How many ranges there are, or UINT_MAX if one overlaps the last or has a wrong payload. */
static unsigned count_ranges(void)
{
	struct pp_range range;
	unsigned count = 0;

	for (uint64_t avma = 0; pp_range_map_next(map, avma, &range); avma = range.end_avma) {
		if (range.start_avma < avma || !has_own_payload(&range) || ++count > MAX_RANGES)
			return UINT_MAX;
	}
	return count;
}

static bool matches(const struct range_model *model)
{
	for (const struct pp_range *want = model->range; want < model->range + model->count;
	     want++) {
		struct pp_range after;

		if (!is_found_at(want->start_avma, want) ||
		    !is_found_at(want->end_avma - 1, want) ||
		    (pp_range_map_find(map, want->end_avma, &after) &&
		     after.start_avma != want->end_avma))
			return false;
	}
	return count_ranges() == model->count;
}

static bool survives_changes(GRand *random, struct range_model *model, unsigned count)
{
	while (count-- > 0) {
		struct range_change change = random_change(random, model);

		if (change_map(&change) != change_model(model, &change))
			return false;
	}
	return matches(model);
}

START_TEST(random_changes_match_a_model)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	struct range_model model = { 0 };

	for (unsigned round = 0; round < 2000; round++)
		ck_assert_msg(survives_changes(random, &model, 5), "round %u", round);
	ck_assert_uint_gt(model.count, 20);
}
END_TEST

START_TEST(a_payload_stays_in_place_through_moves_and_may_be_changed_there)
{
	char *data = strcpy(pp_range_map_reserve(map, 6, allocate), "moved");
	struct pp_range range;

	ck_assert(pp_range_map_insert(map, 0, 4, data, allocate));
	for (uint64_t avma = 0; avma < 10000; avma++)
		ck_assert(pp_range_map_move(map, avma, avma + 1, 0, allocate));
	data[0] = 'l';
	ck_assert(pp_range_map_next(map, 0, &range));
	ck_assert(range.start_avma == 10000 && range.end_avma == 10004 && range.size == 6);
	ck_assert_ptr_eq(range.data, data);
	ck_assert_str_eq(range.data, "loved");
	ck_assert_uint_eq(world.allocated, 64 << 10);
}
END_TEST

START_TEST(bad_ranges_and_lack_of_memory_are_refused)
{
	ck_assert_ptr_null(pp_range_map_reserve(map, 1, refuse));
	ck_assert(!pp_range_map_insert(map, 0, 16, NULL, refuse));
	ck_assert(insert(0, 16, 8));
	ck_assert(!pp_range_map_move(map, 1, 100, 0, allocate));
	/* An empty range removes nothing, and its payload is free again. */
	void *data = pp_range_map_reserve(map, 8, allocate);

	ck_assert(!pp_range_map_insert(map, 8, 8, data, allocate));
	ck_assert_ptr_eq(pp_range_map_reserve(map, 8, allocate), data);
	ck_assert_uint_eq(count_ranges(), 1);
	ck_assert(!pp_range_map_move(map, 0, UINT64_MAX - 3, 0, allocate));
	ck_assert_uint_eq(count_ranges(), 0);
}
END_TEST

START_TEST(what_an_insertion_overlaps_is_gone_even_without_memory)
{
	struct pp_range range;
	uint64_t end = 1;

	/* Use up the first chunk, and then what is left of it for the smallest nodes. */
	insert(0, 1, 0);
	for (unsigned refusals = 0; refusals < 20; end++)
		refusals += !pp_range_map_insert(map, end, end + 1, NULL, refuse);
	ck_assert(pp_range_map_find(map, 100, &range));
	ck_assert(!pp_range_map_insert(map, 0, end, NULL, refuse));
	ck_assert_uint_eq(count_ranges(), 0);
}
END_TEST

START_TEST(a_payload_of_any_size_takes_little_more_than_that)
{
	for (size_t size = 20000; size <= PP_RANGE_MAX_PAYLOAD_BYTES; size += size / 7) {
		size_t before = world.allocated;

		ck_assert_ptr_nonnull(pp_range_map_reserve(map, size, allocate));
		ck_assert_uint_ge(world.allocated - before, size);
		ck_assert_uint_le(world.allocated - before, size + size / 4 + 16);
	}
	ck_assert_ptr_nonnull(pp_range_map_reserve(map, PP_RANGE_MAX_PAYLOAD_BYTES, allocate));
	ck_assert_ptr_null(pp_range_map_reserve(map, PP_RANGE_MAX_PAYLOAD_BYTES + 1, allocate));
}
END_TEST

/* Payloads of up to 200 bytes, and of up to 20,000. Hundreds of times as much passes through. */
START_TEST(memory_stays_near_the_peak_of_what_is_live)
{
	enum { SLOTS = 2000, NODE_BYTES = 43 };
	static size_t sizes[SLOTS];
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	size_t live = 0, peak = 0;

	for (unsigned i = 0; i < 300000; i++) {
		uint64_t slot = g_rand_int(random) % SLOTS;
		size_t size = sizes[slot] ? 0 : g_rand_int_range(random, 1, _i ? 20000 : 200);

		if (size > 0)
			insert(16 * slot, 16 * slot + 15, size);
		else
			pp_range_map_remove(map, 16 * slot);
		live = size > 0 ? live + NODE_BYTES + size : live - NODE_BYTES - sizes[slot];
		peak = MAX(peak, live);
		sizes[slot] = size;
	}
	ck_assert_uint_lt(world.allocated, 2 * peak);
}
END_TEST

static struct {
	struct range_model before, after;
	GRand *random;
	struct range_change change;
	unsigned instants, mended, wrong;
} stepping;

/* Do as a child would that was forked at this instruction, and then undo it. */
static void on_step(const struct pp_regs *regs, const struct pp_true_stack *calls)
{
	static __typeof__(world) saved;
	static struct range_model model;

	(void)regs, (void)calls;
	saved = world;
	stepping.instants++;
	stepping.mended += map->is_changing;
	pp_range_map_after_fork(map);
	model = matches(&stepping.before) ? stepping.before : stepping.after;
	stepping.wrong += !matches(&model) || !survives_changes(stepping.random, &model, 20);
	world = saved;
}

static void make_change(void)
{
	change_map(&stepping.change);
}

START_TEST(a_fork_at_any_instruction_sees_the_map_before_or_after_the_change)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autoptr(GRand) childs_random = g_rand_new_with_seed(2);

	stepping.random = childs_random;
	ck_assert(survives_changes(random, &stepping.after, 150));
	for (unsigned i = 0; i < 40; i++) {
		stepping.change = random_change(random, &stepping.after);
		stepping.before = stepping.after;
		change_model(&stepping.after, &stepping.change);
		pp_step_through(make_change, on_step);
	}
	ck_assert_msg(stepping.wrong == 0, "%u of %u", stepping.wrong, stepping.instants);
	ck_assert_uint_gt(stepping.mended, 1000);
}
END_TEST

static atomic_bool is_writing = true;

/* One range goes round and round, between others that are replaced in turn. */
static void *churn(void *unused)
{
	for (uint64_t i = 0; is_writing; i++) {
		pp_range_map_move(map, i % 64 * 32 + 16, (i + 1) % 64 * 32 + 16, 0, allocate);
		insert(i % 64 * 32, i % 64 * 32 + 16, i % MAX_PAYLOAD);
	}
	return unused;
}

static bool child_can_use_the_map(void)
{
	pp_range_map_after_fork(map);
	return count_ranges() == 65 && insert(0, SPACE + 100, 9) && count_ranges() == 1;
}

START_TEST(a_child_forked_beside_a_writer_has_every_range)
{
	pthread_t writer;
	int status = 0;

	for (uint64_t i = 0; i < 64; i++)
		insert(i * 32, i * 32 + 16, i);
	insert(16, 32, 7);
	pthread_create(&writer, NULL, churn, NULL);
	for (unsigned i = 0; i < 200 && status == 0; i++) {
		pid_t child = fork();

		if (child == 0)
			_exit(!child_can_use_the_map());
		ck_assert_int_eq(waitpid(child, &status, 0), child);
	}
	is_writing = false;
	pthread_join(writer, NULL);
	ck_assert_int_eq(status, 0);
}
END_TEST

START_TEST(a_fork_between_changes_needs_no_mending)
{
	insert(0, 16, 8);
	ck_assert(pp_range_map_move(map, 0, 8, 0, allocate));
	/* The copy cannot be written to. */
	struct pp_range_map *copy = mmap(NULL, sizeof(*map), PROT_READ | PROT_WRITE,
					 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct pp_range range;

	mprotect(memcpy(copy, map, sizeof(*map)), sizeof(*map), PROT_READ);
	pp_range_map_after_fork(copy);
	ck_assert(pp_range_map_find(copy, 23, &range) && range.start_avma == 8);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, random_changes_match_a_model, 0, 3);
	tcase_add_test(tests, a_payload_stays_in_place_through_moves_and_may_be_changed_there);
	tcase_add_test(tests, bad_ranges_and_lack_of_memory_are_refused);
	tcase_add_test(tests, what_an_insertion_overlaps_is_gone_even_without_memory);
	tcase_add_test(tests, a_payload_of_any_size_takes_little_more_than_that);
	tcase_add_loop_test(tests, memory_stays_near_the_peak_of_what_is_live, 0, 2);
	tcase_add_test(tests, a_fork_at_any_instruction_sees_the_map_before_or_after_the_change);
	tcase_add_test(tests, a_child_forked_beside_a_writer_has_every_range);
	tcase_add_test(tests, a_fork_between_changes_needs_no_mending);
}
