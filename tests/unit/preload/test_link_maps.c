/* The search of the loader's lists, against glibc's own _dl_find_object. */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "preload/signal_safe/base/link_maps.h"
#include "tests/unit/support/testing.h"

enum { WAYS = PP_READ_BY_COPY + 1 };

static void assert_same_at(uint64_t avma, enum pp_read_way way)
{
	struct dl_find_object wanted;
	struct pp_loaded_object found;
	bool is_there = _dl_find_object((void *)avma, &wanted) == 0;

	ck_assert_int_eq(pp_link_maps_find(avma, way, &found), is_there);
	if (!is_there)
		return;
	ck_assert_ptr_eq(found.map, wanted.dlfo_link_map);
	ck_assert_uint_eq(found.eh_frame_hdr_avma, (uintptr_t)wanted.dlfo_eh_frame);
	ck_assert_uint_eq(found.bias, found.map->l_addr);
	ck_assert_ptr_eq(found.name, found.map->l_name);
	/* Of the program, glibc may give one segment. */
	ck_assert(found.start_avma <= (uintptr_t)wanted.dlfo_map_start &&
		  found.end_avma >= (uintptr_t)wanted.dlfo_map_end);
}

static uint64_t place_in(void *handle)
{
	struct link_map *map;

	ck_assert(handle && dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0);
	return (uintptr_t)map->l_ld;
}

/* Twice, since the second answer is one that was kept. */
static void assert_same_for_all(const uint64_t *avmas, size_t count, enum pp_read_way way)
{
	for (size_t i = 0; i < 2 * count; i++)
		assert_same_at(avmas[i % count], way);
}

START_TEST(finds_each_object_that_came_with_the_program_and_nothing_else)
{
	const uint64_t elsewhere[] = { 0, UINT64_MAX, (uintptr_t)__builtin_frame_address(0),
				       (uintptr_t)mmap(NULL, 1, PROT_READ,
						       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) };

	assert_same_for_all(elsewhere, PP_COUNT_OF(elsewhere), _i);
	for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
		if (map->l_addr != _r_debug.r_ldbase)
			assert_same_for_all(&(uint64_t){ (uintptr_t)map->l_ld }, 1, _i);
	}
}
END_TEST

START_TEST(the_loader_ends_before_the_gap_in_which_other_objects_may_lie)
{
	struct pp_loaded_object loader;

	ck_assert(pp_link_maps_find(_r_debug.r_brk, PP_READ_BY_COPY, &loader));
	ck_assert_uint_eq(loader.bias, _r_debug.r_ldbase);
	ck_assert_uint_lt(loader.eh_frame_hdr_avma, loader.end_avma);
	ck_assert_uint_le(loader.end_avma, (uintptr_t)loader.map->l_ld);
}
END_TEST

START_TEST(follows_loads_and_unloads_in_any_namespace)
{
	static const char *const names[] = { "libanl.so.1", "libBrokenLocale.so.1",
					     "libutil.so.1" };
	void *handles[2 * PP_COUNT_OF(names)] = { 0 };
	uint64_t avmas[PP_COUNT_OF(handles)] = { 0 };

	for (uint64_t step = 1; step < 200; step++) {
		size_t i = pp_random_from(step * step) % PP_COUNT_OF(handles);

		if (handles[i]) {
			dlclose(handles[i]);
			handles[i] = NULL;
		} else {
			handles[i] =
				dlmopen(i == 1 ? LM_ID_NEWLM : LM_ID_BASE, names[i / 2], RTLD_NOW);
			avmas[i] = place_in(handles[i]);
		}
		assert_same_for_all(avmas, PP_COUNT_OF(avmas), _i);
	}
}
END_TEST

/* A copy of a library, whose program headers lie behind all of its segments. */
static void *load_with_moved_headers(const char *name)
{
	static union {
		Elf64_Ehdr header;
		char bytes[1 << 20];
	} file;
	struct link_map *map;
	char path[64];

	ck_assert_int_eq(dlinfo(dlopen(name, RTLD_NOW), RTLD_DI_LINKMAP, &map), 0);

	int original = open(map->l_name, O_RDONLY), copy = memfd_create(name, 0);
	ssize_t size = read(original, &file, sizeof(file));
	size_t headers_size = file.header.e_phnum * sizeof(Elf64_Phdr);
	Elf64_Phdr *headers = (void *)(file.bytes + file.header.e_phoff);

	ck_assert(size > 0 && (size_t)size < sizeof(file));
	for (unsigned i = 0; i < file.header.e_phnum; i++) {
		if (headers[i].p_type == PT_PHDR)
			headers[i].p_type = PT_NULL;
	}
	file.header.e_phoff = sizeof(file);
	ck_assert_int_eq(write(copy, &file, sizeof(file)), sizeof(file));
	ck_assert_int_eq(write(copy, headers, headers_size), headers_size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", copy);
	return dlopen(path, RTLD_NOW);
}

START_TEST(finds_an_object_whose_program_headers_are_in_no_segment)
{
	uint64_t avma = place_in(load_with_moved_headers("libBrokenLocale.so.1"));

	assert_same_for_all(&avma, 1, _i);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, finds_each_object_that_came_with_the_program_and_nothing_else, 0,
			    WAYS);
	tcase_add_test(tests, the_loader_ends_before_the_gap_in_which_other_objects_may_lie);
	tcase_add_loop_test(tests, follows_loads_and_unloads_in_any_namespace, 0, WAYS);
	tcase_add_loop_test(tests, finds_an_object_whose_program_headers_are_in_no_segment, 0,
			    WAYS);
}
