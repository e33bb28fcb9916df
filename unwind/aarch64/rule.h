/*
 * An unwind rule on arm64, and its packed form. A call leaves the return address in the link
 * register, lr. A leaf keeps it there. Any other function saves it, as a rule beside fp, in a frame
 * record. gcc puts that record under the locals and clang above them, so unlike on x86-64 it does
 * not tell where the frame ends:
 *
 *	         | the caller's frame |
 *	CFA      +--------------------+  sp' = CFA = (sp or fp) + cfa_offset
 *	         | locals             |
 *	         | return address     |  pc' = *(CFA - 8 * words), or lr if it is not saved
 *	fp       | the caller's x29   |  fp' = the word under that, or fp if it is not saved
 *	         | more locals        |
 *	sp       +--------------------+
 */
#ifndef PP_UNWIND_AARCH64_RULE_H
#define PP_UNWIND_AARCH64_RULE_H

#include <stdint.h>

#include "unwind/model/rule_kind.h"

enum { PP_HAS_LINK_REGISTER = true };

/* An fp_slot has `words` above two bits, which say what is saved. It is 0 if neither is. */
enum { PP_SLOT_HAS_FP = 1, PP_SLOT_HAS_LR = 2, PP_SLOT_HAS_BOTH = 3, PP_SLOT_WORDS_SHIFT = 2 };
enum {
	PP_FP_SLOT_BITS = 24,
	PP_SLOT_MAX_WORDS = (1 << (PP_FP_SLOT_BITS - PP_SLOT_WORDS_SHIFT)) - 1
};

/* The values of fp_slot where nothing is saved, and where a record lies just under the CFA. */
enum { PP_FP_UNCHANGED = 0, PP_FP_IN_RECORD = 1 << PP_SLOT_WORDS_SHIFT | PP_SLOT_HAS_BOTH };

/* It fits a register. All zeros is PP_RULE_NONE. */
struct pp_rule {
	int32_t cfa_offset;
	uint32_t kind : 8; /* enum pp_rule_kind */
	uint32_t fp_slot : PP_FP_SLOT_BITS;
};

static inline bool pp_slot_has_fp(uint32_t fp_slot)
{
	return fp_slot & PP_SLOT_HAS_FP;
}

static inline bool pp_slot_has_return(uint32_t fp_slot)
{
	return fp_slot & PP_SLOT_HAS_LR;
}

/* At a function's first instruction: CFA = sp, and lr and fp are as the call left them. */
static inline struct pp_rule pp_rule_at_entry(enum pp_rule_kind kind)
{
	return (struct pp_rule){ 0, kind, PP_FP_UNCHANGED };
}

/* By the frame record that fp points at. The true CFA may be higher than this one, fp + 16. */
static inline struct pp_rule pp_rule_by_frame_record(void)
{
	return (struct pp_rule){ 16, PP_RULE_CODE_FP, PP_FP_IN_RECORD };
}

/* Does the rule have the caller's fp next to the return address, as in a frame record? */
static inline bool pp_rule_has_record(struct pp_rule rule)
{
	return (rule.fp_slot & PP_SLOT_HAS_BOTH) == PP_SLOT_HAS_BOTH;
}

/* Where that record is, by a rule that counts from `sp`. */
static inline uint64_t pp_rule_record_avma(struct pp_rule rule, uint64_t sp)
{
	return sp + rule.cfa_offset - 8 * (uint64_t)(rule.fp_slot >> PP_SLOT_WORDS_SHIFT) - 8;
}

/* Note that one half is saved of the record whose return address belongs at CFA + `offset`. */
static inline bool pp_rule_save_half(struct pp_rule *rule, uint32_t half, int64_t offset)
{
	uint64_t words = -(uint64_t)offset / 8;
	uint32_t other = rule->fp_slot & PP_SLOT_HAS_BOTH & ~half;

	if (offset % 8 != 0 || words > PP_SLOT_MAX_WORDS ||
	    (other && words != (uint32_t)rule->fp_slot >> PP_SLOT_WORDS_SHIFT))
		return false;
	rule->fp_slot = words << PP_SLOT_WORDS_SHIFT | other | half;
	return true;
}

static inline void pp_rule_restore_half(struct pp_rule *rule, uint32_t half)
{
	rule->fp_slot = rule->fp_slot & PP_SLOT_HAS_BOTH & ~half ? rule->fp_slot & ~half : 0;
}

/* Note that the caller's fp is saved at CFA + `offset`. False if a rule cannot express that. */
static inline bool pp_rule_save_fp(struct pp_rule *rule, int64_t offset)
{
	return pp_rule_save_half(rule, PP_SLOT_HAS_FP, offset + 8);
}

/* The same for the return address. */
static inline bool pp_rule_save_return(struct pp_rule *rule, int64_t offset)
{
	return offset < 0 && pp_rule_save_half(rule, PP_SLOT_HAS_LR, offset);
}

/* Note that the caller's fp is back in its register. */
static inline void pp_rule_restore_fp(struct pp_rule *rule)
{
	pp_rule_restore_half(rule, PP_SLOT_HAS_FP);
}

/* The same for the return address. False if a rule cannot express that. */
static inline bool pp_rule_restore_return(struct pp_rule *rule)
{
	pp_rule_restore_half(rule, PP_SLOT_HAS_LR);
	return true;
}

/*
 * From the top, a packed rule has cfa_offset in words, a bit that is set if the record's place is
 * counted from the bottom of the frame, fp_slot with that count, and the kind. A record is near one
 * end of its frame, so few bits do for its place.
 */
enum { PP_RULE_OFFSET_BITS = 14, PP_RULE_SLOT_BITS = 9, PP_RULE_KIND_BITS = 4 };
enum { PP_RULE_BITS = PP_RULE_OFFSET_BITS + 1 + PP_RULE_SLOT_BITS + PP_RULE_KIND_BITS };

/* An fp_slot that counts from the other end of a frame of `words`. */
static inline uint32_t pp_slot_mirrored(uint32_t fp_slot, uint32_t words)
{
	return (words - (fp_slot >> PP_SLOT_WORDS_SHIFT)) << PP_SLOT_WORDS_SHIFT |
	       (fp_slot & PP_SLOT_HAS_BOTH);
}

/* False if the rule does not fit, as for a frame of 128 KB or more. */
static inline bool pp_rule_pack(struct pp_rule rule, uint64_t *packed_ret)
{
	uint32_t words = (uint32_t)rule.cfa_offset / 8;
	bool from_bottom = rule.fp_slot >> PP_RULE_SLOT_BITS;
	uint32_t slot = from_bottom ? pp_slot_mirrored(rule.fp_slot, words) : rule.fp_slot;

	*packed_ret = ((words << 1 | from_bottom) << PP_RULE_SLOT_BITS | slot)
			      << PP_RULE_KIND_BITS |
		      rule.kind;
	return rule.cfa_offset % 8 == 0 && words >> PP_RULE_OFFSET_BITS == 0 &&
	       slot >> PP_RULE_SLOT_BITS == 0;
}

/* Bits above PP_RULE_BITS are ignored. 0 gives PP_RULE_NONE. */
static inline struct pp_rule pp_rule_unpack(uint64_t packed)
{
	uint32_t slot = (packed >> PP_RULE_KIND_BITS) % (1 << PP_RULE_SLOT_BITS);
	uint32_t words =
		(packed >> (PP_RULE_BITS - PP_RULE_OFFSET_BITS)) % (1 << PP_RULE_OFFSET_BITS);
	bool from_bottom = packed >> (PP_RULE_KIND_BITS + PP_RULE_SLOT_BITS) & 1;

	return (struct pp_rule){
		.cfa_offset = (int32_t)(8 * words),
		.kind = packed % (1 << PP_RULE_KIND_BITS),
		.fp_slot = from_bottom ? pp_slot_mirrored(slot, words) : slot,
	};
}

#endif
