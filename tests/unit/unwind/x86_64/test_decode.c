/* The decoder against objdump, on every instruction of the system's libraries. */
#include <glib.h>
#include <string.h>

#include "tests/unit/support/system_library.h"
#include "tests/unit/support/testing.h"

static enum pp_effect flow_by_objdump(const char *text)
{
	while (g_str_has_prefix(text, "bnd ") || g_str_has_prefix(text, "repz ") ||
	       g_str_has_prefix(text, "notrack ") || g_str_has_prefix(text, "addr32 ") ||
	       g_str_has_prefix(text, "data16 ") || g_str_has_prefix(text, "rex.W "))
		text = strchr(text, ' ') + 1;
	return g_str_has_prefix(text, "call")			  ? PP_DOES_CALL
	       : g_str_has_prefix(text, "jmp")			  ? PP_DOES_JUMP
	       : g_str_has_prefix(text, "ret")			  ? PP_DOES_RETURN
	       : text[0] == 'j' || g_str_has_prefix(text, "loop") ? PP_DOES_BRANCH
								  : PP_DOES_OTHER;
}

static void check_instruction(uint64_t avma, unsigned length, const char *text)
{
	const struct pp_code_reader *code = &pp_library.code;
	enum pp_effect flow = flow_by_objdump(text);
	struct pp_instruction instruction, call;

	if (*(const uint8_t *)avma == 0x9b) /* objdump joins fwait to the next instruction */
		return;
	PP_EXPECT(pp_code_decode(code, avma, &instruction) && instruction.length == length, avma);
	PP_EXPECT(
		flow == (instruction.effect <= PP_DOES_RETURN ? instruction.effect : PP_DOES_OTHER),
		avma);
	if (instruction.destination == PP_DESTINATION_DIRECT)
		PP_EXPECT(instruction.destination_avma - pp_library.map->l_addr ==
				  strtoull(strrchr(text, ' '), NULL, 16),
			  avma);
	if (flow == PP_DOES_CALL)
		PP_EXPECT(pp_code_call_before(code, avma + instruction.length, &call), avma);
}

START_TEST(every_instruction_agrees_with_objdump)
{
	pp_library_open(_i);
	pp_library_disassemble(check_instruction);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, every_instruction_agrees_with_objdump, 0, PP_LIBRARY_CXX);
}
