/*
 * The process's own jitdump, for `perf record` and `perf inject --jit`. It has the code of every
 * runtime that leaves perf no file of its own. It is written from the code records.
 * Context: the sampler.
 */
#ifndef PP_PRELOAD_SAMPLER_DISK_JITDUMP_H
#define PP_PRELOAD_SAMPLER_DISK_JITDUMP_H

/*
 * Create and map the file, unless that has been tried. The first record of code would do so too,
 * but that may be too late. `perf inject` drops a process's anonymous mappings only from the dump's
 * mapping on, and one that it keeps hides the JIT code in all memory that the kernel merged it
 * with.
 */
void pp_jitdump_open(void);

#endif
