/*
 * The rule for an address, straight from its FDE, if that is of the plain kind that compilers
 * write. It keeps track of the CFA and fp alone, in a tenth of the code and stack that a whole row
 * takes. Async-signal-safe. The tables may be garbage.
 */
#ifndef PP_UNWIND_DWARF_QUICK_RULE_H
#define PP_UNWIND_DWARF_QUICK_RULE_H

#include "unwind/arch.h"
#include "unwind/dwarf/eh_index.h"

/*
 * A rule of kind PP_RULE_SP or PP_RULE_FP, or else PP_RULE_NONE, and then the full evaluator has
 * to be asked. `avma` is an instruction's first byte if `is_exact`, or else a call's last. The last
 * byte of a function is refused, since it may stand for PP_RULE_CONTEXT_START.
 */
struct pp_rule pp_quick_rule(const struct pp_eh_index *index, struct pp_eh_hints *hints,
			     uint64_t avma, bool is_exact);

#endif
