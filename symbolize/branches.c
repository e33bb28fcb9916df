#include "symbolize/branches.h"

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

size_t pp_branches_before(const struct pp_elf_file *file, uint64_t end_svma, bool is_jump,
			  struct pp_branch readings_ret[PP_MAX_BRANCH_READINGS])
{
	size_t count = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(forms) && count < PP_MAX_BRANCH_READINGS; i++)
		count +=
			forms[i].is_jump == is_jump && decode(file, end_svma - length_of(&forms[i]),
							      &forms[i], &readings_ret[count]);
	return count;
}

uint64_t pp_jump_end(const struct pp_elf_file *file, uint64_t svma)
{
	struct pp_branch branch;

	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
		if (forms[i].is_jump && decode(file, svma, &forms[i], &branch))
			return svma + length_of(&forms[i]);
	return 0;
}
