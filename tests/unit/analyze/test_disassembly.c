/* Instructions that capstone does not know, and data among them. */
#include <elf.h>

#include "analyze/code/disassembly.h"
#include "analyze/code/x86_length.h"
#include "tests/unit/support/testing.h"

#define CODE(text) text, sizeof(text) - 1

enum { START = 0x1000 };

static const struct pp_bytes regular[] = {
	{ CODE("\xc5\xfb\x93\xc1") },			      // kmovd eax, k1
	{ CODE("\xc4\xe1\xfb\x93\xc0") },		      // kmovq rax, k0
	{ CODE("\x62\xf3\x7d\x20\x3f\x07\x00") },	      // vpcmpeqb k0, ymm16, [rdi]
	{ CODE("\x62\xf3\x7d\x20\x3f\x4c\x17\xff\x04") },     // the same with an index and disp8
	{ CODE("\x62\xf2\x7d\x48\x50\x05\x01\x02\x03\x04") }, // vpdpbusd, relative to rip
	{ CODE("\x62\xf1\x7d\x48\x72\xd1\x07") },	      // vpsrld zmm0, zmm1, 7
	{ CODE("\x66\x0f\x38\xcf\x04\x25\x01\x02\x03\x04") }, // gf2p8mulb, with no base
	{ CODE("\x66\x44\x0f\x3a\xce\x80\x01\x02\x03\x04\x09") }, // gf2p8affineqb with disp32
	{ CODE("\x0f\x01\xe8") },				  // serialize
};

START_TEST(a_regular_encoding_has_its_length)
{
	uint8_t padded[32] = { 0 };

	memcpy(padded, regular[_i].data, regular[_i].size);
	ck_assert_uint_eq(pp_x86_length((struct pp_bytes){ padded, sizeof(padded) }),
			  regular[_i].size);
	ck_assert_uint_eq(pp_x86_length((struct pp_bytes){ padded, regular[_i].size - 1 }), 0);
}
END_TEST

static const struct {
	uint16_t machine;
	struct pp_bytes bytes;
	uint64_t sampled; /* an offset */
	const char *sizes;
} sweeps[] = {
	// An instruction that is newer than capstone 4, and a return.
	{ EM_X86_64, { CODE("\x62\xf2\x7d\x48\x50\x05\x01\x02\x03\x04\xc3") }, 0, "10 1" },
	// Data that would swallow what follows, which is jumped to forwards, backwards, or sampled.
	{ EM_X86_64,
	  { CODE("\xeb\x02\x48\xb8\x90\x90\x90\x90\x90\x90\x90\xc3") },
	  0,
	  "2 2 1 1 1 1 1 1 1 1" },
	{ EM_X86_64, { CODE("\xeb\x05\xb8\x90\x90\x90\x90\x75\xfa") }, 0, "2 1 1 1 1 1 2" },
	{ EM_X86_64, { CODE("\xc3\xb8\x90\x90\x90\xc3") }, 2, "1 1 1 1 1 1" },
	// A frame at the last byte of a call, and a jump past a lock prefix, show no data.
	{ EM_X86_64, { CODE("\xc3\xe8\x01\x02\x03\x04\xc3") }, 5, "1 5 1" },
	{ EM_X86_64, { CODE("\x74\x01\xf0\xff\x07\xc3") }, 0, "2 3 1" },
	// ldadd, which is newer than capstone 4, a return, and an odd end.
	{ EM_AARCH64, { CODE("\x20\x00\x20\xb8\xc0\x03\x5f\xd6\x01") }, 7, "4 4 1" },
};

static GArray *disassemble(uint16_t machine, struct pp_bytes bytes, uint64_t sampled_offset,
			   GStringChunk *texts)
{
	g_autoptr(GArray) sampled = g_array_new(false, false, sizeof(uint64_t));

	g_array_append_vals(sampled, &(uint64_t){ START + sampled_offset }, 1);
	return pp_disassemble(&(struct pp_machine_code){ machine, START, bytes }, sampled, texts);
}

START_TEST(the_sweep_keeps_in_step)
{
	g_autoptr(GStringChunk) texts = g_string_chunk_new(256);
	g_autoptr(GArray) all =
		disassemble(sweeps[_i].machine, sweeps[_i].bytes, sweeps[_i].sampled, texts);
	g_autoptr(GString) sizes = g_string_new(NULL);

	for (size_t i = 0; i < all->len; i++)
		g_string_append_printf(sizes, i ? " %u" : "%u",
				       g_array_index(all, struct pp_decoded_instruction, i).size);
	ck_assert_str_eq(sizes->str, sweeps[_i].sizes);
}
END_TEST

START_TEST(instructions_tile_any_bytes)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	g_autoptr(GStringChunk) texts = g_string_chunk_new(256);

	for (size_t size = 1; size < 200; size++) {
		g_autofree uint8_t *bytes = g_malloc(size);
		uint64_t address = START;

		for (size_t i = 0; i < size; i++)
			bytes[i] = g_rand_int(random);
		g_autoptr(GArray) all =
			disassemble(_i ? EM_AARCH64 : EM_X86_64, (struct pp_bytes){ bytes, size },
				    size / 2, texts);

		for (size_t i = 0; i < all->len; i++) {
			const struct pp_decoded_instruction *one =
				&g_array_index(all, struct pp_decoded_instruction, i);

			ck_assert(one->address == address && one->size > 0 && *one->text);
			address += one->size;
		}
		ck_assert_uint_eq(address, START + size);
	}
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, a_regular_encoding_has_its_length, 0, G_N_ELEMENTS(regular));
	tcase_add_loop_test(tests, the_sweep_keeps_in_step, 0, G_N_ELEMENTS(sweeps));
	tcase_add_loop_test(tests, instructions_tile_any_bytes, 0, 2);
}
