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
INLINE long unseen_call(long number, long a, long b, long c, long d)
{
	register long fourth __asm__("r10") = d, fifth __asm__("r8") = 0;
	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(fifth)
			 : "rcx", "r11", "memory");
	return number;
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
