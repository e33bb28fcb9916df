/* A transfer that a stop cuts short is finished, and no byte is lost or sent twice. */
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <pty.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "tests/unit/support/stopped_child.h"
#include "tests/unit/support/testing.h"

enum { SIZE = 1 << 20, SMALL_BUFFER = 1 << 16, PART = 1000, MESSAGES = 3 };

static uint8_t sent[SIZE], received[SIZE];
static int childs_end, our_end;

static void set_up(void)
{
	for (size_t i = 0; i < SIZE; i++)
		sent[i] = (uint8_t)(i % 251);
}

static void take_ends(const int *ends)
{
	our_end = ends[0];
	childs_end = ends[1];
}

static void open_pipe(void)
{
	int ends[2];

	ck_assert_int_eq(pipe(ends), 0);
	take_ends(ends);
}

static void open_pair(int type)
{
	int ends[2];

	ck_assert_int_eq(socketpair(AF_UNIX, type, 0, ends), 0);
	setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &(int){ SMALL_BUFFER }, sizeof(int));
	take_ends(ends);
}

static void open_unix(void)
{
	open_pair(SOCK_STREAM);
}

static void open_tcp(void)
{
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	childs_end = socket(AF_INET, SOCK_STREAM, 0);
	setsockopt(listener, SOL_SOCKET, SO_RCVBUF, &(int){ SMALL_BUFFER }, sizeof(int));
	setsockopt(childs_end, SOL_SOCKET, SO_SNDBUF, &(int){ SMALL_BUFFER }, sizeof(int));
	ck_assert(bind(listener, (void *)&address, size) == 0 && listen(listener, 1) == 0 &&
		  getsockname(listener, (void *)&address, &size) == 0 &&
		  connect(childs_end, (void *)&address, size) == 0);
	our_end = accept(listener, NULL, NULL);
}

static void open_terminal(void)
{
	struct termios raw = { 0 };

	cfmakeraw(&raw);
	ck_assert_int_eq(openpty(&our_end, &childs_end, NULL, &raw, NULL), 0);
}

/* The kernel preserves the registers that hold a call's arguments. */
static long by_write(void)
{
#if defined(__x86_64__)
	long result = SYS_write, fd = childs_end, size = SIZE;
	const void *bytes = sent;

	__asm__ volatile("syscall"
			 : "+a"(result), "+D"(fd), "+S"(bytes), "+d"(size)
			 :
			 : "rcx", "r11", "memory", "cc");
	CHILD_REQUIRE(fd == childs_end);
#else
	register long x0 __asm__("x0") = childs_end, x2 __asm__("x2") = SIZE;
	register long x7 __asm__("x7") = PART, x8 __asm__("x8") = SYS_write;
	register const void *x1 __asm__("x1") = sent;

	__asm__ volatile("svc #0" : "+r"(x0), "+r"(x1), "+r"(x2), "+r"(x7), "+r"(x8) : : "memory");

	long result = x0, size = x2;
	const void *bytes = x1;

	CHILD_REQUIRE(x7 == PART && x8 == SYS_write);
#endif
	CHILD_REQUIRE(bytes == sent && size == SIZE);
	return result;
}

static struct iovec *split(uint8_t *bytes)
{
	static struct iovec vector[5];

	vector[0] = (struct iovec){ bytes, 7 };
	vector[1] = (struct iovec){ bytes + 7, SIZE / 2 - 7 };
	vector[3] = (struct iovec){ bytes + SIZE / 2, 1 };
	vector[4] = (struct iovec){ bytes + SIZE / 2 + 1, SIZE / 2 - 1 };
	return vector;
}

static long by_writev(void)
{
	return writev(childs_end, split(sent), 5);
}

static long by_send(void)
{
	return send(childs_end, sent, SIZE, 0);
}

static long by_sendmsg(void)
{
	return sendmsg(childs_end, &(struct msghdr){ .msg_iov = split(sent), .msg_iovlen = 5 }, 0);
}

static long by_sendfile(void)
{
	int file = memfd_create("sent", 0);
	off_t offset = 0;

	CHILD_REQUIRE(write(file, sent, SIZE) == SIZE);

	long result = sendfile(childs_end, file, &offset, SIZE);

	CHILD_REQUIRE(offset == result);
	return result;
}

/* It asks for more than the pipe has. */
static long by_splice(void)
{
	int ends[2];

	CHILD_REQUIRE(pipe(ends) == 0 && fcntl(ends[0], F_SETPIPE_SZ, SIZE) == SIZE);
	CHILD_REQUIRE(write(ends[1], sent, SIZE) == SIZE);
	return splice(ends[0], NULL, childs_end, NULL, SIZE + 1, 0);
}

static const struct {
	void (*open)(void);
	long (*send)(void);
	long number;
} sends[] = {
	{ open_pipe, by_write, SYS_write },	{ open_unix, by_write, SYS_write },
	{ open_tcp, by_write, SYS_write },	{ open_terminal, by_write, SYS_write },
	{ open_tcp, by_send, SYS_sendto },	{ open_tcp, by_sendfile, SYS_sendfile },
	{ open_unix, by_splice, SYS_splice },	{ open_pipe, by_writev, SYS_writev },
	{ open_unix, by_sendmsg, SYS_sendmsg },
};

enum { PIPE_WRITE, UNIX_WRITE, TCP_WRITE, FLAT_SENDS = 7 };

static void do_nothing(int signal)
{
	(void)signal;
}

static void send_once(int kind)
{
	close(our_end);
	signal(SIGUSR1, do_nothing); /* with SA_RESTART */
	pp_scene->count = (int)sends[kind].send();
}

static pid_t start_blocked_send(int kind)
{
	sends[kind].open();

	pid_t child = pp_scene_fork(send_once, kind);

	close(childs_end);
	pp_scene_await_call(child, sends[kind].number);
	return child;
}

static pid_t start_completion(int kind)
{
	pid_t child = start_blocked_send(kind);

	pp_scene_stop(child, child);
	pp_scene_await_call(child, sends[kind].number);
	ck_assert(pp_stopper_holds(pp_scene->stopper, child));
	return child;
}

/* Read until the child ends. It must have been told just what has arrived. */
static int drain(pid_t child)
{
	ssize_t size = 0, count = 1;

	while (count > 0) {
		pp_stopper_poll(pp_scene->stopper);
		if (poll(&(struct pollfd){ our_end, POLLIN, 0 }, 1, 1) == 1) {
			count = read(our_end, received + size, size < SIZE ? SIZE - size : 1);
			size += MAX(count, 0);
		}
	}
	ck_assert_int_eq(pp_scene_reap(child), 0);
	ck_assert_int_eq(pp_scene->count, size);
	ck_assert(memcmp(received, sent, size) == 0);
	return pp_scene->count;
}

START_TEST(a_blocked_send_is_finished)
{
	ck_assert_int_eq(drain(start_completion(_i)), SIZE);
}
END_TEST

START_TEST(meanwhile_the_thread_is_reported_where_it_was)
{
	pid_t child = start_completion(PIPE_WRITE);
	const struct pp_regs first = pp_scene->last.regs;
	struct pp_regs regs;

	pp_scene_stop(child, child);
	ck_assert_mem_eq(pp_scene->last.regs.value, first.value, sizeof(first.value));
	ck_assert(pp_stopper_own_regs(pp_scene->stopper, child, &regs));
	ck_assert_mem_eq(regs.value, first.value, sizeof(first.value));
	ck_assert_int_eq(drain(child), SIZE);
}
END_TEST

START_TEST(an_ignored_signal_does_not_end_it)
{
	pid_t child = start_completion(_i);

	kill(child, SIGWINCH);
	pp_scene_await_call(child, sends[_i].number);
	kill(child, SIGCONT);
	ck_assert_int_eq(drain(child), SIZE);
}
END_TEST

START_TEST(a_handled_signal_ends_it)
{
	pid_t child = start_completion(_i);

	kill(child, SIGUSR1);
	pp_scene_await_release(child);
	ck_assert_int_lt(drain(child), SIZE);
}
END_TEST

START_TEST(it_goes_on_after_the_stopper_is_freed)
{
	pid_t child = start_completion(_i);

	pp_scene_renew_stopper();
	ck_assert_int_eq(drain(child), SIZE);
}
END_TEST

static void trace_and_die(int child)
{
	pp_scene_stop(child, child);
	pp_scene_await_call(child, pp_scene->last.syscall);
	raise(SIGKILL);
}

START_TEST(the_count_is_true_after_the_tracer_is_killed)
{
	pid_t child = start_blocked_send(_i);

	ck_assert_int_eq(pp_scene_reap(pp_scene_fork(trace_and_die, child)), SIGKILL);

	int count = drain(child);

	ck_assert(count == SIZE || _i >= FLAT_SENDS);
}
END_TEST

START_TEST(a_socket_that_closes_meanwhile_raises_no_sigpipe)
{
	pid_t child = start_completion(UNIX_WRITE);

	shutdown(our_end, SHUT_RD);
	close(our_end);
	ck_assert_int_eq(pp_scene_reap(child), 0);
	ck_assert_int_gt(pp_scene->count, 0);
}
END_TEST

START_TEST(a_pipe_that_closes_meanwhile_raises_sigpipe)
{
	pid_t child = start_completion(PIPE_WRITE);

	close(our_end);
	ck_assert_int_eq(pp_scene_reap(child), SIGPIPE);
}
END_TEST

static void receive_all(int number)
{
	struct msghdr message = { .msg_iov = split(received), .msg_iovlen = 5 };

	CHILD_REQUIRE((number == SYS_recvmsg
			       ? recvmsg(childs_end, &message, MSG_WAITALL)
			       : recv(childs_end, received, SIZE, MSG_WAITALL)) == SIZE);
	CHILD_REQUIRE(memcmp(received, sent, SIZE) == 0);
}

START_TEST(msg_waitall_gets_all)
{
	int number = _i % 2 ? SYS_recvmsg : SYS_recvfrom;

	(_i / 2 ? open_tcp : open_unix)();
	ck_assert_int_eq(write(our_end, sent, PART), PART);

	pid_t child = pp_scene_fork(receive_all, number);

	close(childs_end);
	pp_scene_await_call(child, number);
	pp_scene_stop(child, child);
	for (ssize_t size = PART; size < SIZE; g_usleep(100)) {
		ssize_t count = send(our_end, sent + size, SIZE - size, MSG_DONTWAIT);

		size += MAX(count, 0);
		pp_stopper_poll(pp_scene->stopper);
	}
	ck_assert_int_eq(pp_scene_reap(child), 0);
}
END_TEST

static void receive_messages(int unused)
{
	struct mmsghdr messages[MESSAGES] = { 0 };
	struct iovec bytes[MESSAGES];

	(void)unused;
	for (int i = 0; i < MESSAGES; i++) {
		bytes[i] = (struct iovec){ received + i, 1 };
		messages[i].msg_hdr = (struct msghdr){ .msg_iov = bytes + i, .msg_iovlen = 1 };
	}
	CHILD_REQUIRE(recvmmsg(childs_end, messages, MESSAGES, 0, NULL) == MESSAGES);
	CHILD_REQUIRE(memcmp(received, sent, MESSAGES) == 0);
}

START_TEST(recvmmsg_gets_all)
{
	open_pair(SOCK_DGRAM);
	ck_assert_int_eq(write(our_end, sent, 1), 1);

	pid_t child = pp_scene_fork(receive_messages, 0);

	pp_scene_await_call(child, SYS_recvmmsg);
	pp_scene_stop(child, child);
	for (int i = 1; i < MESSAGES; i++)
		ck_assert_int_eq(write(our_end, sent + i, 1), 1);
	ck_assert_int_eq(pp_scene_reap(child), 0);
}
END_TEST

/* Calls that a stop cuts short as they run, and calls that are short anyway and must not block. */
static void keep_transferring(int unused)
{
	int zero = open("/dev/zero", O_RDONLY), random = open("/dev/urandom", O_RDONLY);
	int file = memfd_create("sent", 0), copy = memfd_create("copy", 0), ends[2], pair[2];

	(void)unused;
	CHILD_REQUIRE(write(file, sent, SIZE) == SIZE && pipe(ends) == 0);
	CHILD_REQUIRE(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) == 0);
	while (pp_scene->step == 0) {
		memset(received, 1, SIZE);
		CHILD_REQUIRE(readv(zero, split(received), 5) == SIZE &&
			      !memchr(received, 1, SIZE));
		CHILD_REQUIRE(read(random, received, SMALL_BUFFER) == SMALL_BUFFER);
		CHILD_REQUIRE(syscall(SYS_getrandom, received, SMALL_BUFFER, 0) == SMALL_BUFFER);
		CHILD_REQUIRE(lseek(copy, 0, SEEK_SET) == 0 &&
			      sendfile(copy, file, &(off_t){ 0 }, SIZE + 1) == SIZE);
		CHILD_REQUIRE(write(ends[1], sent, PART) == PART &&
			      read(ends[0], received, SIZE) == PART);
		CHILD_REQUIRE(write(pair[1], sent, SMALL_BUFFER) == SMALL_BUFFER &&
			      recv(pair[0], received, SIZE, MSG_WAITALL) == SMALL_BUFFER);
	}
}

START_TEST(running_transfers_come_out_as_without_stops)
{
	pid_t child = pp_scene_fork(keep_transferring, 0);

	pp_scene_stop_often(child, 1000);
	pp_scene->step = 1;
	ck_assert_int_eq(pp_scene_reap(child), 0);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_checked_fixture(tests, pp_scene_set_up, pp_scene_tear_down);
	tcase_add_checked_fixture(tests, set_up, NULL);
	tcase_add_loop_test(tests, a_blocked_send_is_finished, 0, G_N_ELEMENTS(sends));
	tcase_add_test(tests, meanwhile_the_thread_is_reported_where_it_was);
	tcase_add_loop_test(tests, an_ignored_signal_does_not_end_it, 0, G_N_ELEMENTS(sends));
	tcase_add_loop_test(tests, a_handled_signal_ends_it, 0, G_N_ELEMENTS(sends));
	tcase_add_loop_test(tests, it_goes_on_after_the_stopper_is_freed, 0, TCP_WRITE + 1);
	tcase_add_loop_test(tests, the_count_is_true_after_the_tracer_is_killed, 0,
			    G_N_ELEMENTS(sends));
	tcase_add_test(tests, a_socket_that_closes_meanwhile_raises_no_sigpipe);
	tcase_add_test(tests, a_pipe_that_closes_meanwhile_raises_sigpipe);
	tcase_add_loop_test(tests, msg_waitall_gets_all, 0, 4);
	tcase_add_test(tests, recvmmsg_gets_all);
	tcase_add_test(tests, running_transfers_come_out_as_without_stops);
}
