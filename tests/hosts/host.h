/* What every host program shares: a way to use CPU time, and a way to fail. */
#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* A function that keeps its own frame and its own name. */
#define FRAME __attribute__((noipa))
#define INLINE static inline __attribute__((always_inline))

#define REQUIRE(holds)                                                                             \
	do {                                                                                       \
		if (!(holds)) {                                                                    \
			fprintf(stderr, "host changed: %s (errno %d)\n", #holds, errno);           \
			_exit(1);                                                                  \
		}                                                                                  \
	} while (0)

INLINE double clock_ms(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

/*
 * Reading the exact CPU clock lets the scheduler switch threads between ticks. Beside another busy
 * process, a thread that keeps reading it can miss every tick, and so every sample of a CPU timer.
 * With COUNT_TICKS, work is measured by the ticks that have landed in it: the clock is the kernel's
 * MAKE_THREAD_CPUCLOCK(0, CPUCLOCK_PROF).
 */
#ifdef COUNT_TICKS
#define WORK_CLOCK ((clockid_t)(~0U << 3 | 4))
#else
#define WORK_CLOCK CLOCK_THREAD_CPUTIME_ID
#endif

/* Repeat the next statement until this thread has used `ms` of CPU time. */
#define FOR_CPU_MS(ms) for (double end_ = clock_ms(WORK_CLOCK) + (ms); clock_ms(WORK_CLOCK) < end_;)
#define TIMES(n) for (long turn_ = 0; turn_ < (n); turn_++)
#define BURN(ms)                                                                                   \
	FOR_CPU_MS(ms)                                                                             \
		TIMES(100000)                                                                      \
	__asm__ volatile("")

/* A system call that no interposed function sees. Failure is a negative errno. */
INLINE long unseen_call6(long number, long a, long b, long c, long d, long e, long f)
{
#ifdef __aarch64__
	register long x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
	register long x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = f;
	register long x8 __asm__("x8") = number;
	__asm__ volatile("svc 0"
			 : "+r"(x0)
			 : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5), "r"(x8)
			 : "memory");
	return x0;
#else
	register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
#endif
}

INLINE long unseen_call(long number, long a, long b, long c, long d)
{
	return unseen_call6(number, a, b, c, d, 0, 0);
}

#ifdef __aarch64__
#define FIRST_LIBC "GLIBC_2.17"
#else
#define FIRST_LIBC "GLIBC_2.2.5"
#endif

INLINE char *page_of(const volatile void *address)
{
	return (char *)((long)address & -(long)getpagesize());
}

/* A stack of just that size, above a guard page. */
INLINE stack_t guarded_stack(size_t size)
{
	size_t page = getpagesize();
	char *start = (char *)mmap(NULL, page + size, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	REQUIRE(mprotect(start, page, PROT_NONE) == 0);
	return (stack_t){ start + page, 0, size };
}

INLINE pthread_t start(void *(*body)(void *))
{
	pthread_t thread;
	REQUIRE(pthread_create(&thread, NULL, body, NULL) == 0);
	return thread;
}

INLINE void reap(pid_t child)
{
	int status;
	REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}
