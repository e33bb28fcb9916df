/* A wait that a stop breaks into goes on, and still ends for a signal or when its time is up. */
#include <linux/aio_abi.h>
#include <linux/filter.h>
#include <linux/io_uring.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "tests/unit/support/stopped_child.h"
#include "tests/unit/support/testing.h"

enum { SHORT_MS = 20, LONG_MS = 1000000 };

static struct timespec span(int ms)
{
	return (struct timespec){ ms / 1000, ms % 1000 * 1000000L };
}

static int with_timeouts(int fd, int ms)
{
	const struct timeval limit = { ms / 1000, ms % 1000 * 1000L };

	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
	return fd;
}

static int listener(struct sockaddr_in *address)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(*address);

	*address = (struct sockaddr_in){ AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	CHILD_REQUIRE(bind(fd, (void *)address, size) == 0 && listen(fd, 0) == 0 &&
		      getsockname(fd, (void *)address, &size) == 0);
	return fd;
}

static long in_epoll(int ms)
{
	struct epoll_event event;

	return syscall(SYS_epoll_pwait, epoll_create1(0), &event, 1, ms, &(uint64_t){ 0 }, 8);
}

static long in_sigtimedwait(int ms)
{
	struct timespec limit = span(ms);

	return syscall(SYS_rt_sigtimedwait, &(uint64_t){ 0 }, NULL, &limit, 8);
}

static long in_recv(int ms)
{
	int ends[2];
	char byte;

	socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
	return recv(with_timeouts(ends[0], ms), &byte, 1, 0);
}

static long in_accept(int ms)
{
	struct sockaddr_in address;

	return accept(with_timeouts(listener(&address), ms), NULL, NULL);
}

/* The first connection fills the listener's queue. */
static long in_connect(int ms)
{
	struct sockaddr_in address;
	struct pollfd queue = { listener(&address), POLLIN, 0 };

	(void)!connect(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), (void *)&address,
		       sizeof(address));
	poll(&queue, 1, -1);
	return connect(with_timeouts(socket(AF_INET, SOCK_STREAM, 0), ms), (void *)&address,
		       sizeof(address));
}

static long in_semop(int ms)
{
	struct timespec limit = span(ms);
	int set = semget(IPC_PRIVATE, 1, 0600);
	long result = semtimedop(set, &(struct sembuf){ .sem_op = -1 }, 1, &limit);

	semctl(set, 0, IPC_RMID);
	return result;
}

static long in_io_getevents(int ms)
{
	struct timespec limit = span(ms);
	aio_context_t context = 0;
	struct io_event event;

	syscall(SYS_io_setup, 1, &context);
	return syscall(SYS_io_getevents, context, 1, 1, &event, &limit);
}

/* Submits a timeout and waits for it. Returns how many completions there are. */
static long in_io_uring(int ms)
{
	struct io_uring_params params = { 0 };
	struct timespec limit = span(ms);
	int fd = (int)syscall(SYS_io_uring_setup, 1, &params);
	uint32_t *ring = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	struct io_uring_sqe *entry =
		mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, IORING_OFF_SQES);

	*entry = (struct io_uring_sqe){ IORING_OP_TIMEOUT, .addr = (uint64_t)&limit, .len = 1 };
	ring[params.sq_off.tail / sizeof(*ring)] = 1;
	CHILD_REQUIRE(syscall(SYS_io_uring_enter, fd, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1);
	errno = EINTR;
	return ring[params.cq_off.tail / sizeof(*ring)] == 1 ? 0 : -1;
}

static long in_sleep_with_filter(int ms)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_restart_syscall, 0, 1),
		BPF_STMT(BPF_RET, SECCOMP_RET_KILL),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};
	struct timespec limit = span(ms);

	CHILD_REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0);
	CHILD_REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, code }) ==
		      0);
	return syscall(SYS_nanosleep, &limit, NULL);
}

static const struct {
	long (*wait)(int ms);
	long number;
	int timeout_error; /* or 0 if it then returns 0 */
} waits[] = {
	{ in_epoll, SYS_epoll_pwait, 0 },	  { in_sigtimedwait, SYS_rt_sigtimedwait, EAGAIN },
	{ in_recv, SYS_recvfrom, EAGAIN },	  { in_accept, SYS_accept, EAGAIN },
	{ in_connect, SYS_connect, EINPROGRESS }, { in_semop, SYS_semtimedop, EAGAIN },
	{ in_io_getevents, SYS_io_getevents, 0 }, { in_sleep_with_filter, SYS_nanosleep, 0 },
	{ in_io_uring, SYS_io_uring_enter, 0 }, /* last, since many systems deny it */
};

static void note_signal(int signal)
{
	pp_scene->count = signal;
}

static void wait_for_signal(int kind)
{
	signal(SIGUSR1, note_signal);
	CHILD_REQUIRE(waits[kind].wait(LONG_MS) == -1 && errno == EINTR);
	CHILD_REQUIRE(pp_scene->count == SIGUSR1);
}

START_TEST(a_wait_outlasts_a_stop_and_ends_for_a_signal)
{
	pid_t child = pp_scene_fork(wait_for_signal, _i);

	pp_scene_await_call(child, waits[_i].number);
	pp_scene_stop(child, child);
	ck_assert_int_eq(pp_scene->last.syscall, waits[_i].number);
	ck_assert(pp_scene->last.was_in_kernel);
	ck_assert(pp_scene->last.was_waiting || waits[_i].wait == in_io_uring);
	pp_scene_await_call(child, waits[_i].number);
	kill(child, SIGUSR1);
	ck_assert_int_eq(pp_scene_reap(child), 0);
}
END_TEST

static void wait_for_timeout(int kind)
{
	long result = waits[kind].wait(SHORT_MS);

	CHILD_REQUIRE(waits[kind].timeout_error ? result == -1 && errno == waits[kind].timeout_error
						: result == 0);
}

START_TEST(a_timeout_ends_however_often_a_stop_is_asked_for)
{
	pid_t child = pp_scene_fork(wait_for_timeout, _i);

	while (pp_stopper_request(pp_scene->stopper, child, child) != ESRCH) {
		pp_scene_await_release(child);
		g_usleep(1000);
	}
	ck_assert_int_eq(pp_scene_reap(child), 0);
}
END_TEST

static void work_and_wait(int unused)
{
	struct epoll_event event;
	int all = epoll_create1(0);

	(void)unused;
	while (pp_scene->step == 0) {
		CHILD_REQUIRE(epoll_wait(all, &event, 1, 0) == 0);
		CHILD_REQUIRE(in_sigtimedwait(0) == -1 && errno == EAGAIN);
		CHILD_REQUIRE(syscall(SYS_rt_sigtimedwait, &(uint64_t){ 0 }, NULL,
				      &(struct timespec){ .tv_nsec = 1 }, 8) == -1 &&
			      errno == EAGAIN);
	}
}

START_TEST(a_thread_that_keeps_entering_waits_never_gets_eintr)
{
	pid_t child = pp_scene_fork(work_and_wait, 0);

	pp_scene_stop_often(child, 300);
	pp_scene->step = 1;
	ck_assert_int_eq(pp_scene_reap(child), 0);
}
END_TEST

void pp_test_add(TCase *tests)
{
	int ring = (int)syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){ 0 });
	int count = G_N_ELEMENTS(waits) - (ring < 0);

	close(ring);
	tcase_add_checked_fixture(tests, pp_scene_set_up, pp_scene_tear_down);
	tcase_add_loop_test(tests, a_wait_outlasts_a_stop_and_ends_for_a_signal, 0, count);
	tcase_add_loop_test(tests, a_timeout_ends_however_often_a_stop_is_asked_for, 0, count);
	tcase_add_test(tests, a_thread_that_keeps_entering_waits_never_gets_eintr);
}
