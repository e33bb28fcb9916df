/* Functions that glibc 2.17 lacks. Each is libc's where there is one, and else the system call. */
#include <sys/syscall.h>

#pragma weak _Fork
#pragma weak closefrom
#pragma weak memfd_create
#pragma weak pkey_alloc
#pragma weak pkey_mprotect
#pragma weak tgkill

#define OR_CALL(name, ...) (name ? name(__VA_ARGS__) : syscall(SYS_##name, __VA_ARGS__))
#define memfd_create(...) OR_CALL(memfd_create, __VA_ARGS__)
#define pkey_alloc(...) OR_CALL(pkey_alloc, __VA_ARGS__)
#define tgkill(...) OR_CALL(tgkill, __VA_ARGS__)
#define pkey_mprotect(address, size, protection, key)                                              \
	((key) < 0 ? mprotect(address, size, protection)                                           \
		   : OR_CALL(pkey_mprotect, address, size, protection, key))
#define _Fork() (_Fork ? _Fork() : syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0))

INLINE void close_from(int first)
{
	if (closefrom)
		closefrom(first);
	for (int fd = first; !closefrom && fd < 1024; fd++)
		close(fd);
}
