/*
 * The kernel, reached without libc: no errno, no cancellation, nothing that a host can interpose.
 * All of it may be used in the handler, on the sampler thread and in a vfork child.
 * Failure is a negative errno.
 *
 * Of libc's names, such code may use only those that preload/signal_safe/string/string.c defines.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_BASE_SYS_H
#define PP_PRELOAD_SIGNAL_SAFE_BASE_SYS_H

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>

#define PP_EXPORT __attribute__((visibility("default")))
#define PP_COUNT_OF(array) (sizeof(array) / sizeof(*(array)))
#define PP_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PP_MAX(a, b) ((a) > (b) ? (a) : (b))
#define PP_MS_NS UINT64_C(1000000)
#define PP_SECOND_NS UINT64_C(1000000000)
#define PP_NEVER UINT64_MAX

enum { PP_PAGE_SIZE = 4096 };

/* A call that the host's seccomp filter would punish is not made, and fails with -EPERM. */
#define pp_sys(...) PP_SYS_(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define PP_SYS_(number, a, b, c, d, e, f, ...)                                                     \
	pp_sys_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
long pp_sys_call(long number, long a, long b, long c, long d, long e, long f);

/* Finds the vDSO's clock. Until then the time takes a system call. */
void pp_sys_start(void);

/* 32 bits that look random, from a number that varies, such as a time. */
static inline uint32_t pp_random_from(uint64_t seed)
{
	return seed * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

static inline struct timespec pp_timespec(uint64_t ns)
{
	return (struct timespec){ ns / PP_SECOND_NS, ns % PP_SECOND_NS };
}

/* CLOCK_MONOTONIC. */
uint64_t pp_now_ns(void);

/* Any clock, or 0 if it cannot be read. */
uint64_t pp_clock_ns(int clock);

/* Zeroed private memory, or NULL. */
void *pp_map(size_t size);
void pp_unmap(void *memory, size_t size);

/* Costs a system call, and never faults. */
bool pp_is_readable(uint64_t avma);

/* Reads up to `size - 1` bytes and ends them with a NUL. Returns their count. */
long pp_read_file(int folder, const char *path, char *text_ret, size_t size);

/* Returns 0 once all is written. */
long pp_write_all(int fd, const void *bytes, size_t size);

/* Calls `visit` with each name in an open folder but "." and "..", from its start. */
long pp_list_folder(int fd, void (*visit)(const char *name, void *context), void *context);

/* Makes a private folder and its missing parents. Returns 0 if it is there afterwards. */
long pp_make_folders(const char *path);

/* The soft limit, or UINT64_MAX. */
uint64_t pp_limit(int resource);

/* Really block every signal on this thread. Returns the mask for pp_set_signal_mask. */
uint64_t pp_block_signals(void);
void pp_set_signal_mask(uint64_t mask);

void pp_sleep(uint64_t duration_ns);
long pp_futex_wait(_Atomic uint32_t *word, uint32_t value, uint64_t timeout_ns);
void pp_futex_wake(_Atomic uint32_t *word);

/*
 * A lock; zero is free. The handler never takes one, and the sampler only tries. A forked child
 * must zero each.
 */
typedef _Atomic uint32_t pp_lock_t;
void pp_lock(pp_lock_t *lock);
bool pp_try_lock(pp_lock_t *lock);
void pp_unlock(pp_lock_t *lock);

#endif
