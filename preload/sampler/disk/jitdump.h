/*
 * The process's own jitdump, for `perf record` and `perf inject --jit`. It has the code of every
 * runtime that leaves perf no file of its own. It is written from the code records.
 * Context: the sampler.
 */
#ifndef PP_PRELOAD_SAMPLER_DISK_JITDUMP_H
#define PP_PRELOAD_SAMPLER_DISK_JITDUMP_H

/*
 * Create and map the file, unless that has been tried. The first record of code does so too, but to
 * perf any anonymous mapping that is made before that hides the code in its neighbours.
 */
void pp_jitdump_open(void);

#endif
