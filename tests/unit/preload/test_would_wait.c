/* Which system calls would wait, and so may be made to fail with EINTR before they have begun. */
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "preload/signal_safe/handler/would_wait.h"
#include "tests/unit/support/testing.h"

#define WOULD_WAIT(name, ...)                                                                      \
	pp_call_would_wait(&(struct pp_context_call){ SYS_##name, { __VA_ARGS__ } })

START_TEST(a_read_waits_until_there_is_something_or_the_end)
{
	int ends[2];
	char byte;

	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
	ck_assert(WOULD_WAIT(read, ends[0]) && WOULD_WAIT(recvfrom, ends[0]));
	ck_assert(!WOULD_WAIT(recvfrom, ends[0], 0, 0, MSG_DONTWAIT));
	ck_assert(!WOULD_WAIT(recvmsg, ends[0], 0, MSG_DONTWAIT));
	ck_assert_int_eq(write(ends[1], "", 1), 1);
	ck_assert(!WOULD_WAIT(read, ends[0]));
	ck_assert_int_eq(read(ends[0], &byte, 1), 1);
	close(ends[1]);
	ck_assert(!WOULD_WAIT(read, ends[0]));
	close(ends[0]);
	ck_assert(!WOULD_WAIT(read, ends[0]));
}
END_TEST

START_TEST(a_write_waits_for_room_unless_the_descriptor_never_does)
{
	static const char bytes[4096];
	int ends[2];

	ck_assert_int_eq(pipe(ends), 0);
	ck_assert(!WOULD_WAIT(write, ends[1]));
	fcntl(ends[1], F_SETFL, O_NONBLOCK);
	while (write(ends[1], bytes, sizeof(bytes)) > 0)
		continue;
	ck_assert(!WOULD_WAIT(write, ends[1]));
	fcntl(ends[1], F_SETFL, 0);
	ck_assert(WOULD_WAIT(write, ends[1]));
	close(ends[0]);
	close(ends[1]);
}
END_TEST

START_TEST(other_calls_wait_by_their_arguments)
{
	ck_assert(WOULD_WAIT(futex, 0, FUTEX_WAIT_BITSET_PRIVATE | FUTEX_CLOCK_REALTIME));
	ck_assert(!WOULD_WAIT(futex, 0, FUTEX_WAKE_PRIVATE));
	ck_assert(WOULD_WAIT(wait4, -1) && !WOULD_WAIT(wait4, -1, 0, WNOHANG));
	ck_assert(WOULD_WAIT(flock, 0, LOCK_EX) && !WOULD_WAIT(flock, 0, LOCK_UN));
	ck_assert(WOULD_WAIT(fcntl, 0, F_SETLKW) && !WOULD_WAIT(fcntl, 0, F_GETFD));
	ck_assert(!WOULD_WAIT(openat, AT_FDCWD, (long)"/dev/null", O_RDONLY));
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_test(tests, a_read_waits_until_there_is_something_or_the_end);
	tcase_add_test(tests, a_write_waits_for_room_unless_the_descriptor_never_does);
	tcase_add_test(tests, other_calls_wait_by_their_arguments);
}
