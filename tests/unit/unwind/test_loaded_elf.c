/* The reader of loaded ELF objects: on libc and the vDSO, on one made by hand, and on garbage. */
#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <glib.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "tests/unit/support/made_process.h"
#include "tests/unit/support/system_library.h"
#include "tests/unit/support/testing.h"
#include "unwind/elf/loaded_elf.h"
#include "unwind/elf/object_image.h"

enum { PAGE_BYTES = 4096, GO_BUILD_ID = 4 };

static unsigned views;
static uint64_t hidden_tag_avma; /* of a dynamic entry that views show as DT_DEBUG */

/* A copy of the page at `avma` in this process. */
static bool view_page(void *context, uint64_t avma, struct pp_view *view_ret)
{
	static uint64_t words[PAGE_BYTES / 8];
	uint64_t start = avma / PAGE_BYTES * PAGE_BYTES;
	int fd = open("/proc/self/mem", O_RDONLY); /* qemu-user has no process_vm_readv */
	ssize_t size = pread(fd, words, PAGE_BYTES, (off_t)start);

	(void)context;
	views++;
	close(fd);
	if (size != PAGE_BYTES)
		return false;
	if (hidden_tag_avma - start < PAGE_BYTES)
		words[(hidden_tag_avma - start) / 8] = DT_DEBUG;
	*view_ret = (struct pp_view){ (void *)words, start, PAGE_BYTES };
	return true;
}

static const struct pp_target self = { .view = view_page };
static struct pp_memory memory = { .target = &self };

static struct {
	void *handle;
	struct link_map *map;
	struct dl_find_object found;
	struct pp_elf elf;
} loaded;

static void open_loaded(const char *name)
{
	loaded.handle = dlopen(name, RTLD_NOW | RTLD_NOLOAD);
	ck_assert_msg(loaded.handle, "%s is not loaded", name);
	ck_assert_int_eq(dlinfo(loaded.handle, RTLD_DI_LINKMAP, &loaded.map), 0);
	ck_assert_int_eq(_dl_find_object(loaded.map->l_ld, &loaded.found), 0);
	ck_assert(pp_elf_open(&memory, (uint64_t)loaded.found.dlfo_map_start, &loaded.elf));
	ck_assert_uint_eq(loaded.elf.bias, loaded.map->l_addr);
}

/* Leaves only DT_HASH to be found. Debian's libc and the vDSO have both tables. */
static void hide_gnu_hash(void)
{
	for (const Elf64_Dyn *entry = loaded.map->l_ld; entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag == DT_GNU_HASH)
			hidden_tag_avma = (uint64_t)entry;
	}
	ck_assert_uint_ne(hidden_tag_avma, 0);
	memory.view.size = 0;
}

/* By each kind of hash table. Some names have older versions too, at other addresses. */
START_TEST(every_export_of_libc_is_where_dlsym_has_it)
{
	open_loaded("libc.so.6");
	g_autofree char *copy = pp_library_copy(loaded.map->l_name);
	const char *command[] = { "readelf", "--dyn-syms", "--wide", copy, NULL };
	g_autofree char *listing = NULL;
	unsigned count = 0;

	if (_i == 1)
		hide_gnu_hash();
	ck_assert(g_spawn_sync(NULL, (char **)command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL,
			       &listing, NULL, NULL, NULL));
	unlink(copy);
	for (char *rest = listing, *line; (line = strsep(&rest, "\n"));) {
		char *version = strstr(line, "@@");

		if (!version || !(strstr(line, " FUNC ") || strstr(line, " OBJECT ")))
			continue;
		*version = 0;
		const char *name = strrchr(line, ' ') + 1;

		if (pp_elf_export(&loaded.elf, name) != (uint64_t)dlsym(loaded.handle, name))
			ck_abort_msg("%s", name);
		count++;
	}
	ck_assert_uint_gt(count, 1500);
	ck_assert_uint_eq(pp_elf_export(&loaded.elf, "mallo"), 0);
	ck_assert_uint_eq(pp_elf_export(&loaded.elf, ""), 0);
	ck_assert_uint_eq(pp_elf_export(&loaded.elf, "__tls_get_addr"), 0); /* imported */
	ck_assert_uint_eq(pp_elf_export(&loaded.elf, "errno"), 0);	    /* thread-local */
}
END_TEST

START_TEST(the_vdso_has_its_clock_and_its_section_headers)
{
	open_loaded("linux-vdso.so.1");
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	const char *name = dlsym(loaded.handle, "__vdso_clock_gettime") ? "__vdso_clock_gettime"
									: "__kernel_clock_gettime";
	void *clock = dlsym(loaded.handle, name);

	if (_i == 1)
		hide_gnu_hash();
	ck_assert_ptr_nonnull(clock);
	ck_assert_uint_eq(pp_elf_export(&loaded.elf, name), (uint64_t)clock);
	ck_assert_uint_eq(loaded.elf.file_size,
			  header->e_shoff + (uint64_t)header->e_shnum * header->e_shentsize);
	ck_assert_uint_gt(loaded.elf.file_size, pp_elf_extent(&loaded.elf).size);
}
END_TEST

START_TEST(the_build_id_of_libc_is_that_of_its_file_and_takes_one_view)
{
	open_loaded("libc.so.6");
	struct pp_extent id = pp_elf_note(&loaded.elf, "GNU", NT_GNU_BUILD_ID);
	int fd = open(loaded.map->l_name, O_RDONLY);
	const void *want;

	ck_assert_uint_eq(views, 1);
	elf_version(EV_CURRENT);
	Elf *file = elf_begin(fd, ELF_C_READ_MMAP, NULL);

	ck_assert_int_eq(dwelf_elf_gnu_build_id(file, &want), (ssize_t)id.size);
	ck_assert_mem_eq((const void *)id.avma, want, id.size);
	ck_assert_uint_eq(pp_elf_note(&loaded.elf, "Go", GO_BUILD_ID).size, 0);
	elf_end(file);
	close(fd);
}
END_TEST

static int check_extent(struct dl_phdr_info *info, size_t size, void *count)
{
	struct pp_elf elf = pp_elf_from_headers(&memory, info->dlpi_addr, (uint64_t)info->dlpi_phdr,
						info->dlpi_phnum);
	struct pp_extent extent = pp_elf_extent(&elf);
	struct dl_find_object first, last;

	(void)size;
	ck_assert_int_eq(_dl_find_object((void *)extent.avma, &first), 0);
	ck_assert_int_eq(_dl_find_object((void *)(extent.avma + extent.size - 1), &last), 0);
	ck_assert_uint_eq(extent.avma, (uint64_t)first.dlfo_map_start);
	ck_assert_uint_eq(extent.avma + extent.size, (uint64_t)last.dlfo_map_end);
	++*(unsigned *)count;
	return 0;
}

START_TEST(every_object_extends_as_far_as_the_loader_says)
{
	unsigned count = 0;

	dl_iterate_phdr(check_extent, &count);
	ck_assert_uint_ge(count, 4);
}
END_TEST

/* An object that was linked for LINKED_AT, and is loaded at PP_MADE_OBJECT. */
enum { LINKED_AT = 0x400000, BIAS = PP_MADE_OBJECT - LINKED_AT, LAST_SEGMENT_BYTES = 0x123 };

struct made_elf {
	Elf64_Ehdr header;
	Elf64_Phdr segments[5];
	struct { /* aligned to 8, so a body of 4 bytes is padded */
		Elf64_Nhdr property;
		char property_owner[4], property_body[8];
		Elf64_Nhdr id;
		char id_owner[4], id_body[8];
	} wide_notes;
	struct { /* aligned to 4 */
		Elf64_Nhdr other;
		char other_owner[8], other_body[4];
		Elf64_Nhdr go;
		char go_owner[4], go_body[12];
	} notes;
	Elf64_Dyn dynamic[4];
	Elf64_Sym symbols[3];
	uint32_t sysv_hash[6], gnu_hash[10];
	char names[16];
};

#define PLACE(member) (LINKED_AT + offsetof(struct made_elf, member))
#define SIZE(member) sizeof(((struct made_elf *)NULL)->member)

static Elf64_Phdr segment(uint32_t type, uint32_t flags, uint64_t svma, uint64_t size,
			  uint64_t alignment)
{
	return (Elf64_Phdr){ type, flags, svma - LINKED_AT, svma, svma, size, size, alignment };
}

/* The GNU hashes of "first" and "second". */
enum { FIRST_HASH = 0x0f704b8d, SECOND_HASH = 0x1b7c2041 };

static struct made_elf make_elf(bool has_gnu_hash, uint64_t relocation)
{
	struct made_elf made = {
		.header = { .e_ident = ELFMAG "\2" /* ELFCLASS64 */,
			    .e_entry = LINKED_AT + 0x70,
			    .e_phoff = offsetof(struct made_elf, segments),
			    .e_phnum = 5,
			    .e_shoff = 1000,
			    .e_shnum = 2 },
		.segments = { segment(PT_LOAD, PF_R, LINKED_AT, sizeof(made), PAGE_BYTES),
			      segment(PT_LOAD, PF_R | PF_X, LINKED_AT + 0x2000, 0x10, PAGE_BYTES),
			      segment(PT_NOTE, PF_R, PLACE(wide_notes), SIZE(wide_notes), 8),
			      segment(PT_NOTE, PF_R, PLACE(notes), SIZE(notes), 4),
			      segment(PT_DYNAMIC, PF_R, PLACE(dynamic), SIZE(dynamic), 8) },
		.wide_notes = { { 4, 4, NT_GNU_PROPERTY_TYPE_0 },
				"GNU",
				"",
				{ 4, 6, NT_GNU_BUILD_ID },
				"GNU",
				"built" },
		.notes = { { 5, 1, GO_BUILD_ID },
			   "Gone",
			   "",
			   { 4, 9, GO_BUILD_ID },
			   "Go",
			   "compiled" },
		.dynamic = { { DT_SYMTAB, { PLACE(symbols) + relocation } },
			     { DT_STRTAB, { PLACE(names) + relocation } },
			     { DT_HASH, { PLACE(sysv_hash) + relocation } } },
		.symbols = { [1] = { .st_name = 1, .st_shndx = 1, .st_value = LINKED_AT + 0x10 },
			     [2] = { .st_name = 7, .st_shndx = 1, .st_value = LINKED_AT + 0x20 } },
		/* Each has one bucket, with both symbols. */
		.sysv_hash = { 1, 3, 2, 0, 0, 1 },
		.gnu_hash = { 1, 1, 1, 0, UINT32_MAX, UINT32_MAX, 1, FIRST_HASH & ~1,
			      SECOND_HASH | 1 },
		.names = "\0first\0second",
	};

	made.segments[1].p_memsz = LAST_SEGMENT_BYTES;
	if (has_gnu_hash)
		made.dynamic[2] = (Elf64_Dyn){ DT_GNU_HASH, { PLACE(gnu_hash) + relocation } };
	return made;
}

static bool view_whole(void *view, uint64_t avma, struct pp_view *view_ret)
{
	*view_ret = *(const struct pp_view *)view;
	return pp_view_cursor(view, avma).left >= sizeof(uint64_t);
}

static void check_extent_is(struct pp_extent extent, uint64_t avma, uint64_t size)
{
	ck_assert_uint_eq(extent.size, size);
	ck_assert_uint_eq(extent.avma, avma);
}

/* With each kind of hash table, and with the dynamic section relocated and not. */
START_TEST(a_made_object_gives_what_was_put_in)
{
	const struct made_elf made = make_elf(_i % 2, _i / 2 ? BIAS : 0);
	struct pp_view bytes = { (const void *)&made, PP_MADE_OBJECT, sizeof(made) };
	const struct pp_target target = { .view = view_whole, .context = &bytes };
	struct pp_memory reader = { .target = &target };
	struct pp_elf elf;

	ck_assert(!pp_elf_open(&reader, PP_MADE_OBJECT + 8, &elf));
	ck_assert(!pp_elf_open(&reader, 0, &elf));
	ck_assert(pp_elf_open(&reader, PP_MADE_OBJECT, &elf));
	ck_assert(elf.bias == BIAS && elf.entry_avma == PP_MADE_OBJECT + 0x70);
	ck_assert_uint_eq(elf.file_size, 1128);
	check_extent_is(pp_elf_extent(&elf), PP_MADE_OBJECT, 0x2000 + LAST_SEGMENT_BYTES);
	check_extent_is(pp_elf_segment(&elf, PP_MADE_OBJECT + 0x200f, PF_X),
			PP_MADE_OBJECT + 0x2000, 0x10);
	ck_assert_uint_eq(pp_elf_segment(&elf, PP_MADE_OBJECT + 0x2010, PF_X).size, 0);
	ck_assert_uint_eq(pp_elf_segment(&elf, PP_MADE_OBJECT, PF_X).size, 0);
	check_extent_is(pp_elf_note(&elf, "GNU", NT_GNU_BUILD_ID), BIAS + PLACE(wide_notes.id_body),
			6);
	check_extent_is(pp_elf_note(&elf, "Go", GO_BUILD_ID), BIAS + PLACE(notes.go_body), 9);
	ck_assert_uint_eq(pp_elf_note(&elf, "GNU", GO_BUILD_ID).size, 0);
	ck_assert_uint_eq(pp_elf_export(&elf, "first"), PP_MADE_OBJECT + 0x10);
	ck_assert_uint_eq(pp_elf_export(&elf, "second"), PP_MADE_OBJECT + 0x20);
	ck_assert_uint_eq(pp_elf_export(&elf, "firs"), 0);
}
END_TEST

START_TEST(a_chain_that_is_a_cycle_ends_the_search)
{
	struct made_elf made = make_elf(false, 0);

	made.sysv_hash[4] = 2;
	ck_assert_uint_eq(pp_made_read_elf_garbage((const void *)&made, sizeof(made)), 7);
}
END_TEST

/* First with the program headers after the ELF header, then moved to the second page. */
START_TEST(an_image_gives_segments_that_lie_within_it)
{
	static uint8_t image[2 * PAGE_BYTES];
	struct made_elf made = make_elf(false, 0);
	struct pp_object object = { .image = { image, PP_MADE_OBJECT, sizeof(image) } };
	const struct pp_target target = { .view = _i ? view_whole : NULL,
					  .context = &object.image };
	struct pp_memory reader = { .target = &target };

	made.header.e_phoff += _i ? PAGE_BYTES : 0;
	made.segments[1].p_vaddr = LINKED_AT + sizeof(image) - 8;
	memcpy(image, &made.header, sizeof(made.header));
	memcpy(image + made.header.e_phoff, made.segments, sizeof(made.segments));
	struct pp_view first = pp_object_segment(&reader, &object, PP_MADE_OBJECT + 9, 0);

	ck_assert(first.bytes == image && first.base_avma == PP_MADE_OBJECT);
	ck_assert_uint_eq(first.size, sizeof(made));
	ck_assert_uint_eq(
		pp_object_segment(&reader, &object, PP_MADE_OBJECT + sizeof(image) - 8, PF_X).size,
		0);
	ck_assert_uint_eq(pp_object_entry(&reader, &object), PP_MADE_OBJECT + 0x70);
}
END_TEST

/* Each input has a heap block of its own size, so that a sanitizer sees a read past it. */
START_TEST(no_damage_breaks_the_reader)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	unsigned outcomes[8] = { 0 };

	for (unsigned round = 0; round < 10000; round++) {
		const struct made_elf made = make_elf(round % 2, round % 4 / 2 ? BIAS : 0);
		size_t size = round % 5 ? sizeof(made) : 1 + g_rand_int(random) % sizeof(made);
		g_autofree uint8_t *bytes = g_memdup2(&made, size);

		for (unsigned i = round % 101; i > 0; i--) {
			size_t offset = g_rand_int(random) % size;

			bytes[offset] = g_rand_boolean(random) ? 0xff : g_rand_int(random);
		}
		outcomes[pp_made_read_elf_garbage(bytes, size)]++;
	}
	/* The damage ranges from harmless to total. */
	for (unsigned found = 0; found < G_N_ELEMENTS(outcomes); found++)
		ck_assert_uint_gt(outcomes[found], 0);
}
END_TEST

void pp_test_add(TCase *tests)
{
	/* On arm64, libc and the vDSO have one kind of hash table each. */
	const int kinds = PP_HAS_LINK_REGISTER ? 1 : 2;

	tcase_add_loop_test(tests, every_export_of_libc_is_where_dlsym_has_it, 0, kinds);
	/* qemu-user has no vDSO. */
	if (getauxval(AT_SYSINFO_EHDR))
		tcase_add_loop_test(tests, the_vdso_has_its_clock_and_its_section_headers, 0,
				    kinds);
	tcase_add_test(tests, the_build_id_of_libc_is_that_of_its_file_and_takes_one_view);
	tcase_add_test(tests, every_object_extends_as_far_as_the_loader_says);
	tcase_add_loop_test(tests, a_made_object_gives_what_was_put_in, 0, 4);
	tcase_add_test(tests, a_chain_that_is_a_cycle_ends_the_search);
	tcase_add_loop_test(tests, an_image_gives_segments_that_lie_within_it, 0, 2);
	tcase_add_loop_test(tests, no_damage_breaks_the_reader, 0, 3);
}
