/* What /proc says of this process's threads. Context: the sampler. /proc may be missing. */
#ifndef PP_PRELOAD_SAMPLER_PROC_THREADS_H
#define PP_PRELOAD_SAMPLER_PROC_THREADS_H

#include "format/common.h"

/*
 * The sampler is about to enter a sandbox, where /proc may be out of reach: keep open what counts
 * the threads. Until then nothing is kept, so that /proc can be unmounted.
 */
void pp_proc_hold(void);
bool pp_proc_is_held(void);

/* How many threads the kernel counts, the sampler among them; 0 if that is unknown. */
uint32_t pp_proc_threads_count(void);

void pp_proc_threads_list(void (*visit)(const char *tid, void *context), void *context);

/*
 * The path of one of a thread's files. False if /proc is not that of our pid namespace, unless the
 * thread is the first or the sampler.
 */
enum { PP_PROC_PATH_SIZE = 64 };
bool pp_proc_thread_path(uint32_t tid, const char *file, char path_ret[PP_PROC_PATH_SIZE]);

/* A descriptor for one of a thread's files, or a negative errno. */
long pp_proc_thread_open(uint32_t tid, const char *file);

/* As pp_read_file. */
long pp_proc_thread_read(uint32_t tid, const char *file, char *text_ret, size_t size);

/* For a signal below 32. Returns `otherwise` if that is unknown. */
bool pp_proc_thread_blocks_signal(uint32_t tid, int number, bool otherwise);

/* Its state as ps shows it, such as R or S; 0 if that is unknown. */
char pp_proc_thread_state(uint32_t tid);

/* How often the thread has blocked; 0 if that is unknown. */
uint64_t pp_proc_thread_sleeps(uint32_t tid);

/* False if that is unknown. A seccomp filter may kill for the prctl that would tell. */
bool pp_proc_thread_has_no_new_privs(uint32_t tid);

/* Whether the first thread has exited, and then its status as from waitpid. */
bool pp_proc_threads_first_is_gone(int *status_ret);

#endif
