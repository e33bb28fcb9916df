/* The head of the PLT, which has no table. Async-signal-safe; the code may be garbage. */
#ifndef PP_UNWIND_AARCH64_LAZY_BINDING_H
#define PP_UNWIND_AARCH64_LAZY_BINDING_H

#include "unwind/aarch64/rule.h"
#include "unwind/memory/code_reader.h"

/*
 * The rule on the way from a PLT entry into the loader. The head of the PLT pushes a frame, and
 * jumps. False anywhere else.
 */
bool pp_lazy_binding_rule(const struct pp_code_reader *code, uint64_t pc, struct pp_rule *rule_ret);

#endif
