#include <string.h>

#include "symbolize/machine_code.h"

/* An opcode, read as a little-endian number under a mask, and then a signed distance. */
static const struct branch_form {
	uint16_t opcode, mask;
	uint8_t opcode_bytes, distance_bytes;
	bool is_jump, is_slot;
} forms[] = {
	{ 0xe8, 0xff, 1, 4, false, false },    /* call rel32 */
	{ 0x15ff, 0xffff, 2, 4, false, true }, /* call *disp32(%rip) */
	{ 0xe9, 0xff, 1, 4, true, false },     /* jmp rel32 */
	{ 0x25ff, 0xffff, 2, 4, true, true },  /* jmp *disp32(%rip) */
	{ 0x800f, 0xf0ff, 2, 4, true, false }, /* jcc rel32 */
	{ 0xeb, 0xff, 1, 1, true, false },     /* jmp rel8 */
	{ 0x70, 0xf0, 1, 1, true, false },     /* jcc rel8 */
};

static uint64_t length_of(const struct branch_form *form)
{
	return form->opcode_bytes + form->distance_bytes;
}

static bool decode(const struct pp_elf_file *file, uint64_t svma, const struct branch_form *form,
		   struct pp_branch *branch_ret)
{
	struct pp_cursor code = pp_elf_at(file, svma);
	uint64_t opcode = pp_cursor_uint(&code, form->opcode_bytes);
	int64_t distance = form->distance_bytes == 1 ? (int8_t)pp_cursor_u8(&code)
						     : (int32_t)pp_cursor_u32(&code);

	*branch_ret = (struct pp_branch){ svma + length_of(form) + distance, form->is_slot };
	return !code.failed && (opcode & form->mask) == form->opcode;
}

static size_t branches_before(const struct pp_elf_file *file, uint64_t end_svma, bool is_jump,
			      struct pp_branch readings_ret[PP_MAX_BRANCH_READINGS])
{
	size_t count = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(forms) && count < PP_MAX_BRANCH_READINGS; i++)
		count +=
			forms[i].is_jump == is_jump && decode(file, end_svma - length_of(&forms[i]),
							      &forms[i], &readings_ret[count]);
	return count;
}

static uint64_t jump_end(const struct pp_elf_file *file, uint64_t svma)
{
	struct pp_branch branch;

	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
		if (forms[i].is_jump && decode(file, svma, &forms[i], &branch))
			return svma + length_of(&forms[i]);
	return 0;
}

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define BND_PREFIX "\xf2"
#define MOVE_TO_R11 "\x41\xbb"	     /* mov $imm32, %r11d, which mold's stubs start with */
#define JUMP_THROUGH_SLOT "\xff\x25" /* jmp *disp32(%rip) */
#define PUSH "\x68"		     /* push $imm32 */

static bool skip(struct pp_cursor *code, const char *opcode)
{
	size_t size = strlen(opcode);

	if (code->left < size || memcmp(code->at, opcode, size) != 0)
		return false;
	pp_cursor_take(code, size);
	return true;
}

/*
 * Several linkers leave sh_entsize zero or wrong. Stubs have 16 bytes, except that those of
 * .plt.got, or of a section that says so, have 8 if they do not start with endbr64.
 */
static uint32_t stub_size(const struct pp_elf_file *file, const GElf_Shdr *header, const char *name)
{
	if (!header)
		return 16;

	struct pp_cursor code = pp_elf_at(file, header->sh_addr);
	bool may_be_short = !strcmp(name, ".plt.got") || header->sh_entsize == 8;

	return may_be_short && !skip(&code, ENDBR64) ? 8 : 16;
}

static struct pp_stub stub_at(const struct pp_elf_file *file, uint64_t svma)
{
	struct pp_cursor code = pp_elf_at(file, svma);
	size_t size_before = code.left;

	skip(&code, ENDBR64);
	/*
	 * With indirect branch tracking (IBT) the jump through the GOT is in .plt.sec. The stub in
	 * .plt only pushes the relocation's index, for lazy binding.
	 */
	if (skip(&code, PUSH))
		return (struct pp_stub){ PP_STUB_BY_NUMBER, pp_cursor_u32(&code) };
	if (skip(&code, MOVE_TO_R11))
		pp_cursor_u32(&code);
	skip(&code, BND_PREFIX);
	if (!skip(&code, JUMP_THROUGH_SLOT))
		return (struct pp_stub){ PP_STUB_NONE, 0 };

	int32_t distance = (int32_t)pp_cursor_u32(&code);

	return (struct pp_stub){ PP_STUB_BY_SLOT, svma + (size_before - code.left) + distance };
}

const struct pp_code_decoder pp_x86_64_code = {
	.jump_slot = R_X86_64_JUMP_SLOT,
	.global_data = R_X86_64_GLOB_DAT,
	.ifunc = R_X86_64_IRELATIVE,
	.branches_before = branches_before,
	.jump_end = jump_end,
	.stub_alignment = stub_size,
	.stub_at = stub_at,
};
