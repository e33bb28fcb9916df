/*
 * The unwinder on the system's own libraries: every row of their tables against libdw, every
 * instruction against objdump, and what is read from their code against their tables.
 */
#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <glib.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

#include "tests/unit/support/live_stack.h"
#include "tests/unit/support/testing.h"
#include "unwind/dwarf/cfi.h"
#include "unwind/dwarf/quick_rule.h"

#include "unwind/step/table_step.h"

/* Check reports to its runner at each assertion, which is too slow for millions of them. */
#define EXPECT(condition, avma)                                                                    \
	do {                                                                                       \
		if (!(condition))                                                                  \
			ck_abort_msg("%s at %s+%#lx", #condition, library.map->l_name,             \
				     (avma)-library.map->l_addr);                                  \
	} while (0)

static const struct {
	const char *name;
	unsigned least_rows;
} libraries[] = {
	{ "ld-linux-x86-64.so.2", 1000 },
	{ "libc.so.6", 20000 },
	{ "libstdc++.so.6", 20000 },
};

static struct {
	struct link_map *map;
	struct pp_target target;
	struct pp_address_space space;
	struct pp_indexed_object object;
	unsigned quick_rules;
} library;

static struct pp_eh_hints *const hints = &pp_live_unwinder.caches.hints;

static void open_library(const char *name)
{
	void *handle = dlopen(name, RTLD_NOW);

	ck_assert_msg(handle, "%s", dlerror());
	ck_assert_int_eq(dlinfo(handle, RTLD_DI_LINKMAP, &library.map), 0);
	library.target = pp_live_target(PP_UNWIND_AUTO);
	library.space = (struct pp_address_space){ { .target = &library.target },
						   &pp_live_unwinder.caches,
						   &pp_live_unwinder.jit };
	ck_assert(
		pp_space_find_object(&library.space, (uint64_t)library.map->l_ld, &library.object));
}

static uint64_t function_start(uint64_t row)
{
	int32_t cell;

	memcpy(&cell, library.object.index.table + 8 * row, sizeof(cell));
	return library.object.index.hdr_avma + cell;
}

/* Memory in which every word differs, so that a load from the wrong place shows. */
static uint64_t word_at(uint64_t avma)
{
	return avma * PP_GOLDEN_RATIO >> 20;
}

static bool view_words(void *word, uint64_t avma, struct pp_view *view_ret)
{
	*(uint64_t *)word = word_at(avma);
	*view_ret = (struct pp_view){ word, avma, sizeof(uint64_t) };
	return true;
}

static uint64_t combine(uint8_t atom, uint64_t a, uint64_t b)
{
	switch (atom) {
	case DW_OP_and:
		return a & b;
	case DW_OP_ge:
		return (int64_t)a >= (int64_t)b;
	case DW_OP_shl:
		return a << b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_minus:
		return a - b;
	default:
		ck_assert_int_eq(atom, DW_OP_plus);
		return a + b;
	}
}

/* The value of the operations that libdw decoded, which are an address unless they say not. */
static uint64_t evaluate(const Dwarf_Op *op, size_t count, const struct pp_regs *regs, uint64_t cfa,
			 bool is_address)
{
	uint64_t stack[16] = { 0 }, *top = stack;

	for (; count > 0; count--, op++) {
		if (op->atom == DW_OP_regx)
			return regs->value[op->number];
		if (op->atom == DW_OP_stack_value)
			is_address = false;
		else if (op->atom == DW_OP_call_frame_cfa)
			*++top = cfa;
		else if (op->atom == DW_OP_bregx)
			*++top = regs->value[op->number] + op->number2;
		else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg16)
			*++top = regs->value[op->atom - DW_OP_breg0] + op->number;
		else if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
			*++top = op->atom - DW_OP_lit0;
		else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
			*++top = op->number;
		else if (op->atom == DW_OP_plus_uconst)
			*top += op->number;
		else if (op->atom == DW_OP_deref)
			*top = word_at(*top);
		else if (top--, op->atom != DW_OP_drop)
			*top = combine(op->atom, top[0], top[1]);
	}
	return is_address ? word_at(*top) : *top;
}

/* The caller's registers by libdw. Those that the row does not restore are left out. */
static struct pp_regs caller_by_libdw(Dwarf_Frame *frame, const struct pp_regs *regs)
{
	struct pp_regs caller = { 0 };
	Dwarf_Op room[3], *ops;
	size_t count;

	dwarf_frame_cfa(frame, &ops, &count);
	uint64_t cfa = evaluate(ops, count, regs, 0, false);

	for (int reg = 0; reg < PP_REG_COUNT; reg++) {
		if (dwarf_frame_register(frame, reg, room, &ops, &count) == 0 && count > 0) {
			caller.value[reg] = evaluate(ops, count, regs, cfa, true);
			caller.known |= 1u << reg;
		}
	}
	return caller;
}

static void check_compact_rule(struct pp_rule rule, const struct pp_regs *regs,
			       const struct pp_regs *caller)
{
	uint64_t avma = regs->value[PP_REG_PC];
	uint64_t cfa =
		regs->value[rule.kind == PP_RULE_SP ? PP_REG_SP : PP_REG_FP] + rule.cfa_offset;

	EXPECT(rule.kind == PP_RULE_SP || rule.kind == PP_RULE_FP, avma);
	EXPECT(caller->value[PP_REG_SP] == cfa, avma);
	EXPECT(caller->value[PP_REG_PC] == word_at(cfa - 8), avma);
	EXPECT(caller->value[PP_REG_FP] == (rule.fp_slot == PP_FP_UNCHANGED
						    ? regs->value[PP_REG_FP]
						    : word_at(cfa - 8 * (uint64_t)rule.fp_slot)),
	       avma);
}

static void check_row(Dwarf_Frame *frame, uint64_t avma)
{
	uint64_t word;
	const struct pp_target target = { .view = view_words, .context = &word };
	struct pp_memory memory = { .target = &target };
	struct pp_regs regs = { .known = (1u << PP_REG_COUNT) - 1 };
	struct pp_cfi_row row;
	struct pp_fde fde;
	enum pp_stop stop;
	bool is_signal_frame;

	for (int reg = 0; reg < PP_REG_COUNT; reg++)
		regs.value[reg] = reg == PP_REG_PC ? avma : word_at(reg + 1);
	struct pp_regs want = caller_by_libdw(frame, &regs), got = regs;

	dwarf_frame_info(frame, NULL, NULL, &is_signal_frame);
	EXPECT(pp_eh_index_find(&library.object.index, hints, avma, &fde) == PP_FDE_FOUND, avma);
	EXPECT(pp_cfi_row(&fde, avma, &row) && fde.is_signal_frame == is_signal_frame, avma);
	struct pp_rule rule = pp_table_rule(&fde, avma);
	struct pp_rule quick = pp_quick_rule(&library.object.index, hints, avma, true);

	library.quick_rules += quick.kind != PP_RULE_NONE;
	EXPECT((rule.kind == PP_RULE_ROOT) == !(want.known >> PP_REG_PC & 1), avma);
	if (rule.kind == PP_RULE_ROOT) {
		EXPECT(quick.kind == PP_RULE_NONE, avma);
		return;
	}
	EXPECT(pp_cfi_apply(&fde, &row, &memory, &got, &stop), avma);
	EXPECT((got.known & want.known) == want.known, avma);
	for (int reg = 0; reg < PP_REG_COUNT; reg++) {
		if (got.known >> reg & 1)
			EXPECT(got.value[reg] == (want.known >> reg & 1 ? want : regs).value[reg],
			       avma);
	}
	if (quick.kind != PP_RULE_NONE)
		check_compact_rule(quick, &regs, &got);
	if (rule.kind != PP_RULE_CFI_ROW)
		check_compact_rule(rule, &regs, &got);
}

START_TEST(every_row_agrees_with_libdw)
{
	open_library(libraries[_i].name);
	if (_i > 0)
		pp_eh_index_prepare(&library.object.index, hints);
	elf_version(EV_CURRENT);
	int fd = open(library.map->l_name, O_RDONLY);
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	Dwarf_CFI *cfi = dwarf_getcfi_elf(elf);
	uint64_t bias = library.map->l_addr, last = function_start(library.object.index.count - 1);
	unsigned rows = 0;
	struct pp_fde fde;

	ck_assert_int_eq(pp_eh_index_find(&library.object.index, hints, last, &fde), PP_FDE_FOUND);
	for (uint64_t avma = function_start(0) - 1, end = fde.end_avma + 1; avma < end; avma++) {
		Dwarf_Frame *frame;
		Dwarf_Addr row_end;

		if (dwarf_cfi_addrframe(cfi, avma - bias, &frame) != 0) {
			EXPECT(pp_eh_index_find(&library.object.index, hints, avma, &fde) ==
				       PP_FDE_NONE,
			       avma);
			continue;
		}
		dwarf_frame_info(frame, NULL, &row_end, NULL);
		check_row(frame, avma);
		avma = MAX(avma, bias + row_end - 1);
		check_row(frame, avma);
		free(frame);
		rows++;
	}
	ck_assert_uint_gt(rows, libraries[_i].least_rows);
	/* Each row was tried twice. */
	ck_assert_uint_gt(library.quick_rules, 1.95 * rows);
	dwarf_cfi_end(cfi);
	elf_end(elf);
	close(fd);
}
END_TEST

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

/* A line of objdump has an address, the bytes and the text, between tabs. */
static void check_instruction(const struct pp_code_reader *code, const char *line, const char *text)
{
	uint64_t avma = library.map->l_addr + strtoull(line, NULL, 16);
	enum pp_effect flow = flow_by_objdump(text);
	struct pp_instruction instruction, call;
	unsigned digits = 0;

	for (const char *c = strchr(line, '\t'); c < text; c++)
		digits += g_ascii_isxdigit(*c);
	if (*(const uint8_t *)avma == 0x9b) /* objdump joins fwait to the next instruction */
		return;
	EXPECT(pp_code_decode(code, avma, &instruction) && instruction.length == digits / 2, avma);
	EXPECT(flow == (instruction.effect <= PP_DOES_RETURN ? instruction.effect : PP_DOES_OTHER),
	       avma);
	if (instruction.destination == PP_DESTINATION_DIRECT)
		EXPECT(instruction.destination_avma - library.map->l_addr ==
			       strtoull(strrchr(text, ' '), NULL, 16),
		       avma);
	if (flow == PP_DOES_CALL)
		EXPECT(pp_code_call_before(code, avma + instruction.length, &call), avma);
}

START_TEST(every_instruction_agrees_with_objdump)
{
	open_library(libraries[_i].name);
	const char *command[] = { "objdump",	       "-d", "-j", ".text", "--insn-width=15",
				  library.map->l_name, NULL };
	g_autofree char *listing = NULL;
	unsigned count = 0;
	struct pp_code_reader code;

	ck_assert(g_spawn_sync(NULL, (char **)command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL,
			       &listing, NULL, NULL, NULL));
	ck_assert(pp_space_open_code(&library.space, function_start(0), &code));
	for (char *line = listing, *end; (end = strchrnul(line, '\n'))[0]; line = end + 1) {
		*end = 0;
		char *text = strrchr(line, '\t'), *symbol = strstr(line, " <");

		if (symbol)
			*symbol = 0;
		if (text != strchr(line, '\t')) {
			check_instruction(&code, line, text + 1);
			count++;
		}
	}
	ck_assert_uint_gt(count, 20000);
}
END_TEST

struct tally {
	unsigned right, undecided, wrong;
};

/* Rules that count from different registers cannot be compared without running the code. */
static void tally_emulation(const struct pp_code_reader *code, const struct pp_fde *fde,
			    uint64_t pc, struct tally *tally)
{
	struct pp_rule want = pp_table_rule(fde, pc - 1);
	struct pp_rule got = pp_emulate_to_return(code, pc, true, 600);
	bool from_sp = got.kind == PP_RULE_CODE_SP;

	if (!from_sp && got.kind != PP_RULE_CODE_FP)
		tally->undecided++;
	else if (want.kind != (from_sp ? PP_RULE_SP : PP_RULE_FP))
		return;
	else if (got.cfa_offset == want.cfa_offset &&
		 (got.fp_slot == want.fp_slot || got.fp_slot == PP_FP_UNCHANGED))
		tally->right++;
	else
		tally->wrong++;
}

/* A walk still checks the return address that such a rule yields, so a few may be wrong. */
START_TEST(reading_the_code_after_a_call_gives_the_rule_of_the_table)
{
	struct pp_instruction instruction;
	struct tally tally = { 0 };
	struct pp_code_reader code;
	struct pp_fde fde;

	open_library(libraries[_i].name);
	ck_assert(pp_space_open_code(&library.space, function_start(0), &code));
	for (uint64_t row = 0; row < library.object.index.count; row++) {
		uint64_t pc = function_start(row);

		pp_eh_index_find(&library.object.index, hints, pc, &fde);
		while (pc < fde.end_avma && pp_code_decode(&code, pc, &instruction)) {
			pc += instruction.length;
			if (instruction.effect == PP_DOES_CALL)
				tally_emulation(&code, &fde, pc, &tally);
		}
	}
	ck_assert_uint_gt(tally.right, tally.undecided);
	ck_assert_uint_lt(tally.wrong, tally.right / 80);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, every_row_agrees_with_libdw, 0, G_N_ELEMENTS(libraries));
	tcase_add_loop_test(tests, every_instruction_agrees_with_objdump, 0, 2);
	tcase_add_loop_test(tests, reading_the_code_after_a_call_gives_the_rule_of_the_table, 0,
			    G_N_ELEMENTS(libraries));
}
