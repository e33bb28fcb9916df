/*
 * What a dry run keeps beside its registers, on any CPU: the words that it has stored on the stack,
 * and which way it will take each branch. Async-signal-safe.
 */
#ifndef PP_UNWIND_MODEL_DRY_STATE_H
#define PP_UNWIND_MODEL_DRY_STATE_H

#include "format/hash.h"
#include "unwind/memory/target.h"

struct pp_dry_value {
	uint64_t value;
	bool is_known;
};

enum { PP_DRY_RUN_STORES = 48 };

struct pp_dry_state {
	struct pp_memory *memory;
	uint8_t branch_turns[32]; /* a hashed set of the branches to take when they are next met */
	unsigned store_count;
	struct pp_dry_store {
		uint64_t avma : 63;
		uint64_t is_known : 1;
		uint64_t value;
	} stores[PP_DRY_RUN_STORES];
};

static inline void pp_dry_begin(struct pp_dry_state *state, struct pp_memory *memory)
{
	state->memory = memory;
	__builtin_memset(state->branch_turns, 0, sizeof(state->branch_turns));
}

static inline struct pp_dry_value pp_dry_plus(struct pp_dry_value value, uint64_t amount)
{
	return (struct pp_dry_value){ value.value + amount, value.is_known };
}

/*
 * Memory far above sp is not taken to be stack, and is neither read nor tracked. An sp that has
 * become unknown keeps its last value, which is near enough for this.
 */
static inline bool pp_dry_is_on_stack(uint64_t sp, struct pp_dry_value address)
{
	return address.is_known && address.value - sp < 1 << 20;
}

static inline bool pp_dry_word(const struct pp_dry_state *state, uint64_t avma, uint64_t *word_ret)
{
	for (unsigned i = 0; i < state->store_count; i++) {
		if (state->stores[i].avma == avma) {
			*word_ret = state->stores[i].value;
			return state->stores[i].is_known;
		}
	}
	return pp_memory_stack_word(state->memory, avma, word_ret);
}

static inline struct pp_dry_value pp_dry_load(const struct pp_dry_state *state, uint64_t sp,
					      struct pp_dry_value address)
{
	struct pp_dry_value found = { 0 };

	found.is_known =
		pp_dry_is_on_stack(sp, address) && pp_dry_word(state, address.value, &found.value);
	return found;
}

/* False if there is no room. A store that sp has since risen above gives up its place. */
static inline bool pp_dry_store(struct pp_dry_state *state, uint64_t sp,
				struct pp_dry_value address, struct pp_dry_value value)
{
	unsigned place = state->store_count;

	if (!pp_dry_is_on_stack(sp, address))
		return true;
	for (unsigned i = 0; i < state->store_count; i++) {
		if (state->stores[i].avma == address.value) {
			place = i;
			break;
		}
		if (state->stores[i].avma < sp)
			place = i;
	}
	if (place == PP_DRY_RUN_STORES)
		return false;
	state->store_count += place == state->store_count;
	state->stores[place] = (struct pp_dry_store){ address.value, value.is_known, value.value };
	return true;
}

static inline bool pp_dry_takes_branch(struct pp_dry_state *state, uint64_t avma)
{
	unsigned bit = (avma * PP_GOLDEN_RATIO >> 32) % (8 * sizeof(state->branch_turns));

	state->branch_turns[bit / 8] ^= 1 << bit % 8;
	return !(state->branch_turns[bit / 8] >> bit % 8 & 1);
}

#endif
