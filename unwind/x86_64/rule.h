/*
 * An unwind rule on x86-64, and its packed form. A call pushes the return address, so that is
 * always the word under the CFA, and a rule need not say where it is:
 *
 *	         | the caller's frame |
 *	CFA      +--------------------+  sp' = CFA = (sp or fp) + cfa_offset
 *	CFA - 8  | return address     |  pc' = *(CFA - 8)
 *	CFA - 16 | the caller's rbp   |  fp' = *(CFA - 8 * fp_slot), or fp if fp_slot is 0
 *	         | locals             |
 *	sp       +--------------------+
 *
 * The picture has a frame record, as `push %rbp; mov %rsp,%rbp` makes it: fp is CFA - 16 and
 * fp_slot is 2. A function that uses rbp as an ordinary register may save it further down.
 */
#ifndef PP_UNWIND_X86_64_RULE_H
#define PP_UNWIND_X86_64_RULE_H

#include <stdint.h>

#include "unwind/model/rule_kind.h"

enum { PP_HAS_LINK_REGISTER = false };

/* Values of fp_slot. */
enum { PP_FP_UNCHANGED = 0, PP_FP_IN_RECORD = 2, PP_FP_MAX_SLOT = 127, PP_FP_SLOT_BITS = 8 };

/* It fits a register. All zeros is PP_RULE_NONE. */
struct pp_rule {
	int32_t cfa_offset;
	uint16_t kind;	  /* enum pp_rule_kind */
	uint16_t fp_slot; /* the caller's fp is saved this many words under the CFA */
};

static inline bool pp_slot_has_fp(uint32_t fp_slot)
{
	return fp_slot != PP_FP_UNCHANGED;
}

static inline bool pp_slot_has_return(uint32_t fp_slot __attribute__((unused)))
{
	return true;
}

/* At a function's first instruction: CFA = sp + 8, and fp is still the caller's. */
static inline struct pp_rule pp_rule_at_entry(enum pp_rule_kind kind)
{
	return (struct pp_rule){ 8, kind, PP_FP_UNCHANGED };
}

/* By the frame record that fp points at: CFA = fp + 16, and fp' = *fp. */
static inline struct pp_rule pp_rule_by_frame_record(void)
{
	return (struct pp_rule){ 16, PP_RULE_CODE_FP, PP_FP_IN_RECORD };
}

/* Does the rule have the caller's fp next to the return address, as in a frame record? */
static inline bool pp_rule_has_record(struct pp_rule rule)
{
	return rule.fp_slot == PP_FP_IN_RECORD;
}

/* Where that record is, by a rule that counts from `sp`. */
static inline uint64_t pp_rule_record_avma(struct pp_rule rule, uint64_t sp)
{
	return sp + rule.cfa_offset - 16;
}

/* Note that the caller's fp is saved at CFA + `offset`. False if a rule cannot express that. */
static inline bool pp_rule_save_fp(struct pp_rule *rule, int64_t offset)
{
	rule->fp_slot = (uint16_t)(-offset / 8);
	return offset % 8 == 0 && offset <= -8 * PP_FP_IN_RECORD && offset >= -8 * PP_FP_MAX_SLOT;
}

/* The same for the return address. */
static inline bool pp_rule_save_return(struct pp_rule *rule __attribute__((unused)), int64_t offset)
{
	return offset == -8;
}

/* Note that the caller's fp is back in its register. */
static inline void pp_rule_restore_fp(struct pp_rule *rule)
{
	rule->fp_slot = PP_FP_UNCHANGED;
}

/* The same for the return address. False if a rule cannot express that. */
static inline bool pp_rule_restore_return(struct pp_rule *rule __attribute__((unused)))
{
	return false;
}

/* From the top, a packed rule has cfa_offset in words, fp_slot and the kind. */
enum { PP_RULE_OFFSET_BITS = 16, PP_RULE_SLOT_BITS = 7, PP_RULE_KIND_BITS = 4 };
enum { PP_RULE_BITS = PP_RULE_OFFSET_BITS + PP_RULE_SLOT_BITS + PP_RULE_KIND_BITS };

/* False if the rule does not fit, as for a frame of 512 KB or more. */
static inline bool pp_rule_pack(struct pp_rule rule, uint64_t *packed_ret)
{
	uint64_t words = (uint32_t)rule.cfa_offset / 8;

	*packed_ret = (words << PP_RULE_SLOT_BITS | rule.fp_slot) << PP_RULE_KIND_BITS | rule.kind;
	return rule.cfa_offset % 8 == 0 && words >> PP_RULE_OFFSET_BITS == 0;
}

/* Bits above PP_RULE_BITS are ignored. 0 gives PP_RULE_NONE. */
static inline struct pp_rule pp_rule_unpack(uint64_t packed)
{
	return (struct pp_rule){
		.cfa_offset = 8 * (uint16_t)(packed >> (PP_RULE_KIND_BITS + PP_RULE_SLOT_BITS)),
		.kind = packed % (1 << PP_RULE_KIND_BITS),
		.fp_slot = (packed >> PP_RULE_KIND_BITS) % (1 << PP_RULE_SLOT_BITS),
	};
}

#endif
