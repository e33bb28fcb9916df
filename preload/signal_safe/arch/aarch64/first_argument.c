#include "preload/signal_safe/arch/aarch64/first_argument.h"

#include "unwind/memory/view.h"

enum {
	WORD_BYTES = 4, /* of an instruction */
	MOST_BYTES_BACK = 24 * WORD_BYTES,
	SP_OR_ZERO = 31,
};

/* A bit for each register, and one for memory. */
typedef uint64_t places_t;
#define MEMORY (UINT64_C(1) << 32)
#define EVERYTHING UINT64_MAX

static uint32_t bits(uint32_t code, unsigned lowest, unsigned count)
{
	return code >> lowest & ((1u << count) - 1);
}

static int64_t signed_bits(uint32_t code, unsigned lowest, unsigned count)
{
	return (int32_t)(code << (32 - lowest - count)) >> (32 - count);
}

static places_t register_at(uint32_t code, unsigned lowest)
{
	return UINT64_C(1) << bits(code, lowest, 5);
}

static bool is_conditional_branch(uint32_t code)
{
	return (code & 0xff000000) == 0x54000000 /* b.cond */ ||
	       (code & 0x7c000000) == 0x34000000 /* cbz, cbnz, tbz, tbnz */;
}

/* How far a direct branch goes, in bytes. 0 for any other instruction. */
static int64_t branch_distance(uint32_t code)
{
	if ((code & 0x7c000000) == 0x14000000) /* b, bl */
		return signed_bits(code, 0, 26) * WORD_BYTES;
	if ((code & 0x7e000000) == 0x36000000) /* tbz, tbnz */
		return signed_bits(code, 5, 14) * WORD_BYTES;
	return is_conditional_branch(code) ? signed_bits(code, 5, 19) * WORD_BYTES : 0;
}

/* What an instruction may change, if the next one follows it. */
static places_t changed_by(uint32_t code)
{
	bool is_arithmetic = (code & 0x1c000000) == 0x10000000 || (code & 0x0e000000) == 0x0a000000;
	bool is_pair = (code & 0x3e000000) == 0x28000000 || (code & 0x3e000000) == 0x2c000000;

	if (code == 0xd503201f /* nop */ || is_conditional_branch(code))
		return 0;
	if (is_arithmetic)
		return register_at(code, 0);
	if ((code & 0x3b000000) == 0x39000000) /* ldr, str, with an unsigned offset */
		return bits(code, 22, 2) == 0 ? MEMORY
					      : register_at(code, 0) | MEMORY * bits(code, 26, 1);
	if (is_pair)
		return (bits(code, 22, 1) ? register_at(code, 0) | register_at(code, 10) : MEMORY) |
		       (bits(code, 23, 1) ? register_at(code, 5) : 0);
	return EVERYTHING;
}

static bool load(uint64_t avma, unsigned size, pp_address_test *is_readable, uint64_t *value_ret)
{
	if (avma % size != 0 || !is_readable(avma))
		return false;
	*value_ret = size == 4 ? *(const uint32_t *)avma : *(const uint64_t *)avma;
	return true;
}

/* The result of an instruction, provided that it reads nothing that has `changed` since. */
static bool evaluate(uint32_t code, const mcontext_t *state, places_t changed,
		     pp_address_test *is_readable, uint64_t *value_ret)
{
	unsigned n = bits(code, 5, 5), m = bits(code, 16, 5);
	uint64_t base = n == SP_OR_ZERO ? state->sp : state->regs[n];
	uint64_t width = code >> 31 ? UINT64_MAX : UINT32_MAX, offset = bits(code, 10, 12);
	bool has_base = !(changed & register_at(code, 5));

	if ((code & 0x7f80001f) == 0x52800000) { /* mov x0, #constant */
		*value_ret = (uint64_t)bits(code, 5, 16) << 16 * bits(code, 21, 2);
		return true;
	}
	if ((code & 0x7fe0ffff) == 0x2a0003e0) { /* mov x0, xm */
		*value_ret = m == SP_OR_ZERO ? 0 : state->regs[m] & width;
		return !(changed & register_at(code, 16));
	}
	if ((code & 0x7fc0001f) == 0x11000000) { /* add x0, xn, #offset */
		*value_ret = (base + offset) & width;
		return has_base;
	}
	if ((code & 0xfffffc1f) == 0x93407c00) { /* sxtw x0, wn */
		*value_ret = (int32_t)base;
		return has_base && n != SP_OR_ZERO;
	}
	if (!has_base || (changed & MEMORY))
		return false;
	if ((code & 0xbfc0001f) == 0xb9400000) { /* ldr x0, [xn, #offset] */
		unsigned size = 1u << bits(code, 30, 2);

		return load(base + offset * size, size, is_readable, value_ret);
	}
	if ((code & 0xffc0001f) != 0xb9800000 /* ldrsw */ ||
	    !load(base + offset * 4, 4, is_readable, value_ret))
		return false;
	*value_ret = (int32_t)*value_ret;
	return true;
}

/* Whether code nearby jumps to an instruction after `first`, up to `last`, with another x0. */
static bool is_joined(uint64_t first_avma, uint64_t last_avma, pp_address_test *is_readable)
{
	uint64_t middle = last_avma & -(uint64_t)PP_LEAST_PAGE_BYTES;

	for (uint64_t page = middle - PP_LEAST_PAGE_BYTES; page <= middle + PP_LEAST_PAGE_BYTES;
	     page += PP_LEAST_PAGE_BYTES) {
		if (!is_readable(page))
			continue;
		for (uint64_t avma = page; avma < page + PP_LEAST_PAGE_BYTES; avma += WORD_BYTES) {
			uint64_t target = avma + branch_distance(*(const uint32_t *)avma);

			if ((avma < first_avma || avma > last_avma) && target > first_avma &&
			    target <= last_avma)
				return true;
		}
	}
	return false;
}

bool pp_first_argument(const mcontext_t *state, pp_address_test *is_readable, long *value_ret)
{
	const places_t x0 = 1;
	uint64_t call_avma = state->pc - WORD_BYTES;
	places_t changed = x0;

	for (uint64_t avma = call_avma - WORD_BYTES; call_avma - avma <= MOST_BYTES_BACK;
	     avma -= WORD_BYTES) {
		if ((avma + WORD_BYTES) % PP_LEAST_PAGE_BYTES == 0 && !is_readable(avma))
			return false;
		uint32_t code = *(const uint32_t *)avma;
		places_t places = changed_by(code);
		uint64_t value;

		if (!(places & x0)) {
			changed |= places;
			continue;
		}
		if (!evaluate(code, state, changed, is_readable, &value) ||
		    is_joined(avma, call_avma, is_readable))
			return false;
		*value_ret = (long)value;
		return true;
	}
	return false;
}
