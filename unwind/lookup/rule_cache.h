/*
 * How to get from a frame to its caller, in one word, and the cache of such rules that all threads
 * share. Async-signal-safe and lock-free.
 */
#ifndef PP_UNWIND_LOOKUP_RULE_CACHE_H
#define PP_UNWIND_LOOKUP_RULE_CACHE_H

#include <stdatomic.h>

#include "unwind/memory/target.h"

/* The caller's sp is called the CFA. The return address is the word under it. */
enum pp_rule_kind {
	PP_RULE_NONE,
	/* From a table: the CFA is sp or fp, plus an offset. */
	PP_RULE_SP,
	PP_RULE_FP,
	PP_RULE_ROOT,
	PP_RULE_CFI_ROW, /* the table's row has to be evaluated */
	PP_RULE_DAMAGED,
	/* From reading the code. */
	PP_RULE_CONTEXT_START, /* a root that is returned to, though it made no call */
	PP_RULE_CLONE,	       /* a root in the new thread; as PP_RULE_CODE_SP in the old */
	PP_RULE_CODE_SP,
	PP_RULE_CODE_FP,
	PP_RULE_TAIL_CALL,    /* as PP_RULE_CODE_SP, if an indirect jump is a tail call */
	PP_RULE_FRAME_RECORD, /* as PP_RULE_CODE_SP, if its slot is seen to hold fp, or fp to point
			       * there
			       */
	PP_RULE_OSR,	      /* its record leads to a frame of the same call, which it has taken
					 over */
	PP_RULE_UNKNOWN,      /* nothing is known, and the frame pointer may be tried */
	PP_RULE_FP_INVALID,   /* the frame pointer is known not to be this frame's */
};

enum { PP_FP_UNCHANGED = 0, PP_FP_IN_RECORD = 2, PP_FP_MAX_SLOT = 127 };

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
enum { PP_RULE_SET_BITS = 10, PP_RULE_WAYS = 8 };

/*
 * An entry is one word, so it cannot tear. From the top it has a tag, the offset in words, the slot
 * and the kind. Set and tag together tell apart any two addresses that have the same salt.
 */
enum { PP_RULE_KIND_BITS = 4, PP_RULE_SLOT_BITS = 7, PP_RULE_OFFSET_BITS = 16 };
enum { PP_RULE_BITS = PP_RULE_KIND_BITS + PP_RULE_SLOT_BITS + PP_RULE_OFFSET_BITS };

extern __attribute__((
	visibility("hidden"))) _Atomic uint64_t pp_rule_cache[1 << PP_RULE_SET_BITS][PP_RULE_WAYS];

#define PP_GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

static inline _Atomic uint64_t *pp_rule_cache_set(uint64_t avma)
{
	uint64_t scatter = (avma >> PP_RULE_SET_BITS) * PP_GOLDEN_RATIO >> (64 - PP_RULE_SET_BITS);

	return pp_rule_cache[(avma ^ scatter) % (1 << PP_RULE_SET_BITS)];
}

static inline uint64_t pp_rule_cache_tag(uint64_t avma, uint64_t salt)
{
	return (avma >> PP_RULE_SET_BITS << PP_RULE_BITS ^ salt) >> PP_RULE_BITS;
}

/* The kind is PP_RULE_NONE if there is no entry. */
static inline struct pp_rule pp_rule_cache_get(uint64_t avma, uint64_t salt)
{
	_Atomic uint64_t *set = pp_rule_cache_set(avma);
	uint64_t tag = pp_rule_cache_tag(avma, salt), found = 0;

	/* Which way holds it cannot be predicted, so all are looked at. */
	for (unsigned way = 0; way < PP_RULE_WAYS; way++) {
		uint64_t entry = atomic_load_explicit(&set[way], memory_order_relaxed);

		found = entry >> PP_RULE_BITS == tag ? entry : found;
	}
	if (salt == 0 || avma >> (PP_RULE_SET_BITS + 64 - PP_RULE_BITS))
		found = 0;
	return (struct pp_rule){
		8 * (uint16_t)(found >> (PP_RULE_KIND_BITS + PP_RULE_SLOT_BITS)),
		found % (1 << PP_RULE_KIND_BITS),
		(found >> PP_RULE_KIND_BITS) % (1 << PP_RULE_SLOT_BITS),
	};
}

/* Take the page faults of the cache now. */
void pp_rule_cache_prefault(void);

/* A rule that does not fit an entry, as for a frame of over 512 KB, is not kept. */
void pp_rule_cache_put(uint64_t avma, uint64_t salt, struct pp_rule rule);

#endif
