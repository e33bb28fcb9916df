/* The CPU time that sampler threads have used in this image. Context: the sampler. */
#ifndef PP_PRELOAD_SAMPLER_PROC_CPU_TIME_H
#define PP_PRELOAD_SAMPLER_PROC_CPU_TIME_H

#include "format/common.h"

uint64_t pp_sampler_cpu_ns(void);

/* This sampler is about to exit, and another may follow. */
void pp_sampler_cpu_carry_over(void);

#endif
