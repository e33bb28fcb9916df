/* What libc and the interpreters lay out in a way of their own on arm64. */
#ifndef PP_INTERPRETERS_ARCH_AARCH64_ABI_H
#define PP_INTERPRETERS_ARCH_AARCH64_ABI_H

enum {
	/* A thread's pointer follows its struct pthread, which no libc makes larger. */
	PP_THREAD_POINTER_REACH = 2560,
	/* glibc's struct pthread begins with padding. */
	PP_GLIBC_PTHREAD_HEADER_SIZE = 192,
	PP_MUSL_TID_OFFSET = 32,
};

#endif
