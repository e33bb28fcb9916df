/* Waits in io_uring_enter are not interrupted, though the kernel fires timers inside that call.
 * sampled: main;wait_often
 */
#include "host.h"
#include <linux/io_uring.h>
#include <sys/syscall.h>
FRAME void wait_often(long ring)
{
	struct __kernel_timespec moment = { 0, 1000 };
	struct io_uring_getevents_arg wait = { .ts = (unsigned long)&moment };
	FOR_CPU_MS(400) {
		long result = syscall(SYS_io_uring_enter, ring, 0L, 1L,
				      (long)(IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG), &wait,
				      sizeof wait);
		/* Where io_uring is turned off there is no ring, and nothing to interrupt. */
		REQUIRE(result == -1 && (errno == ETIME || ring < 0));
		result = unseen_call6(SYS_io_uring_enter, ring, 0, 1,
				      IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG, (long)&wait,
				      sizeof wait);
		REQUIRE(result == -ETIME || ring < 0);
	}
}
int main(void)
{
	struct io_uring_params settings = { 0 };
	wait_often(syscall(SYS_io_uring_setup, 4, &settings));
	return 0;
}
