/* The CPU, for the readers of interpreters and of locks. Each has a folder with the same names. */
#ifndef PP_INTERPRETERS_ARCH_ARCH_H
#define PP_INTERPRETERS_ARCH_ARCH_H

#if defined(__x86_64__)
#include "interpreters/arch/x86_64/abi.h"
#elif defined(__aarch64__)
#include "interpreters/arch/aarch64/abi.h"
#else
#error "The readers of interpreters do not know this CPU."
#endif

#endif
