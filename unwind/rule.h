/*
 * How to get from a frame to its caller, in one word, and the cache of such rules that all threads
 * share. Async-signal-safe and lock-free.
 */
#ifndef PP_UNWIND_RULE_H
#define PP_UNWIND_RULE_H

#include <stdatomic.h>

#include "unwind/memory.h"

/* The caller's sp is called the CFA. The return address is the word under it. */
enum pp_rule_kind {
	PP_RULE_NONE,
	/* From a table: the CFA is sp or fp, plus an offset. */
	PP_RULE_SP,
	PP_RULE_FP,
	PP_RULE_ROOT,
	PP_RULE_FULL, /* the table's row has to be evaluated */
	PP_RULE_DAMAGED,
	/* From reading the code. */
	PP_RULE_CONTEXT_START, /* a root that is returned to, though it made no call */
	PP_RULE_CLONE,	       /* a root in the new thread; as PP_RULE_CODE_SP in the old */
	PP_RULE_CODE_SP,
	PP_RULE_CODE_FP,
	PP_RULE_JUMP,  /* as PP_RULE_CODE_SP, if an indirect jump is a tail call */
	PP_RULE_BLIND, /* nothing is known, and the frame pointer may be tried */
	PP_RULE_DOUBT, /* the frame pointer is known not to be this frame's */
};

enum { PP_FP_UNCHANGED = 0, PP_FP_IN_RECORD = 2, PP_FP_MAX_SLOT = 255 };

struct pp_rule {
	int32_t cfa_offset;
	uint16_t kind;
	uint16_t fp_slot; /* the caller's fp is saved this many words under the CFA */
};

/* False if a saved fp at this offset from the CFA does not fit in a rule. */
static inline bool pp_rule_save_fp(struct pp_rule *rule, int64_t offset)
{
	rule->fp_slot = (uint16_t)(-offset / 8);
	return offset % 8 == 0 && offset <= -8 * PP_FP_IN_RECORD && offset >= -8 * PP_FP_MAX_SLOT;
}

/*
 * Rules are filed by address and by salt, which stands for all else that they depend on. A salt of
 * 0 turns the cache off.
 */
enum { PP_RULE_SET_BITS = 12, PP_RULE_WAYS = 4 };

/* `check` mixes the key with the rule, so an entry torn by two writers matches no key. */
struct pp_rule_entry {
	_Atomic uint64_t check, rule;
};

extern __attribute__((visibility(
	"hidden"))) struct pp_rule_entry pp_rule_cache[1 << PP_RULE_SET_BITS][PP_RULE_WAYS];

#define PP_GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

union pp_rule_word {
	struct pp_rule rule;
	uint64_t word;
};

static inline struct pp_rule_entry *pp_rule_set(uint64_t avma)
{
	return pp_rule_cache[avma * PP_GOLDEN_RATIO >> (64 - PP_RULE_SET_BITS)];
}

static inline uint64_t pp_rule_check(uint64_t avma, uint64_t salt, uint64_t word)
{
	return avma ^ salt ^ (word ^ word >> 32) * UINT64_C(0xd6e8feb86659fd93);
}

/* The kind is PP_RULE_NONE if there is no entry. */
static inline struct pp_rule pp_rule_recall(uint64_t avma, uint64_t salt)
{
	struct pp_rule_entry *set = pp_rule_set(avma);

	for (unsigned way = 0; salt != 0 && way < PP_RULE_WAYS; way++) {
		union pp_rule_word found = { .word = atomic_load_explicit(&set[way].rule,
									  memory_order_relaxed) };

		if (atomic_load_explicit(&set[way].check, memory_order_relaxed) ==
		    pp_rule_check(avma, salt, found.word))
			return found.rule;
	}
	return (struct pp_rule){ 0 };
}

void pp_rule_remember(uint64_t avma, uint64_t salt, struct pp_rule rule);

#endif
