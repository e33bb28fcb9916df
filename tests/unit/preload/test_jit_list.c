/* gdb's JIT interface: objects made by hand, and a list that changes while it is read. */
#include <glib.h>

#include "preload/sampler/runtimes/jit_object.h"
#include "tests/unit/support/made_jit.h"
#include "tests/unit/support/testing.h"
#include "unwind/step/table_step.h"

static void *allocate(size_t size)
{
	static uint64_t memory[1 << 17];
	static size_t used;

	used += (size + 7) / 8;
	return used <= G_N_ELEMENTS(memory) ? memory + used - (size + 7) / 8 : NULL;
}

static void compare_function(const struct pp_jit_function *function, void *context)
{
	static struct pp_jit_ranges ranges;
	const struct pp_made_jit_function *made =
		(*(const struct pp_made_jit_function **)context)++;
	struct pp_jit_range range;
	struct pp_fde fde;
	uint64_t last_avma = function->avma + function->size - 1;

	ck_assert_uint_eq(function->avma, PP_MADE_JIT_TEXT + made->offset);
	ck_assert_uint_eq(function->size, made->size);
	ck_assert_uint_eq(function->name.size, strlen(made->name));
	ck_assert_mem_eq(function->name.data, made->name, function->name.size);
	ck_assert(pp_jit_ranges_add(&ranges, function->avma, function->size, function->unwinding,
				    allocate));
	ck_assert(pp_jit_ranges_find(&ranges, last_avma, &range));
	bool has_fde = pp_eh_frame_scan(&range.eh_frame, range.start_avma, last_avma, &fde) ==
		       PP_FDE_FOUND;

	ck_assert_int_eq(has_fde ? pp_table_rule(&fde, last_avma).cfa_offset : 0, made->cfa_offset);
}

START_TEST(each_function_gets_its_name_and_its_own_unwind_table)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	g_autofree void *room = g_malloc(pp_jit_object_room(sizeof(struct pp_made_jit_object)));
	struct pp_made_jit_function functions[PP_MADE_JIT_FUNCTIONS] = { 0 };
	const struct pp_made_jit_function *next = functions;
	unsigned count = g_rand_int_range(random, 1, PP_MADE_JIT_FUNCTIONS + 1);
	struct pp_made_jit_object object;

	for (unsigned i = 0; i < count; i++) {
		g_snprintf(functions[i].name, PP_MADE_JIT_NAME_SIZE, "f%u", g_rand_int(random));
		functions[i].offset = 256 * ((5 * i + _i) % PP_MADE_JIT_FUNCTIONS);
		functions[i].size = g_rand_int_range(random, 1, 257);
		functions[i].cfa_offset = 8 * g_rand_int_range(random, 0, 6);
	}
	pp_made_jit_object(&object, PP_MADE_JIT_TEXT, functions, count, _i % 2);
	ck_assert(pp_jit_object_visit((struct pp_bytes){ &object, sizeof(object) }, room,
				      compare_function, &next));
	ck_assert_ptr_eq(next, functions + count);
	ck_assert(!pp_jit_object_visit((struct pp_bytes){ &object, sizeof(object) - 1 }, room,
				       compare_function, &next));
}
END_TEST

/* By slot: the name that the JIT has given, and the one that was described. Empty for none. */
static char given[PP_MADE_JIT_SLOTS][PP_MADE_JIT_NAME_SIZE],
	described[PP_MADE_JIT_SLOTS][PP_MADE_JIT_NAME_SIZE];
static struct pp_record latest[2]; /* load and unload */
static GRand *meddler;
static unsigned copies;

static void note_record(const struct pp_record *record)
{
	char *name = described[(record->code.avma - PP_MADE_JIT_TEXT) / 16];
	bool is_unload = record->type == PP_RECORD_CODE_UNLOAD;

	ck_assert_int_eq(*name != 0, is_unload);
	g_snprintf(name, PP_MADE_JIT_NAME_SIZE, "%.*s", (int)record->code.name.size,
		   is_unload ? "" : (const char *)record->code.name.data);
	latest[is_unload] = *record;
}

static void toggle(unsigned slot)
{
	static unsigned number;

	if (*given[slot]) {
		pp_made_jit_unregister(slot);
		*given[slot] = 0;
	} else {
		g_snprintf(given[slot], PP_MADE_JIT_NAME_SIZE, "f%u", number++);
		pp_made_jit_register(slot, given[slot]);
	}
}

static bool copy_while_changing(uint64_t avma, void *bytes_ret, size_t size)
{
	copies++;
	while (meddler && g_rand_int_range(meddler, 0, 8) == 0)
		toggle(g_rand_int_range(meddler, 0, PP_MADE_JIT_SLOTS));
	return pp_made_jit_copy(avma, bytes_ret, size);
}

static struct pp_jit_list new_list(void)
{
	memset(given, 0, sizeof(given));
	memset(described, 0, sizeof(described));
	pp_made_jit = (struct pp_made_jit){ .descriptor.version = PP_JIT_INTERFACE_VERSION };
	return (struct pp_jit_list){ .descriptor_avma = PP_MADE_JIT_MEMORY,
				     .copy = copy_while_changing,
				     .describe = note_record };
}

START_TEST(one_quiet_look_finds_all_code_whatever_went_before)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	struct pp_jit_list list = new_list();

	for (uint64_t now_ns = 100; now_ns < 100000; now_ns += 100) {
		for (int left = g_rand_int_range(random, 0, 6); left > 0; left--)
			toggle(g_rand_int_range(random, 0, PP_MADE_JIT_SLOTS));
		meddler = _i % 2 && g_rand_boolean(random) ? random : NULL;
		pp_jit_list_look(&list, now_ns);
		for (unsigned slot = 0; !meddler && slot < PP_MADE_JIT_SLOTS; slot++) {
			if (*given[slot] || now_ns / 100 % PP_JIT_LOOKS_PER_WALK == 0)
				ck_assert_str_eq(described[slot], given[slot]);
		}
	}
	meddler = NULL;
	ck_assert_uint_eq(list.unread_objects, 0);
}
END_TEST

START_TEST(times_claim_no_more_than_is_known)
{
	struct pp_jit_list list = new_list();

	toggle(0);
	pp_jit_list_look(&list, 100);
	ck_assert(latest[0].time_ns == 100 && latest[0].code.flags == PP_CODE_TIME_IS_LATE);
	toggle(1);
	pp_jit_list_look(&list, 200);
	ck_assert(latest[0].time_ns == 101 && latest[0].code.flags == 0);
	toggle(1);
	toggle(1);
	pp_jit_list_look(&list, 300);
	ck_assert(latest[1].time_ns == 202 && latest[0].time_ns == 300 &&
		  latest[0].code.flags == 0);
	toggle(0);
	pp_jit_list_look(&list, 400);
	ck_assert_uint_eq(latest[1].time_ns, 400);
}
END_TEST

START_TEST(a_list_that_has_not_changed_is_not_walked)
{
	struct pp_jit_list list = new_list();

	for (unsigned slot = 0; slot < PP_MADE_JIT_SLOTS; slot++)
		toggle(slot);
	pp_jit_list_look(&list, 100);
	copies = 0;
	pp_jit_list_look(&list, 200);
	ck_assert_uint_lt(copies, PP_MADE_JIT_SLOTS);
}
END_TEST

START_TEST(an_object_that_cannot_be_read_is_counted_once)
{
	struct pp_jit_list list = new_list();

	toggle(0);
	toggle(1);
	toggle(2);
	pp_made_jit.objects[2].header.e_ident[EI_CLASS] = ELFCLASS32;
	pp_made_jit.entries[1].object_size = UINT64_MAX;
	pp_jit_list_look(&list, 100);
	pp_jit_list_look(&list, 200);
	ck_assert_uint_eq(list.unread_objects, 2);
	ck_assert_str_eq(described[0], given[0]);
}
END_TEST

START_TEST(damage_does_no_harm)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	unsigned loads = 0;

	for (int round = 0; round < 1000; round++) {
		struct pp_made_jit_object object;
		uint32_t damage[24];

		pp_made_jit_object(&object, PP_MADE_JIT_TEXT,
				   &(struct pp_made_jit_function){ "f", 0, 9, 8 }, 1, round % 2);
		for (size_t i = 0; i < G_N_ELEMENTS(damage); i++) {
			damage[i] = g_rand_int(random);
			((uint8_t *)&object)[damage[i] % sizeof(object)] = damage[i] >> 24;
		}
		pp_made_jit_read_garbage((struct pp_bytes){ &object, sizeof(object) });
		loads += pp_made_jit_read_garbage((struct pp_bytes){ damage, sizeof(damage) });
	}
	ck_assert_uint_gt(loads, 1000);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, each_function_gets_its_name_and_its_own_unwind_table, 0, 40);
	tcase_add_loop_test(tests, one_quiet_look_finds_all_code_whatever_went_before, 0, 40);
	tcase_add_test(tests, times_claim_no_more_than_is_known);
	tcase_add_test(tests, a_list_that_has_not_changed_is_not_walked);
	tcase_add_test(tests, an_object_that_cannot_be_read_is_counted_once);
	tcase_add_test(tests, damage_does_no_harm);
}
