/* The decoder against objdump, on every instruction of the system's libraries. */
#include <glib.h>
#include <string.h>

#include "tests/unit/support/system_library.h"
#include "tests/unit/support/testing.h"

static bool starts_with_any(const char *text, const char *const *prefixes)
{
	for (; *prefixes; prefixes++) {
		if (strncmp(text, *prefixes, strlen(*prefixes)) == 0)
			return true;
	}
	return false;
}

#define STARTS(text, ...) starts_with_any(text, (const char *const[]){ __VA_ARGS__, NULL })

static enum pp_effect flow_by_objdump(const char *text)
{
	return STARTS(text, "bl\t", "blr")		 ? PP_DOES_CALL
	       : STARTS(text, "b\t", "br\t", "bra")	 ? PP_DOES_JUMP
	       : STARTS(text, "ret")			 ? PP_DOES_RETURN
	       : STARTS(text, "b.", "cb", "tbz", "tbnz") ? PP_DOES_BRANCH
	       : STARTS(text, "brk", "hlt", "udf")	 ? PP_DOES_TRAP
							 : PP_DOES_OTHER;
}

/* A bit for the general register that an operand names, if it does. */
static uint64_t named(const char *operand)
{
	if (STARTS(operand, "sp", "wsp"))
		return UINT64_C(1) << PP_REG_SP;
	if ((*operand != 'x' && *operand != 'w') || !g_ascii_isdigit(operand[1]))
		return 0;
	return UINT64_C(1) << strtoul(operand + 1, NULL, 10);
}

static bool writes_back(const char *text)
{
	return strstr(text, "]!") || (strstr(text, "], ") && !strstr(text, "], ["))
		       ? named(strrchr(text, '[') + 1)
		       : false;
}

static uint64_t written_by_objdump(const char *text)
{
	const char *first = strchr(text, '\t'), *second = strstr(text, ", ");
	uint64_t base = writes_back(text) ? named(strrchr(text, '[') + 1) : 0;

	if (STARTS(text, "svc"))
		return 1 << PP_REG_RESULT;
	if (STARTS(text, "swp", "ldadd", "ldset", "ldclr", "ldeor"))
		return named(second + 2);
	if (STARTS(text, "ldp", "ldnp", "ldxp", "ldaxp"))
		return base | named(first + 1) | named(second + 2);
	if (!first ||
	    (STARTS(text, "st", "cm", "tst", "ccm", "xpac") && !STARTS(text, "stx", "stlx")))
		return base;
	return base | named(first + 1);
}

static uint64_t written(const struct pp_instruction *at)
{
	uint64_t regs = at->base_change != 0 ? UINT64_C(1) << at->base : 0;

	if (at->effect != PP_DOES_STORE)
		regs |= UINT64_C(1) << at->reg;
	if (at->effect == PP_DOES_LOAD || at->effect == PP_DOES_CLOBBER)
		regs |= UINT64_C(1) << at->second_reg;
	return regs & PP_REGS_ALL;
}

/* The number that the text has after its last `#`, shifted as it says; or 0. */
static int64_t number_in(const char *text)
{
	const char *sign = strchr(text, '#');

	return !sign ? 0
		     : (int64_t)strtoull(sign + 1, NULL, 0) * (strstr(text, "lsl #12") ? 4096 : 1);
}

static void check_operands(uint64_t avma, const struct pp_instruction *at, const char *text)
{
	if (at->effect == PP_DOES_SET)
		PP_EXPECT(at->amount == (STARTS(text, "sub") ? -1 : 1) * number_in(text) &&
				  UINT64_C(1) << at->base == named(strstr(text, ", ") + 2),
			  avma);
	else if (at->effect == PP_DOES_LOAD || at->effect == PP_DOES_STORE)
		PP_EXPECT(at->amount == (strstr(text, "], ") ? 0 : number_in(text)) &&
				  UINT64_C(1) << at->base == named(strchr(text, '[') + 1),
			  avma);
	else if (at->effect == PP_DOES_MASK)
		PP_EXPECT(at->amount == number_in(text), avma);
	else if (at->effect == PP_DOES_CONSTANT && STARTS(text, "mov"))
		PP_EXPECT((int64_t)at->destination_avma == number_in(text), avma);
	else if (at->effect == PP_DOES_CONSTANT || at->destination == PP_DESTINATION_DIRECT)
		PP_EXPECT(at->destination_avma - pp_library.map->l_addr ==
				  strtoull(MAX(strrchr(text, ' '), strrchr(text, '\t')), NULL, 16),
			  avma);
	if (at->base_change != 0)
		PP_EXPECT(at->base_change == number_in(text), avma);
}

static void check_instruction(uint64_t avma, unsigned length, const char *text)
{
	enum pp_effect flow = flow_by_objdump(text);
	struct pp_instruction at;

	/* Data, and the copies of memory that write three registers. */
	if (STARTS(text, ".inst", ".word", "cpy", "set"))
		return;
	PP_EXPECT(pp_instruction_decode(pp_cursor_over((void *)avma, length), avma, &at), avma);
	PP_EXPECT(flow == (at.effect <= PP_DOES_TRAP ? at.effect : PP_DOES_OTHER), avma);
	PP_EXPECT(written(&at) == (flow == PP_DOES_OTHER ? written_by_objdump(text) : 0), avma);
	check_operands(avma, &at, text);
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
