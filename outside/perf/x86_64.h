/* The registers in a perf sample on x86-64. */
#ifndef PP_OUTSIDE_PERF_X86_64_H
#define PP_OUTSIDE_PERF_X86_64_H

#include <stdint.h>

/* ax, bx, cx, dx, si, di, bp, sp and ip; then r8 to r15. */
#define PP_PERF_REGS_MASK UINT64_C(0xff01ff)

/* The DWARF number of each, in that order. */
static const uint8_t pp_perf_regs[] = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15 };

#endif
