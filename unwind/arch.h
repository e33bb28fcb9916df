/*
 * The CPU. Code outside a CPU's own folder includes this header and none of that folder's.
 * Everything behind it is async-signal-safe, and may use memory/ and model/.
 *
 * A second CPU gets a folder like x86_64/ and a branch below, and supplies the same names:
 *
 * 1. Registers (regs.h). struct pp_regs, by DWARF number; PP_REG_SP, _FP, _PC, _RETURN, _RESULT,
 *    _COUNT and PP_REGS_PRESERVED; pp_regs_has, _get and _set; pp_regs_from_context, _from_wait
 *    and _add_arguments.
 * 2. The rule (rule.h). struct pp_rule, with `kind` and `cfa_offset`; the rules at a function's
 *    entry and for a frame record; pp_rule_save_fp and _save_return, which say which rows of a
 *    table a rule can express; pp_rule_pack and _unpack, to PP_RULE_BITS bits. The cache keeps an
 *    address's tag in the rest of a word, so each bit more halves the addresses that it serves.
 * 3. The frame (frame.h). struct pp_unwind_frame, with `avma`, `sp`, `fp`, `flags` and `fp_slot`;
 *    the step, pp_rule_apply; where a frame has its return address and its caller's fp; the
 *    layout and alignment of a frame record; PP_ADDRESS_BITS.
 *    If calls leave the return address in a link register, the frame has to carry that, and the
 *    step has to accept a leaf whose CFA is its sp and flag it PP_FRAME_NOT_REUSABLE. If return
 *    addresses are signed, pp_code_address strips the signature.
 * 4. The CFI that compilers write (plain_cfi.h): their CIEs, and the expression for the PLT. This
 *    is only for speed. With a pp_cie_is_plain that says no, every row goes to the full evaluator.
 * 5. Instructions (decode.h, patterns.h). A decoder for struct pp_instruction, the search for the
 *    call before a return address, and the bytes of each enum pp_code_pattern.
 * 6. Code without tables (emulator.h, return_trace.h, musl.h). To begin with it can answer
 *    PP_RULE_UNKNOWN and false, which leaves frame pointers. Only HotSpot needs dry_run.h.
 * 7. Go (go_frame.h). Its prologue, its registers, and how its assembly changes stacks.
 *
 * The CPU must be 64-bit and little-endian, and its stack must grow down. In tests/unit/unwind,
 * the tests against libdw and backtrace() need little change; the hand-made code is x86-64's.
 */
#ifndef PP_UNWIND_ARCH_H
#define PP_UNWIND_ARCH_H

#if defined(__x86_64__)
#include "unwind/x86_64/assembly.h"
#include "unwind/x86_64/decode.h"
#include "unwind/x86_64/dry_run.h"
#include "unwind/x86_64/emulator.h"
#include "unwind/x86_64/frame.h"
#include "unwind/x86_64/go_frame.h"
#include "unwind/x86_64/patterns.h"
#include "unwind/x86_64/plain_cfi.h"
#include "unwind/x86_64/regs.h"
#include "unwind/x86_64/return_trace.h"
#include "unwind/x86_64/rule.h"
#elif defined(__aarch64__)
#include "unwind/aarch64/assembly.h"
#include "unwind/aarch64/decode.h"
#include "unwind/aarch64/dry_run.h"
#include "unwind/aarch64/emulator.h"
#include "unwind/aarch64/frame.h"
#include "unwind/aarch64/go_frame.h"
#include "unwind/aarch64/patterns.h"
#include "unwind/aarch64/plain_cfi.h"
#include "unwind/aarch64/regs.h"
#include "unwind/aarch64/return_trace.h"
#include "unwind/aarch64/rule.h"
#else
#error "The unwinder does not know this CPU. The top of this file says what it needs."
#endif

#endif
