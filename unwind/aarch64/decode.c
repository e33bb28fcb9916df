/* The groups and fields are those of the Arm Architecture Reference Manual, chapter C4. */
#include "unwind/aarch64/decode.h"

#include "unwind/aarch64/regs.h"

enum { NO_REG = PP_REG_COUNT };

/* bti; adrp; ldr; add; autia1716; br */
enum { MAX_STUB_INSTRUCTIONS = 6 };

static uint32_t field(uint32_t word, unsigned low, unsigned count)
{
	return word >> low & ((UINT32_C(1) << count) - 1);
}

static int64_t signed_field(uint32_t word, unsigned low, unsigned count)
{
	return (int32_t)(word << (32 - low - count)) >> (32 - count);
}

/* Register 31 is sp in some fields, and the zero register in the others. */
static uint8_t reg_or_sp(uint32_t word, unsigned low)
{
	return field(word, low, 5);
}

static uint8_t reg_or_zero(uint32_t word, unsigned low)
{
	return field(word, low, 5) == PP_REG_SP ? NO_REG : field(word, low, 5);
}

static bool is_wide(uint32_t word)
{
	return word >> 31;
}

static void writes(struct pp_instruction *at, enum pp_effect effect, uint8_t reg)
{
	at->effect = reg == NO_REG ? PP_DOES_OTHER : effect;
	at->reg = reg;
}

static void sets_constant(struct pp_instruction *at, uint8_t reg, uint64_t value)
{
	writes(at, PP_DOES_CONSTANT, reg);
	at->destination_avma = value;
}

/* The destination of a sum is sp, unless it also sets the flags. */
static uint8_t sum_destination(uint32_t word)
{
	return field(word, 29, 1) ? reg_or_zero(word, 0) : reg_or_sp(word, 0);
}

static int32_t sum_sign(uint32_t word)
{
	return field(word, 30, 1) ? -1 : 1;
}

static void decode_logical_immediate(uint32_t word, struct pp_instruction *at)
{
	enum { AND = 0, ANDS = 3 };
	unsigned operation = field(word, 29, 2), rotation = field(word, 16, 6);
	unsigned zeros = 63 - field(word, 10, 6);

	writes(at, PP_DOES_CLOBBER, operation == ANDS ? reg_or_zero(word, 0) : reg_or_sp(word, 0));
	/* A mask that clears the low bits, as for aligning a pointer. */
	if (is_wide(word) && field(word, 22, 1) && operation == AND && zeros < 31 &&
	    rotation == 64 - zeros) {
		at->effect = PP_DOES_MASK;
		at->base = reg_or_zero(word, 5);
		at->amount = -(INT32_C(1) << zeros);
	}
}

static void decode_immediate(uint32_t word, uint64_t avma, struct pp_instruction *at)
{
	enum { ADR, ADR_TOO, SUM, SUM_WITH_TAG, LOGICAL, MOVE_WIDE };
	enum { MOVN = 0, MOVZ = 2 };
	uint64_t distance = (uint64_t)signed_field(word, 5, 19) << 2 | field(word, 29, 2);
	uint64_t moved = (uint64_t)field(word, 5, 16) << 16 * field(word, 21, 2);

	switch (field(word, 23, 3)) {
	case ADR:
	case ADR_TOO:
		sets_constant(at, reg_or_zero(word, 0),
			      is_wide(word) ? (avma & ~UINT64_C(0xfff)) + (distance << 12)
					    : avma + distance);
		break;
	case SUM:
		writes(at, is_wide(word) ? PP_DOES_SET : PP_DOES_CLOBBER, sum_destination(word));
		at->base = reg_or_sp(word, 5);
		at->amount =
			sum_sign(word) * (int32_t)(field(word, 10, 12) << 12 * field(word, 22, 1));
		break;
	case SUM_WITH_TAG:
		writes(at, PP_DOES_CLOBBER, reg_or_sp(word, 0));
		break;
	case LOGICAL:
		decode_logical_immediate(word, at);
		break;
	case MOVE_WIDE:
		if (field(word, 29, 2) == MOVN || field(word, 29, 2) == MOVZ) {
			moved = field(word, 29, 2) == MOVN ? ~moved : moved;
			sets_constant(at, reg_or_zero(word, 0),
				      is_wide(word) ? moved : (uint32_t)moved);
			break;
		}
		/* fall through */
	default:
		writes(at, PP_DOES_CLOBBER, reg_or_zero(word, 0));
	}
}

static void goes_to(struct pp_instruction *at, enum pp_effect effect, uint64_t avma, int64_t words)
{
	at->effect = effect;
	at->destination = PP_DESTINATION_DIRECT;
	at->destination_avma = avma + (uint64_t)words * 4;
}

/* br, blr and ret, with or without a check of the pointer's signature. */
static void decode_register_branch(uint32_t word, struct pp_instruction *at)
{
	static const uint8_t effects[] = { PP_DOES_JUMP, PP_DOES_CALL, PP_DOES_RETURN,
					   PP_DOES_TRAP };
	bool is_signed = field(word, 11, 1);

	at->effect = field(word, 23, 1) ? PP_DOES_TRAP : effects[field(word, 21, 2)];
	at->base = at->effect == PP_DOES_RETURN && is_signed ? PP_REG_LR : reg_or_zero(word, 5);
}

static void decode_branch_or_system(uint32_t word, uint64_t avma, struct pp_instruction *at)
{
	if ((word & 0x7c000000) == 0x14000000) /* b, bl */
		goes_to(at, is_wide(word) ? PP_DOES_CALL : PP_DOES_JUMP, avma,
			signed_field(word, 0, 26));
	else if ((word & 0x7e000000) == 0x34000000 || word >> 24 == 0x54) /* cbz, cbnz, b.cond */
		goes_to(at, PP_DOES_BRANCH, avma, signed_field(word, 5, 19));
	else if ((word & 0x7e000000) == 0x36000000) /* tbz, tbnz */
		goes_to(at, PP_DOES_BRANCH, avma, signed_field(word, 5, 14));
	else if ((word & 0xfe000000) == 0xd6000000)
		decode_register_branch(word, at);
	else if ((word & 0xffe0001f) == 0xd4000001) /* svc */
		writes(at, PP_DOES_CLOBBER, PP_REG_RESULT);
	else if ((word & 0xffffff3f) == 0xd503241f) /* bti */
		at->effect = PP_DOES_LANDING_PAD;
	else if ((word & 0xffe00000) == 0xd5200000) /* mrs, sysl */
		writes(at, PP_DOES_CLOBBER, reg_or_zero(word, 0));
	else if ((word & 0xffe00000) != 0xd5000000) /* hints, barriers, msr */
		at->effect = PP_DOES_TRAP;
}

enum indexing { BY_OFFSET, POST_INDEXED, PRE_INDEXED };

static void addresses(struct pp_instruction *at, uint32_t word, enum indexing indexing,
		      int64_t offset)
{
	at->base = at->memory_base = reg_or_sp(word, 5);
	at->amount = indexing == POST_INDEXED ? 0 : (int32_t)offset;
	at->base_change = indexing == BY_OFFSET ? 0 : (int16_t)offset;
}

/* A load or store is followed only if it moves whole general registers. */
static void moves(struct pp_instruction *at, bool is_load, bool is_whole, uint8_t reg,
		  uint8_t second_reg)
{
	if (!is_load && !is_whole)
		return;
	at->effect = !is_whole ? PP_DOES_CLOBBER : is_load ? PP_DOES_LOAD : PP_DOES_STORE;
	at->reg = reg;
	at->second_reg = second_reg;
}

static void decode_pair(uint32_t word, struct pp_instruction *at)
{
	static const uint8_t indexings[] = { BY_OFFSET, POST_INDEXED, BY_OFFSET, PRE_INDEXED };
	enum { LDPSW_OR_STGP = 1, WHOLE = 2 };
	unsigned size = field(word, 30, 2);
	bool is_vector = field(word, 26, 1), is_load = field(word, 22, 1);
	unsigned scale = is_vector			     ? 2 + size
			 : size == LDPSW_OR_STGP && !is_load ? 4
							     : 2 + size / 2;

	addresses(at, word, indexings[field(word, 23, 2)],
		  signed_field(word, 15, 7) * (1 << scale));
	if (!is_vector)
		moves(at, is_load, size == WHOLE, reg_or_zero(word, 0), reg_or_zero(word, 10));
}

static void decode_single(uint32_t word, struct pp_instruction *at)
{
	static const uint8_t indexings[] = { BY_OFFSET, POST_INDEXED, BY_OFFSET, PRE_INDEXED };
	enum { WHOLE = 3, PREFETCH = 2, REGISTER_OFFSET = 2 };
	unsigned size = field(word, 30, 2), operation = field(word, 22, 2);
	bool is_vector = field(word, 26, 1), is_load = operation != 0, has_offset = true;

	if (field(word, 24, 1)) {
		addresses(at, word, BY_OFFSET,
			  field(word, 10, 12) << (is_vector && operation >= 2 ? 4 : size));
	} else if (!field(word, 21, 1)) {
		addresses(at, word, indexings[field(word, 10, 2)], signed_field(word, 12, 9));
	} else { /* a register as offset; an atomic operation; a load through a signed pointer */
		addresses(at, word, BY_OFFSET, 0);
		has_offset = false;
		if (field(word, 10, 2) != REGISTER_OFFSET) {
			moves(at, true, false, reg_or_zero(word, 0),
			      field(word, 10, 2) == 3 ? at->base : NO_REG);
			return;
		}
	}
	if (!is_vector && !(size == WHOLE && operation == PREFETCH))
		moves(at, is_load, size == WHOLE && has_offset, reg_or_zero(word, 0), NO_REG);
}

/* Exclusive and ordered accesses, and compare-and-swap. */
static void decode_exclusive(uint32_t word, struct pp_instruction *at)
{
	bool is_ordered = field(word, 23, 1), is_load = field(word, 22, 1),
	     is_pair = field(word, 21, 1);
	uint8_t status = reg_or_zero(word, 16);

	addresses(at, word, BY_OFFSET, 0);
	if (is_pair && (is_ordered || !is_wide(word))) /* cas, casp */
		moves(at, true, false, status,
		      is_ordered || status >= PP_REG_LR ? NO_REG : status + 1);
	else if (is_load)
		moves(at, true, false, reg_or_zero(word, 0),
		      is_pair ? reg_or_zero(word, 10) : NO_REG);
	else if (!is_ordered)
		writes(at, PP_DOES_CLOBBER, status);
}

/* ld1 to ld4, and st1 to st4. Only whole registers are ever pushed with those. */
static void decode_structures(uint32_t word, struct pp_instruction *at)
{
	static const uint8_t registers[16] = { 4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2 };
	bool is_post_indexed = field(word, 23, 1), is_single = field(word, 24, 1);

	addresses(at, word, BY_OFFSET, 0);
	if (is_post_indexed && (is_single || reg_or_zero(word, 16) != NO_REG))
		writes(at, PP_DOES_CLOBBER, at->base);
	else if (is_post_indexed)
		at->base_change =
			(int16_t)(registers[field(word, 12, 4)] << (3 + field(word, 30, 1)));
}

/* MTE's stg and its kin, which epilogues also use to raise sp; and ldg. */
static void decode_tags(uint32_t word, struct pp_instruction *at)
{
	static const uint8_t indexings[] = { BY_OFFSET, POST_INDEXED, BY_OFFSET, PRE_INDEXED };

	addresses(at, word, indexings[field(word, 10, 2)], signed_field(word, 12, 9) * 16);
	if (field(word, 10, 2) == 0 && field(word, 22, 1))
		writes(at, PP_DOES_CLOBBER, reg_or_zero(word, 0));
}

static void decode_memory(uint32_t word, uint64_t avma, struct pp_instruction *at)
{
	enum { LITERAL_PREFETCH = 3 };

	if ((word & 0x38000000) == 0x28000000) {
		decode_pair(word, at);
	} else if ((word & 0x38000000) == 0x38000000) {
		decode_single(word, at);
	} else if ((word & 0x3b000000) == 0x18000000) { /* a literal */
		at->memory_base = PP_REG_PC;
		at->amount = (int32_t)signed_field(word, 5, 19) * 4;
		at->destination_avma = avma + at->amount;
		if (!field(word, 26, 1) && field(word, 30, 2) != LITERAL_PREFETCH)
			writes(at, PP_DOES_CLOBBER, reg_or_zero(word, 0));
	} else if ((word & 0x3f000000) == 0x08000000) {
		decode_exclusive(word, at);
	} else if ((word & 0xbe000000) == 0x0c000000) {
		decode_structures(word, at);
	} else if ((word & 0xff200000) == 0xd9200000) {
		decode_tags(word, at);
	} else if ((word & 0x3f200c00) == 0x19000000) { /* ldapur, stlur */
		addresses(at, word, BY_OFFSET, signed_field(word, 12, 9));
		moves(at, field(word, 22, 2) != 0, false, reg_or_zero(word, 0), NO_REG);
	} else if ((word & 0x3b200c00) ==
		   0x19000400) { /* cpy and set, which advance their operands */
		moves(at, true, false, reg_or_zero(word, 0), reg_or_zero(word, 5));
	}
}

static void adds(struct pp_instruction *at, uint32_t word, uint8_t reg, uint8_t base,
		 unsigned shift)
{
	writes(at, PP_DOES_ADD, reg);
	at->base = base;
	at->second_reg = reg_or_zero(word, 16);
	at->amount = sum_sign(word) * (INT32_C(1) << shift);
}

static void decode_registers(uint32_t word, struct pp_instruction *at)
{
	if ((word & 0xffe0ffe0) == 0xaa0003e0 && reg_or_zero(word, 16) != NO_REG) { /* mov */
		writes(at, PP_DOES_SET, reg_or_zero(word, 0));
		at->base = reg_or_zero(word, 16);
	} else if ((word & 0x9fe06000) == 0x8b206000) { /* a sum with a whole extended register */
		adds(at, word, sum_destination(word), reg_or_sp(word, 5), field(word, 10, 3));
	} else if ((word & 0x1fe00000) == 0x0b200000) {
		writes(at, PP_DOES_CLOBBER, sum_destination(word));
	} else if ((word & 0x9fe0c000) == 0x8b000000) { /* a sum with a register shifted left */
		adds(at, word, reg_or_zero(word, 0), reg_or_zero(word, 5), field(word, 10, 4));
	} else if ((word & 0xffe0fc00) == 0x9ac01000) { /* irg */
		writes(at, PP_DOES_CLOBBER, reg_or_sp(word, 0));
	} else if ((word & 0x1fe00000) != 0x1a400000 && /* ccmp */
		   (word & 0xffff0000) != 0xdac10000) { /* pac, aut, xpac */
		writes(at, PP_DOES_CLOBBER, reg_or_zero(word, 0));
	}
}

/* The few that write a general register: conversions to integers, fmov, smov and umov. */
static void decode_vector(uint32_t word, struct pp_instruction *at)
{
	enum { SCVTF = 2, UCVTF = 3, FMOV_TO_VECTOR = 7 };
	unsigned operation = field(word, 16, 3);
	bool is_conversion = (word & 0x5f20fc00) == 0x1e200000 || (word & 0x5f200000) == 0x1e000000;

	if ((is_conversion && operation != SCVTF && operation != UCVTF &&
	     operation != FMOV_TO_VECTOR) ||
	    (word & 0xbfe0ec00) == 0x0e002c00)
		writes(at, PP_DOES_CLOBBER, reg_or_zero(word, 0));
}

/* Of SVE, those that compute the size of a frame. */
static void decode_scalable(uint32_t word, struct pp_instruction *at)
{
	if ((word & 0xffa0f000) == 0x04205000) /* addvl, addpl */
		writes(at, PP_DOES_CLOBBER, reg_or_sp(word, 0));
	else if ((word & 0xfffff000) == 0x04bf5000 || /* rdvl */
		 (word & 0xff20e000) == 0x0420e000)   /* cnt, inc, dec */
		writes(at, PP_DOES_CLOBBER, reg_or_zero(word, 0));
}

static struct pp_instruction decode_word(uint32_t word, uint64_t avma)
{
	struct pp_instruction at = { .length = sizeof(word),
				     .reg = NO_REG,
				     .second_reg = NO_REG,
				     .base = NO_REG,
				     .memory_base = NO_REG };

	if ((word & 0x1c000000) == 0x10000000)
		decode_immediate(word, avma, &at);
	else if ((word & 0x1c000000) == 0x14000000)
		decode_branch_or_system(word, avma, &at);
	else if ((word & 0x0a000000) == 0x08000000)
		decode_memory(word, avma, &at);
	else if ((word & 0x0e000000) == 0x0a000000)
		decode_registers(word, &at);
	else if ((word & 0x0e000000) == 0x0e000000)
		decode_vector(word, &at);
	else if ((word & 0x1e000000) == 0x04000000)
		decode_scalable(word, &at);
	else if ((word & 0x9e000000) != 0x80000000) /* SME */
		at.effect = PP_DOES_TRAP;
	return at;
}

bool pp_instruction_decode(struct pp_cursor code, uint64_t avma,
			   struct pp_instruction *instruction_ret)
{
	*instruction_ret = decode_word(pp_cursor_u32(&code), avma);
	return !code.failed && avma % sizeof(uint32_t) == 0;
}

uint32_t pp_code_word(const struct pp_code_reader *code, uint64_t avma)
{
	uint32_t buffer;
	struct pp_cursor bytes = pp_code_fetch(code, avma, &buffer, sizeof(buffer));

	return avma % sizeof(buffer) == 0 ? pp_cursor_u32(&bytes) : 0;
}

/*
 * Go back from a jump or call at `avma` to where its register is set:
 *
 *	adrp x16, PAGE;  ldr x17, [x16, OFFSET];  ...  br x17      a PLT entry, or -fno-plt
 *	adrp x16, PAGE;  add x16, x16, OFFSET;    br x16           a veneer
 */
static void find_destination(const struct pp_code_reader *code, uint64_t avma,
			     struct pp_instruction *transfer)
{
	enum pp_destination destination = PP_DESTINATION_DIRECT;
	uint8_t reg = transfer->base;
	int64_t offset = 0;

	for (unsigned back = 1; back < MAX_STUB_INSTRUCTIONS; back++) {
		avma -= sizeof(uint32_t);
		struct pp_instruction at = decode_word(pp_code_word(code, avma), avma);

		if (at.effect == PP_DOES_CONSTANT && at.reg == reg) {
			transfer->destination = destination;
			transfer->destination_avma = at.destination_avma + offset;
			return;
		}
		if (at.base_change != 0 || at.second_reg != NO_REG)
			return;
		if (at.effect == PP_DOES_OTHER || (at.effect == PP_DOES_SET && at.reg != reg))
			continue;
		if (at.effect == PP_DOES_LOAD && at.reg == reg && offset == 0 &&
		    destination == PP_DESTINATION_DIRECT)
			destination = PP_DESTINATION_IN_SLOT;
		else if (at.effect != PP_DOES_SET)
			return;
		offset += at.amount;
		reg = at.base;
	}
}

bool pp_code_decode(const struct pp_code_reader *code, uint64_t avma,
		    struct pp_instruction *instruction_ret)
{
	uint32_t buffer;

	if (!pp_instruction_decode(pp_code_fetch(code, avma, &buffer, sizeof(buffer)), avma,
				   instruction_ret))
		return false;
	if ((instruction_ret->effect == PP_DOES_JUMP || instruction_ret->effect == PP_DOES_CALL) &&
	    instruction_ret->base != NO_REG)
		find_destination(code, avma, instruction_ret);
	return true;
}

bool pp_code_call_before(const struct pp_code_reader *code, uint64_t avma,
			 struct pp_instruction *call_ret)
{
	return pp_code_decode(code, avma - sizeof(uint32_t), call_ret) &&
	       call_ret->effect == PP_DOES_CALL;
}

bool pp_code_is_stub(const struct pp_code_reader *code, uint64_t avma,
		     struct pp_instruction *jump_ret)
{
	for (unsigned i = 0; i < MAX_STUB_INSTRUCTIONS && pp_code_decode(code, avma, jump_ret);
	     i++, avma += jump_ret->length) {
		if (jump_ret->effect == PP_DOES_JUMP)
			return jump_ret->base == PP_REG_IP0 || jump_ret->base == PP_REG_IP1;
		if (jump_ret->effect != PP_DOES_OTHER && jump_ret->effect != PP_DOES_LANDING_PAD &&
		    jump_ret->reg != PP_REG_IP0 && jump_ret->reg != PP_REG_IP1)
			break;
	}
	return false;
}
