/* The code map, with this process as the other one. */
#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include "outside/proc/task.h"
#include "outside/space/code_map.h"
#include "outside/space/truncation.h"
#include "tests/unit/support/testing.h"

static unsigned found, gone;
static struct pp_loaded_binaries *binaries;
static struct pp_code_map *map;

static void count_found(G_GNUC_UNUSED const struct pp_code_module *module,
			G_GNUC_UNUSED void *context)
{
	found++;
}

static void count_gone(G_GNUC_UNUSED const struct pp_code_module *module,
		       G_GNUC_UNUSED uint64_t time_ns, G_GNUC_UNUSED void *context)
{
	gone++;
}

static void begin(void)
{
	found = gone = 0;
	binaries = pp_loaded_binaries_new("/nonexistent");
	map = pp_code_map_new(pp_proc_open(getpid()), getpid(), binaries,
			      (struct pp_code_map_listener){ count_found, count_gone, NULL });
}

static void end(void)
{
	pp_code_map_free(map);
	pp_loaded_binaries_free(binaries);
}

START_TEST(each_object_lies_where_the_loader_says)
{
	const uint64_t places[] = { (uintptr_t)pp_test_add, (uintptr_t)g_strdup_printf };

	ck_assert(pp_code_map_read(map));
	for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
		const struct pp_code_module *module = pp_code_map_module(map, places[i]);
		struct dl_find_object object;

		ck_assert_int_eq(_dl_find_object((void *)places[i], &object), 0);
		ck_assert_uint_eq(module->bias, object.dlfo_link_map->l_addr);
		ck_assert_uint_eq(module->object.eh_frame_hdr_avma,
				  (uintptr_t)object.dlfo_eh_frame);
		ck_assert_mem_eq(pp_view_cursor(&module->object.image, places[i]).at,
				 (void *)places[i], 16);
	}
	uint32_t generation = map->generation;

	ck_assert(pp_code_map_is_current(map, places, G_N_ELEMENTS(places)));
	ck_assert(!pp_code_map_read(map) && map->generation == generation && gone == 0);
}
END_TEST

START_TEST(a_library_that_has_gone_is_noticed)
{
	void *library = dlopen("libBrokenLocale.so.1", RTLD_NOW);
	uint64_t place = (uintptr_t)dlsym(library, "__ctype_get_mb_cur_max");

	pp_code_map_read(map);
	ck_assert_ptr_nonnull(pp_code_map_module(map, place));

	uint32_t generation = map->generation;

	dlclose(library);
	ck_assert(!pp_code_map_is_current(map, &place, 1));
	ck_assert(pp_code_map_read(map) && map->generation > generation);
	ck_assert(found == 1 && gone == 1 && !pp_code_map_module(map, place));
}
END_TEST

START_TEST(each_page_is_of_the_mapping_that_last_covered_it)
{
	enum { PAGES = 48 };
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	uint64_t inodes[PAGES] = { 0 }, offsets[PAGES] = { 0 };

	for (uint64_t inode = 1; inode < 100; inode++) {
		uint64_t first = g_rand_int_range(random, 0, PAGES);
		uint64_t length = g_rand_int_range(random, 0, 12),
			 last = MIN(first + length, PAGES - 1);

		pp_code_map_add(map,
				&(struct pp_mapped){ .start_avma = first << 12,
						     .end_avma = (last + 1) << 12,
						     .inode = inode,
						     .name = "" },
				inode);
		for (uint64_t page = first; page <= last; page++) {
			inodes[page] = inode;
			offsets[page] = (page - first) << 12;
		}
		for (uint64_t page = 0; page < PAGES; page++) {
			const struct pp_code_mapping *mapping =
				pp_code_map_mapping(map, page << 12);

			if (mapping ? mapping->mapped.inode != inodes[page] ||
					      mapping->mapped.offset + (page << 12) -
							      mapping->mapped.start_avma !=
						      offsets[page]
				    : inodes[page] != 0)
				ck_abort_msg("page %lu, after mapping %lu", page, inode);
		}
	}
}
END_TEST

START_TEST(a_file_that_is_cut_short_reads_as_zeros)
{
	int file = memfd_create("short", 0);

	ck_assert_int_eq(write(file, "x", 1), 1);

	const volatile char *bytes = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, file, 0);

	ck_assert(*bytes == 'x' && ftruncate(file, 0) == 0);
	pp_truncation_guard_begin();
	ck_assert_int_eq(*bytes, 0);
	pp_truncation_guard_end();
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_checked_fixture(tests, begin, end);
	tcase_add_test(tests, each_object_lies_where_the_loader_says);
	tcase_add_test(tests, a_library_that_has_gone_is_noticed);
	tcase_add_loop_test(tests, each_page_is_of_the_mapping_that_last_covered_it, 0, 10);
	tcase_add_test(tests, a_file_that_is_cut_short_reads_as_zeros);
}
