/* Which CPU a recording is from. A machine is named by ELF's e_machine, such as EM_X86_64. */
#ifndef PP_FORMAT_STREAM_MACHINE_H
#define PP_FORMAT_STREAM_MACHINE_H

#include <elf.h>

#include "format/stream/records.h"

/* The machine that this code is compiled for. That of a recording may be another. */
#if defined(__x86_64__)
#define PP_OWN_MACHINE EM_X86_64
#elif defined(__aarch64__)
#define PP_OWN_MACHINE EM_AARCH64
#else
#define PP_OWN_MACHINE EM_NONE
#endif

/* EM_NONE if the number cannot be an e_machine. */
static inline uint16_t pp_recorded_machine(const struct pp_process_record *process)
{
	if (process->machine == 0)
		return EM_X86_64;
	return process->machine <= UINT16_MAX ? process->machine : EM_NONE;
}

#endif
