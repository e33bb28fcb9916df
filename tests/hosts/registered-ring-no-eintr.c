/* Waits on a registered io_uring, made through syscall(), are not interrupted.
 * linux: 5.18
 * sampled: main;afterwards
 */
#include "host.h"
#include <linux/io_uring.h>
#include <sys/syscall.h>
FRAME void afterwards(void)
{
	BURN(100);
}
int main(void)
{
	struct io_uring_params settings = { 0 };
	struct io_uring_rsrc_update ring = { .offset = -1U,
					     .data = syscall(SYS_io_uring_setup, 4, &settings) };
	struct __kernel_timespec moment = { 0, 1000 };
	struct io_uring_getevents_arg wait = { .ts = (unsigned long)&moment };
	REQUIRE(syscall(SYS_io_uring_register, ring.data, IORING_REGISTER_RING_FDS, &ring, 1L) ==
		1);
	FOR_CPU_MS(1000)
		REQUIRE(syscall(SYS_io_uring_enter, (long)ring.offset, 0L, 1L,
				(long)(IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG |
				       IORING_ENTER_REGISTERED_RING),
				&wait, sizeof wait) == -1 &&
			errno == ETIME);
	afterwards();
	return 0;
}
