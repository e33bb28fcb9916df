#include "symbolize/machine_code.h"

enum { INSTRUCTION_BYTES = 4, MAX_STUB_BYTES = 24 };

#define BTI_C 0xd503245f
#define BR_X17 0xd61f0220
#define NOP 0xd503201f

/* An opcode under a mask, and the field that has a signed distance in instructions. */
static const struct jump_or_call {
	uint32_t opcode, mask;
	uint8_t low_bit, bits;
	bool is_jump;
} forms[] = {
	{ 0x94000000, 0xfc000000, 0, 26, false }, /* bl */
	{ 0x14000000, 0xfc000000, 0, 26, true },  /* b */
	{ 0x54000000, 0xff000000, 5, 19, true },  /* b.cond */
	{ 0x34000000, 0x7e000000, 5, 19, true },  /* cbz, cbnz */
	{ 0x36000000, 0x7e000000, 5, 14, true },  /* tbz, tbnz */
};

/* 0, which is no instruction, if there is none. */
static uint32_t word_at(const struct pp_elf_file *file, uint64_t svma)
{
	struct pp_cursor code = pp_elf_at(file, svma);

	return svma % INSTRUCTION_BYTES == 0 ? pp_cursor_u32(&code) : 0;
}

static uint64_t signed_field(uint32_t word, unsigned low_bit, unsigned bits)
{
	return (uint64_t)((int32_t)(word << (32 - low_bit - bits)) >> (32 - bits));
}

static size_t branches_before(const struct pp_elf_file *file, uint64_t end_svma, bool is_jump,
			      struct pp_branch readings_ret[PP_MAX_BRANCH_READINGS])
{
	uint64_t svma = end_svma - INSTRUCTION_BYTES;
	uint32_t word = word_at(file, svma);

	for (const struct jump_or_call *form = forms; form < forms + G_N_ELEMENTS(forms); form++) {
		if (form->is_jump == is_jump && (word & form->mask) == form->opcode) {
			uint64_t distance = signed_field(word, form->low_bit, form->bits);

			*readings_ret =
				(struct pp_branch){ svma + distance * INSTRUCTION_BYTES, false };
			return 1;
		}
	}
	return 0;
}

static uint64_t jump_end(const struct pp_elf_file *file G_GNUC_UNUSED, uint64_t svma)
{
	return svma + INSTRUCTION_BYTES;
}

/* Stubs have 16 or 24 bytes, which no header tells. stub_at finds one from any instruction. */
static uint32_t stub_alignment(const struct pp_elf_file *file G_GNUC_UNUSED,
			       const GElf_Shdr *header G_GNUC_UNUSED,
			       const char *name G_GNUC_UNUSED)
{
	return INSTRUCTION_BYTES;
}

/* [bti c;] adrp x16, PAGE; ldr x17, [x16, OFFSET]; [add x16, ...;] [autia1716;] br x17; [nop] */
static struct pp_stub stub_at(const struct pp_elf_file *file, uint64_t svma)
{
	uint32_t own = word_at(file, svma);
	uint64_t last = own == BTI_C ? svma + INSTRUCTION_BYTES : svma;

	for (uint64_t at = last; last - at < MAX_STUB_BYTES; at -= INSTRUCTION_BYTES) {
		uint32_t adrp = word_at(file, at), load = word_at(file, at + INSTRUCTION_BYTES);

		if (adrp == BR_X17 && at != svma && own != NOP)
			break;
		if ((adrp & 0x9f00001f) == 0x90000010 && (load & 0xffc003ff) == 0xf9400211) {
			uint64_t pages = signed_field(adrp, 5, 19) << 2 | (adrp >> 29 & 3);

			return (struct pp_stub){ PP_STUB_BY_SLOT,
						 (((at >> 12) + pages) << 12) +
							 ((load >> 10 & 0xfff) << 3) };
		}
	}
	return (struct pp_stub){ PP_STUB_NONE, 0 };
}

const struct pp_code_decoder pp_aarch64_code = {
	.jump_slot = R_AARCH64_JUMP_SLOT,
	.global_data = R_AARCH64_GLOB_DAT,
	.ifunc = R_AARCH64_IRELATIVE,
	.branches_before = branches_before,
	.jump_end = jump_end,
	.stub_alignment = stub_alignment,
	.stub_at = stub_at,
};
