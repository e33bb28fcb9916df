/*
 * What the tools know of each CPU. Everything is looked up by a recording's machine
 * (format/stream/machine.h), never taken from the headers that the tools were built with.
 */
#ifndef PP_ANALYZE_MODEL_CPU_H
#define PP_ANALYZE_MODEL_CPU_H

#include "analyze/base/units.h"
#include "format/stream/machine.h"

/* "x86-64", "aarch64", or "machine N" for one that has no name here. */
struct pp_short_text pp_machine_name(uint16_t machine);

/* As `uname -m` prints it, which is how perf names it; or NULL. */
const char *pp_machine_uname(uint16_t machine);

/* The machine for .NET's name of an architecture, such as "x64"; or EM_NONE. */
uint16_t pp_machine_from_dotnet(const char *name);

/* The name of a system call, or "syscall N" if the machine has no table or that lacks it. */
struct pp_short_text pp_syscall_name(uint16_t machine, unsigned number);

#endif
