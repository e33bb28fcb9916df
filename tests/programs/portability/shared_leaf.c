/* With LIBRARY, a libc that makes all its waits in the same functions, as glibc 2.41 does. */
#include "host.h"

#include <sys/syscall.h>

#ifdef LIBRARY
static FRAME long __syscall_cancel_arch(long number, long a, long b, long c)
{
	return unseen_call(number, a, b, c, 0);
}

static FRAME long __syscall_cancel(long number, long a, long b, long c)
{
	return __syscall_cancel_arch(number, a, b, c);
}

void its_sleep(struct timespec time)
{
	__syscall_cancel(SYS_nanosleep, (long)&time, 0, 0);
}

void its_poll(struct timespec time)
{
	__syscall_cancel(SYS_ppoll, 0, 0, (long)&time);
}
#else
void its_sleep(struct timespec time), its_poll(struct timespec time);

int main(void)
{
	its_sleep((struct timespec){ 0, 400000000 });
	its_poll((struct timespec){ 0, 400000000 });
	return 0;
}
#endif
