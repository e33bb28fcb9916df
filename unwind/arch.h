/*
 * The CPU. Code outside a CPU's own folder includes this header and none of that folder's.
 * Everything behind it is async-signal-safe, and may use memory/ and model/.
 *
 * Each CPU has a folder and a branch below, and supplies the same names:
 *
 * 1. Registers (regs.h). struct pp_regs, by DWARF number; PP_REG_SP, _FP, _PC, _RETURN, _RESULT and
 *    _COUNT; PP_REGS_ALL, _PRESERVED and _CARRIED; pp_regs_has, _get and _set;
 *    pp_regs_from_context, _from_wait, _from_frame and _add_arguments.
 * 2. The rule (rule.h). PP_HAS_LINK_REGISTER. struct pp_rule, with `kind`, `cfa_offset` and an
 *    `fp_slot`, which says whether and where fp and the return address are saved; the rules at a
 *    function's entry and for a frame record; pp_rule_save_ and _restore_fp and _return, which say
 *    which rows of a table a rule can express; pp_rule_pack and _unpack, to PP_RULE_BITS bits. The
 *    cache keeps an address's tag in the rest of a word, so each bit more halves the addresses that
 *    it serves.
 * 3. The frame (frame.h). struct pp_unwind_frame, with `avma`, `sp`, `fp`, `flags`, `fp_slot` and
 *    any link register; the step, pp_rule_apply, which flags a step by the link register
 *    PP_FRAME_NOT_REUSABLE; where a frame has its return address and its caller's fp; the layout of
 *    a frame record, and PP_RECORD_ENDS_FRAME; the alignments; PP_ADDRESS_BITS; and
 *    pp_code_address, which strips a return address of its signature.
 * 4. The CFI that compilers write (plain_cfi.h): their CIEs, instructions that change no rule, and
 *    the expression for the PLT. This is only for speed. With a pp_cie_is_plain that says no, every
 *    row goes to the full evaluator.
 * 5. Instructions (decode.h, patterns.h). A decoder for struct pp_instruction, the call before a
 *    return address, PLT entries, and the bytes of each enum pp_code_pattern.
 * 6. Code without tables (emulator.h, return_trace.h), and assembly whose table is missing or
 *    untrue (assembly.h). Only language runtimes need dry_run.h.
 * 7. Go (go_frame.h). Its prologue, its registers, and how its assembly changes stacks.
 *
 * The CPU must be 64-bit and little-endian, and its stack must grow down. Each has a folder of
 * tests in tests/unit/unwind, and in tests/unit/support a way to step through a function.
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
