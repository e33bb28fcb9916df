#include "analyze/code/disassembly.h"

#include <capstone.h>
#include <elf.h>

#include "analyze/code/x86_length.h"

/* What is known of a byte of the code. */
enum { IS_SAMPLED = 1, IS_JUMPED_TO = 2, IS_START = 4 };

struct instruction_reading {
	struct pp_decoded_instruction instruction;
	bool is_known, is_branch, is_call;
	bool may_end_code; /* the next byte is not run after it, and may be data */
};

struct instruction_set {
	uint16_t machine;
	cs_arch arch;
	cs_mode mode;
	unsigned unit; /* each instruction's size is a multiple */
	void (*read_flow)(const cs_insn *insn, struct instruction_reading *decoded);
	size_t (*unknown_length)(struct pp_bytes code); /* NULL if it is always the unit */
};

struct code_sweep {
	const struct instruction_set *set;
	const struct pp_machine_code *code;
	csh handle;
	cs_insn *insn;
	uint8_t *marks; /* by offset */
	GStringChunk *texts;
	GString *text; /* of the instruction that was decoded last */
};

static void read_x86_flow(const cs_insn *insn, struct instruction_reading *decoded)
{
	const cs_x86_op *operand = &insn->detail->x86.operands[0];

	decoded->may_end_code = insn->id == X86_INS_JMP || insn->id == X86_INS_RET ||
				insn->id == X86_INS_UD2 || insn->id == X86_INS_INT3 ||
				insn->id == X86_INS_HLT;
	if (!decoded->is_branch || insn->detail->x86.op_count != 1)
		return;
	if (operand->type == X86_OP_IMM) {
		decoded->instruction.target = operand->imm;
	} else if (operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RIP) {
		decoded->instruction.target = insn->address + insn->size + operand->mem.disp;
		decoded->instruction.is_target_slot = true;
	}
}

static void read_arm64_flow(const cs_insn *insn, struct instruction_reading *decoded)
{
	const cs_arm64 *details = &insn->detail->arm64;

	decoded->is_call |= insn->id == ARM64_INS_BL;
	decoded->is_branch |= decoded->is_call;
	if (decoded->is_branch && details->op_count > 0 &&
	    details->operands[details->op_count - 1].type == ARM64_OP_IMM)
		decoded->instruction.target = details->operands[details->op_count - 1].imm;
}

static const struct instruction_set instruction_sets[] = {
	{ EM_X86_64, CS_ARCH_X86, CS_MODE_64, 1, read_x86_flow, pp_x86_length },
	{ EM_AARCH64, CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, 4, read_arm64_flow, NULL },
};

static struct pp_bytes bytes_from(const struct code_sweep *sweep, size_t offset)
{
	const struct pp_bytes *all = &sweep->code->bytes;

	return (struct pp_bytes){ (const uint8_t *)all->data + offset, all->size - offset };
}

static struct instruction_reading as_data(struct code_sweep *sweep, size_t offset, size_t size)
{
	struct pp_cursor in = pp_cursor_over(bytes_from(sweep, offset).data, size);

	if (size == 4 && sweep->set->unit == 4)
		g_string_printf(sweep->text, ".inst   0x%08x", pp_cursor_u32(&in));
	else
		g_string_printf(sweep->text, ".byte   0x%02x", pp_cursor_u8(&in));
	while (in.left > 0)
		g_string_append_printf(sweep->text, ", 0x%02x", pp_cursor_u8(&in));
	return (struct instruction_reading){
		.instruction = { .address = sweep->code->address + offset, .size = size },
		.may_end_code = true,
	};
}

static struct instruction_reading decode(struct code_sweep *sweep, size_t offset)
{
	const struct instruction_set *set = sweep->set;
	struct pp_bytes rest = bytes_from(sweep, offset);
	const uint8_t *at = rest.data;
	size_t left = rest.size;
	uint64_t address = sweep->code->address + offset;
	cs_insn *insn = sweep->insn;

	if (!cs_disasm_iter(sweep->handle, &at, &left, &address, insn)) {
		size_t size = set->unknown_length ? set->unknown_length(rest) : 0;

		return as_data(sweep, offset, size ?: MIN(set->unit, rest.size));
	}
	struct instruction_reading decoded = {
		.instruction = { .address = insn->address, .size = insn->size },
		.is_known = true,
		.is_call = cs_insn_group(sweep->handle, insn, CS_GRP_CALL),
	};

	decoded.is_branch = decoded.is_call || cs_insn_group(sweep->handle, insn, CS_GRP_JUMP);
	set->read_flow(insn, &decoded);
	g_string_printf(sweep->text, *insn->op_str ? "%-7s %s" : "%s%s", insn->mnemonic,
			insn->op_str);
	return decoded;
}

/* How far into `decoded` another instruction is known to begin; 0 if none is. */
static size_t find_contradiction(const struct code_sweep *sweep, size_t offset,
				 const struct instruction_reading *decoded)
{
	size_t size = decoded->instruction.size;

	for (size_t i = sweep->set->unit; i < size; i += sweep->set->unit) {
		uint8_t marks = sweep->marks[offset + i];

		if ((marks & IS_JUMPED_TO) ||
		    ((marks & IS_SAMPLED) && !(decoded->is_branch && i == size - 1)))
			return i;
	}
	return 0;
}

/*
 * Decode from the start to the end. Bytes are sure to be code from a place that was sampled or is
 * jumped to, until the flow ends. Other bytes are data if what they decode to overlaps such a
 * place. False if a jump went back into what had been decoded otherwise.
 */
static bool sweep_once(struct code_sweep *sweep, GArray *instructions)
{
	size_t size = sweep->code->bytes.size;
	bool is_sure = true, is_consistent = true;

	g_array_set_size(instructions, 0);
	for (size_t offset = 0; offset < size;) {
		struct instruction_reading decoded = decode(sweep, offset);
		struct pp_decoded_instruction *instruction = &decoded.instruction;

		is_sure |= sweep->marks[offset] & (IS_SAMPLED | IS_JUMPED_TO);
		size_t data_size = is_sure && decoded.is_known
					   ? 0
					   : find_contradiction(sweep, offset, &decoded);

		if (data_size > 0)
			decoded = as_data(sweep, offset, data_size);
		uint64_t target = instruction->target - sweep->code->address;

		sweep->marks[offset] |= IS_START;
		if (is_sure && instruction->target && !instruction->is_target_slot &&
		    target < size) {
			is_consistent &= target > offset || (sweep->marks[target] & IS_START);
			sweep->marks[target] |= IS_JUMPED_TO;
		}
		is_sure &= !decoded.may_end_code;
		instruction->text = g_string_chunk_insert(sweep->texts, sweep->text->str);
		g_array_append_val(instructions, *instruction);
		offset += instruction->size;
	}
	return is_consistent;
}

/* Jumps count here even if they are not sure to be code, as those after a jump table's are not. */
static void mark_targets(const struct code_sweep *sweep, GArray *instructions)
{
	struct pp_decoded_instruction *all = (void *)instructions->data;
	const struct pp_machine_code *code = sweep->code;

	for (size_t i = 0; i < instructions->len; i++)
		if (all[i].target && !all[i].is_target_slot &&
		    all[i].target - code->address < code->bytes.size)
			sweep->marks[all[i].target - code->address] |= IS_JUMPED_TO;
	for (size_t i = 0; i < instructions->len; i++)
		all[i].is_jumped_to = sweep->marks[all[i].address - code->address] & IS_JUMPED_TO;
}

GArray *pp_disassemble(const struct pp_machine_code *code, const GArray *sampled,
		       GStringChunk *texts)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autofree uint8_t *marks = g_new0(uint8_t, code->bytes.size);
	struct code_sweep sweep = { .code = code, .marks = marks, .texts = texts, .text = text };

	for (size_t i = 0; i < G_N_ELEMENTS(instruction_sets); i++)
		if (instruction_sets[i].machine == code->machine)
			sweep.set = &instruction_sets[i];
	if (!sweep.set || cs_open(sweep.set->arch, sweep.set->mode, &sweep.handle) != CS_ERR_OK)
		return NULL;
	GArray *instructions = g_array_new(false, false, sizeof(struct pp_decoded_instruction));

	cs_option(sweep.handle, CS_OPT_DETAIL, CS_OPT_ON);
	sweep.insn = cs_malloc(sweep.handle);
	for (size_t i = 0; i < sampled->len; i++) {
		uint64_t offset = g_array_index(sampled, uint64_t, i) - code->address;

		if (offset < code->bytes.size)
			marks[offset] = IS_SAMPLED;
	}
	if (!sweep_once(&sweep, instructions))
		sweep_once(&sweep, instructions);
	mark_targets(&sweep, instructions);
	cs_free(sweep.insn, 1);
	cs_close(&sweep.handle);
	return instructions;
}
