/*
 * The process's own jitdump, for `perf record` and `perf inject --jit`. It has the code of every
 * runtime that leaves perf no file of its own. The sampler writes it from the code records.
 */
#ifndef PP_PRELOAD_SAMPLER_DISK_JITDUMP_H
#define PP_PRELOAD_SAMPLER_DISK_JITDUMP_H

/*
 * On a host thread, before it describes code: the first call waits until the file is mapped. To
 * perf, any anonymous mapping that is made before that hides the code in its neighbours.
 */
void pp_jitdump_prepare(void);

#endif
