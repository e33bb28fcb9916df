/*
 * The rule for an address, straight from its FDE, if that is of the plain kind that compilers
 * write. It keeps track of the CFA and fp alone, in a tenth of the code and stack that a whole row
 * takes. Async-signal-safe. The tables may be garbage.
 */
#ifndef PP_UNWIND_QUICK_RULE_H
#define PP_UNWIND_QUICK_RULE_H

#include "unwind/eh_frame.h"
#include "unwind/rule.h"

/*
 * What pp_table_rule gives, or PP_RULE_NONE: in any unusual case, and for the last byte of a
 * function.
 */
struct pp_rule pp_quick_rule(const struct pp_eh_index *index, uint64_t avma);

#endif
