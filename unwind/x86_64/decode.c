/*
 * An instruction is: prefixes, an opcode, for many opcodes a ModRM byte (with a SIB byte and a
 * displacement, if it asks for them), and an immediate. The names are those of the Intel manual,
 * volume 2. Each table has a letter for each opcode, 16 to a row.
 */
#include "unwind/x86_64/decode.h"

#include "unwind/x86_64/regs.h"

/*
 * What follows each one-byte opcode:
 *
 *	.        nothing
 *	m        ModRM
 *	b w e d  an immediate of 1, 2, 3 or 4 bytes
 *	z        an immediate of 4 bytes, or of 2 after the operand-size prefix
 *	v        as z, or of 8 bytes with REX.W
 *	a        an absolute address
 *	B Z      ModRM, then b or z
 *	t        ModRM, then an immediate if the instruction is `test`
 *	p        the byte is a prefix
 *	x        invalid in 64-bit mode, or an escape that read_opcode takes
 */
static const char plain_operands[] = "mmmmbzxxmmmmbzxx"
				     "mmmmbzxxmmmmbzxx"
				     "mmmmbzpxmmmmbzpx"
				     "mmmmbzpxmmmmbzpx"
				     "pppppppppppppppp"
				     "................"
				     "xxxmppppzZbB...."
				     "bbbbbbbbbbbbbbbb"
				     "BZxBmmmmmmmmmmmm"
				     "..........x....."
				     "aaaa....bz......"
				     "bbbbbbbbvvvvvvvv"
				     "BBw.xxBZe.w..bx."
				     "mmmmxxx.mmmmmmmm"
				     "bbbbbbbbddxb...."
				     "p.pp..tt......mm";

/* The same for the opcodes after the escape byte 0x0f. */
static const char escaped_operands[] = "mmmmx.....x.xm.B"
				       "mmmmmmmmmmmmmmmm"
				       "mmmmxxxxmmmmmmmm"
				       "......x.xxxxxxxx"
				       "mmmmmmmmmmmmmmmm"
				       "mmmmmmmmmmmmmmmm"
				       "mmmmmmmmmmmmmmmm"
				       "BBBBmmm.mmmmmmmm"
				       "dddddddddddddddd"
				       "mmmmmmmmmmmmmmmm"
				       "...mBmmm...mBmmm"
				       "mmmmmmmmmmBmmmmm"
				       "mmBmBBBm........"
				       "mmmmmmmmmmmmmmmm"
				       "mmmmmmmmmmmmmmmm"
				       "mmmmmmmmmmmmmmmm";

/*
 * Which general register each one-byte opcode writes, leaving out writes of single bytes:
 *
 *	r m  the one in ModRM's reg field, or in its r/m field
 *	x    both (`xchg`)
 *	o    the one in the opcode's low bits
 *	c    as m, unless the instruction is `cmp`
 *	t    as m, if it is `not` or `neg`
 *	i    as m, if it is `inc` or `dec`
 */
static const char plain_results[] = ".m.r.....m.r...."
				    ".m.r.....m.r...."
				    ".m.r.....m.r...."
				    ".m.r............"
				    "................"
				    "................"
				    "...r.....r.r...."
				    "................"
				    ".c.c...x.m.r.r.."
				    "oooooooo........"
				    "................"
				    "........oooooooo"
				    ".m.....m........"
				    ".m.m............"
				    "................"
				    ".......t.......i";

/* The opcode maps, numbered as a VEX prefix does. */
enum { MAP_PLAIN, MAP_0F, MAP_0F38, MAP_0F3A };
enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };
/* Register numbers in instructions, which are not DWARF's. */
enum { RSP = 4, RBP = 5, RIP = 16, NO_REGISTER };
/* For opcodes 0x81, 0x83 and 0xff, ModRM's reg field chooses the operation. */
enum {
	GROUP_ADD = 0,
	GROUP_CALL = 2,
	GROUP_AND = 4,
	GROUP_JUMP = 4,
	GROUP_SUB,
	GROUP_PUSH,
	GROUP_CMP
};

struct encoding {
	uint8_t map, opcode, rex;
	bool is_short;		/* the operand-size prefix, 0x66 */
	bool has_short_address; /* the address-size prefix, 0x67 */
	bool is_vector;		/* a VEX or EVEX prefix */
	bool is_memory;		/* the r/m operand is in memory */
	uint8_t reg;		/* the low three bits extend the opcode of a group */
	uint8_t rm;		/* the register, or the base of an address with no index */
	bool has_all_registers; /* describe what it does to any, not only to sp and fp */
	int32_t displacement;
	int64_t immediate;
};

/* 0xc5 and 0xc4 begin VEX prefixes of 2 and 3 bytes, 0x62 an EVEX of 4. They invert REX bits. */
static void read_vector_prefix(struct pp_cursor *code, uint8_t prefix, struct encoding *encoding)
{
	uint8_t first = pp_cursor_u8(code);

	encoding->is_vector = true;
	encoding->rex = (~first >> 5) & (prefix == 0xc5 ? REX_R : REX_R | REX_X | REX_B);
	encoding->map = prefix == 0xc5 ? MAP_0F : first & 7;
	pp_cursor_take(code, prefix == 0xc5 ? 0 : prefix == 0xc4 ? 1 : 2);
}

static void read_opcode(struct pp_cursor *code, struct encoding *encoding)
{
	uint8_t byte = pp_cursor_u8(code);

	for (; plain_operands[byte] == 'p'; byte = pp_cursor_u8(code)) {
		encoding->rex = (byte & 0xf0) == 0x40 ? byte : 0;
		encoding->is_short |= byte == 0x66;
		encoding->has_short_address |= byte == 0x67;
	}
	if (byte == 0xc4 || byte == 0xc5 || byte == 0x62) {
		read_vector_prefix(code, byte, encoding);
		byte = pp_cursor_u8(code);
	} else if (byte == 0x0f) {
		encoding->map = MAP_0F;
		byte = pp_cursor_u8(code);
		if (byte == 0x38 || byte == 0x3a) {
			encoding->map = byte == 0x38 ? MAP_0F38 : MAP_0F3A;
			byte = pp_cursor_u8(code);
		}
	}
	encoding->opcode = byte;
}

static int64_t read_signed(struct pp_cursor *code, unsigned size)
{
	switch (size) {
	case 1:
		return (int8_t)pp_cursor_u8(code);
	case 4:
		return (int32_t)pp_cursor_u32(code);
	default: /* no operand of another size matters */
		pp_cursor_take(code, size);
		return 0;
	}
}

static void read_modrm(struct pp_cursor *code, struct encoding *encoding)
{
	uint8_t modrm = pp_cursor_u8(code);
	unsigned mode = modrm >> 6, base = modrm & 7;
	bool has_sib = mode != 3 && base == RSP, has_index = false;

	if (has_sib) {
		uint8_t sib = pp_cursor_u8(code);

		base = sib & 7;
		has_index = (sib >> 3 & 7) != RSP || (encoding->rex & REX_X);
	}
	encoding->is_memory = mode != 3;
	encoding->reg = (modrm >> 3 & 7) | (encoding->rex & REX_R ? 8 : 0);
	encoding->rm = has_index ? NO_REGISTER : base | (encoding->rex & REX_B ? 8 : 0);
	/* This combination means a 32-bit displacement: from rip, or after a SIB from no base. */
	if (mode == 0 && base == RBP) {
		encoding->rm = has_sib ? NO_REGISTER : RIP;
		mode = 2;
	}
	encoding->displacement = read_signed(code, mode == 1 ? 1 : mode == 2 ? 4 : 0);
}

static char operand_form(const struct encoding *encoding)
{
	switch (encoding->map) {
	case MAP_PLAIN:
		return encoding->is_vector ? 'x' : plain_operands[encoding->opcode];
	case MAP_0F:
		return escaped_operands[encoding->opcode];
	default:
		return encoding->map == MAP_0F3A ? 'B' : 'm';
	}
}

static unsigned immediate_size(const struct encoding *encoding, char form)
{
	unsigned usual = encoding->is_short && !(encoding->rex & REX_W) ? 2 : 4;

	switch (form) {
	case 'b':
	case 'B':
		return 1;
	case 'w':
		return 2;
	case 'e':
		return 3;
	case 'd':
		return 4;
	case 'z':
	case 'Z':
		return usual;
	case 'v':
		return encoding->rex & REX_W ? 8 : usual;
	case 'a':
		return encoding->has_short_address ? 4 : 8;
	case 't':
		return (encoding->reg & 7) >= 2 ? 0 : encoding->opcode & 1 ? usual : 1;
	default:
		return 0;
	}
}

static uint8_t dwarf_number(const struct encoding *encoding, unsigned reg)
{
	static const uint8_t first[] = { 0, 2, 1, 3, PP_REG_SP, PP_REG_FP, 4, 5 };

	if (encoding->has_all_registers && reg < RIP)
		return reg < sizeof(first) ? first[reg] : reg;
	return reg == RSP ? PP_REG_SP : reg == RBP ? PP_REG_FP : PP_REG_COUNT;
}

static unsigned opcode_register(const struct encoding *encoding)
{
	return (encoding->opcode & 7) | (encoding->rex & REX_B ? 8 : 0);
}

static char result_form(const struct encoding *encoding)
{
	uint8_t op = encoding->opcode, group = encoding->reg & 7;

	/* movbe, crc32 and the BMI instructions. */
	if (encoding->map == MAP_0F38)
		return op >= 0xf0 ? 'r' : '.';
	/* cmov, imul, and the row with movzx, movsx, popcnt and the bit scans. */
	if (encoding->map == MAP_0F)
		return !encoding->is_vector && ((op & 0xf0) == 0x40 || op == 0xaf ||
						(op >= 0xb6 && op <= 0xbf && op != 0xba))
			       ? 'r'
			       : '.';
	switch (encoding->map == MAP_PLAIN ? plain_results[op] : 0) {
	case 0:
		return '.';
	case 'c':
		return group != GROUP_CMP ? 'm' : '.';
	case 't':
		return group == 2 || group == 3 ? 'm' : '.';
	case 'i':
		return group < 2 ? 'm' : '.';
	default:
		return plain_results[op];
	}
}

static void describe_clobber(const struct encoding *encoding, struct pp_instruction *instruction)
{
	char form = result_form(encoding);
	uint8_t reg = PP_REG_COUNT;

	if (form == 'o')
		reg = dwarf_number(encoding, opcode_register(encoding));
	if (form == 'r' || form == 'x')
		reg = dwarf_number(encoding, encoding->reg);
	if ((form == 'm' || form == 'x') && !encoding->is_memory && reg == PP_REG_COUNT)
		reg = dwarf_number(encoding, encoding->rm);
	instruction->reg = reg;
	instruction->effect = reg == PP_REG_COUNT ? PP_DOES_OTHER : PP_DOES_CLOBBER;
}

/*
 * 64-bit instructions in which only sp and fp take part: add and sub of a constant (0x81, 0x83),
 * mov to r/m (0x89), mov from r/m (0x8b) and lea (0x8d). False for any other.
 */
static bool describe_move(const struct encoding *encoding, struct pp_instruction *instruction)
{
	uint8_t op = encoding->opcode, group = encoding->reg & 7;
	uint8_t reg = dwarf_number(encoding, encoding->reg),
		rm = dwarf_number(encoding, encoding->rm);

	if (!(encoding->rex & REX_W) || rm == PP_REG_COUNT)
		return false;
	instruction->effect = PP_DOES_SET;
	if ((op == 0x81 || op == 0x83) && !encoding->is_memory) {
		instruction->reg = instruction->base = rm;
		instruction->amount =
			group == GROUP_ADD ? encoding->immediate : -encoding->immediate;
		if (group != GROUP_AND || !encoding->has_all_registers)
			return group == GROUP_ADD || group == GROUP_SUB;
		instruction->effect = PP_DOES_MASK;
		instruction->amount = encoding->immediate;
		return true;
	}
	bool is_reversed = op == 0x89 && !encoding->is_memory;

	instruction->reg = is_reversed ? rm : reg;
	instruction->base = is_reversed ? reg : rm;
	instruction->amount = encoding->displacement;
	if (encoding->is_memory && op != 0x8d)
		instruction->effect = op == 0x89 ? PP_DOES_STORE : PP_DOES_LOAD;
	return reg != PP_REG_COUNT && (op == 0x89 || op == 0x8b || op == 0x8d);
}

static enum pp_effect plain_effect(const struct encoding *encoding)
{
	uint8_t op = encoding->opcode, group = encoding->reg & 7;

	/* push of a register, of an immediate, of the flags, and of r/m; then the pops. */
	if ((op & 0xf8) == 0x50 || op == 0x68 || op == 0x6a || op == 0x9c ||
	    (op == 0xff && group == GROUP_PUSH))
		return PP_DOES_PUSH;
	if ((op & 0xf8) == 0x58 || op == 0x8f || op == 0x9d)
		return PP_DOES_POP;
	/* jcc, and loop or jrcxz. */
	if ((op & 0xf0) == 0x70 || (op & 0xfc) == 0xe0)
		return PP_DOES_BRANCH;
	if (op == 0xe8 || (op == 0xff && group == GROUP_CALL))
		return PP_DOES_CALL;
	if (op == 0xe9 || op == 0xeb || (op == 0xff && group == GROUP_JUMP))
		return PP_DOES_JUMP;
	if (op == 0xc2 || op == 0xc3)
		return PP_DOES_RETURN;
	if (op == 0xc9)
		return PP_DOES_LEAVE;
	/* enter, far returns and interrupts, hlt, far calls and jumps, and zeroed memory. */
	if (op == 0xc8 || (op >= 0xca && op <= 0xcf) || op == 0xf4 || (op == 0xff && group >= 3) ||
	    (op == 0 && encoding->reg == 0 && encoding->rm == 0 && encoding->is_memory))
		return PP_DOES_TRAP;
	return PP_DOES_OTHER;
}

static enum pp_effect escaped_effect(const struct encoding *encoding)
{
	uint8_t op = encoding->opcode;

	if (encoding->map != MAP_0F || encoding->is_vector)
		return PP_DOES_OTHER;
	if ((op & 0xf0) == 0x80) /* jcc */
		return PP_DOES_BRANCH;
	/* endbr64 */
	if (op == 0x1e && !encoding->is_memory && encoding->reg == 7 && encoding->rm == 2)
		return PP_DOES_LANDING_PAD;
	/* ud2, ud1 and ud0 */
	return op == 0x0b || op == 0xb9 || op == 0xff ? PP_DOES_TRAP : PP_DOES_OTHER;
}

static void describe(const struct encoding *encoding, uint64_t end_avma,
		     struct pp_instruction *instruction)
{
	bool is_plain = encoding->map == MAP_PLAIN;

	instruction->effect = is_plain ? plain_effect(encoding) : escaped_effect(encoding);
	switch (instruction->effect) {
	case PP_DOES_PUSH:
	case PP_DOES_POP:
		if ((encoding->opcode & 0xf0) == 0x50)
			instruction->reg = dwarf_number(encoding, opcode_register(encoding));
		if (encoding->opcode == 0xff && encoding->is_memory &&
		    encoding->has_all_registers) {
			instruction->base = dwarf_number(encoding, encoding->rm);
			instruction->amount = encoding->displacement;
		}
		break;
	case PP_DOES_CALL:
	case PP_DOES_JUMP:
	case PP_DOES_BRANCH:
		instruction->destination = encoding->opcode != 0xff ? PP_DESTINATION_DIRECT
					   : encoding->rm == RIP    ? PP_DESTINATION_IN_SLOT
								    : PP_DESTINATION_UNKNOWN;
		instruction->destination_avma =
			end_avma + encoding->immediate + encoding->displacement;
		break;
	case PP_DOES_OTHER:
		if (!is_plain || !describe_move(encoding, instruction))
			describe_clobber(encoding, instruction);
		break;
	default:
		break;
	}
}

static void describe_operand(const struct encoding *encoding, struct pp_instruction *instruction)
{
	if (encoding->is_memory) {
		instruction->memory_base =
			encoding->rm == RIP ? PP_REG_PC : dwarf_number(encoding, encoding->rm);
		instruction->amount = encoding->displacement;
	} else if (instruction->effect == PP_DOES_JUMP) {
		instruction->base = dwarf_number(encoding, encoding->rm);
	}
}

static bool decode(struct pp_cursor code, uint64_t avma, bool has_all_registers,
		   struct pp_instruction *instruction_ret)
{
	struct encoding encoding = { .reg = NO_REGISTER,
				     .rm = NO_REGISTER,
				     .has_all_registers = has_all_registers };
	size_t size = code.left;

	read_opcode(&code, &encoding);
	char form = operand_form(&encoding);

	if (form == 'm' || form == 'B' || form == 'Z' || form == 't')
		read_modrm(&code, &encoding);
	encoding.immediate = read_signed(&code, immediate_size(&encoding, form));
	if (code.failed || form == 'x' || size - code.left > PP_INSTRUCTION_MAX_BYTES)
		return false;
	*instruction_ret = (struct pp_instruction){ .length = size - code.left,
						    .reg = PP_REG_COUNT,
						    .base = PP_REG_COUNT,
						    .memory_base = PP_REG_COUNT };
	describe(&encoding, avma + instruction_ret->length, instruction_ret);
	if (has_all_registers)
		describe_operand(&encoding, instruction_ret);
	return true;
}

bool pp_instruction_decode(struct pp_cursor code, uint64_t avma,
			   struct pp_instruction *instruction_ret)
{
	return decode(code, avma, false, instruction_ret);
}

bool pp_code_decode_fully(const struct pp_code_reader *code, uint64_t avma,
			  struct pp_instruction *instruction_ret)
{
	uint8_t buffer[PP_INSTRUCTION_MAX_BYTES];

	return decode(pp_code_fetch(code, avma, buffer, sizeof(buffer)), avma, true,
		      instruction_ret);
}

bool pp_code_decode(const struct pp_code_reader *code, uint64_t avma,
		    struct pp_instruction *instruction_ret)
{
	uint8_t buffer[PP_INSTRUCTION_MAX_BYTES];

	return pp_instruction_decode(pp_code_fetch(code, avma, buffer, sizeof(buffer)), avma,
				     instruction_ret);
}

/* Is there a call that ends where `code` does, at `end_avma`? */
static bool ends_with_call(struct pp_bytes code, uint64_t end_avma, struct pp_instruction *call_ret)
{
	/* The lengths that a call can have without prefixes, the likeliest first. */
	static const uint8_t lengths[] = { 5, 6, 2, 3, 4, 7 };
	const uint8_t *end = (const uint8_t *)code.data + code.size;

	for (size_t i = 0; i < sizeof(lengths); i++) {
		size_t length = lengths[i];

		if (length <= code.size &&
		    pp_instruction_decode(pp_cursor_over(end - length, length), end_avma - length,
					  call_ret) &&
		    call_ret->length == length && call_ret->effect == PP_DOES_CALL)
			return true;
	}
	return false;
}

PP_RARE bool pp_code_call_before(const struct pp_code_reader *code, uint64_t avma,
				 struct pp_instruction *call_ret)
{
	uint8_t buffer[8];

	/* The call may be among the first bytes of a mapping, so try with fewer and fewer. */
	for (size_t size = sizeof(buffer); size > 1; size--) {
		struct pp_cursor before = pp_code_fetch(code, avma - size, buffer, size);

		if (before.left >= size)
			return ends_with_call(pp_cursor_take(&before, size), avma, call_ret);
		/* They were all in one page, and that is unreadable. */
		if ((avma - size) / PP_LEAST_PAGE_BYTES == (avma - 1) / PP_LEAST_PAGE_BYTES &&
		    !code->is_in_object)
			break;
	}
	return false;
}

bool pp_code_is_stub(const struct pp_code_reader *code, uint64_t avma,
		     struct pp_instruction *jump_ret)
{
	return pp_code_decode(code, avma, jump_ret) &&
	       (jump_ret->effect != PP_DOES_LANDING_PAD ||
		pp_code_decode(code, avma + jump_ret->length, jump_ret)) &&
	       jump_ret->effect == PP_DOES_JUMP && jump_ret->destination == PP_DESTINATION_IN_SLOT;
}
