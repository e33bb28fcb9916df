/* What libc and the interpreters lay out in a way of their own on x86-64. */
#ifndef PP_INTERPRETERS_ARCH_X86_64_ABI_H
#define PP_INTERPRETERS_ARCH_X86_64_ABI_H

enum {
	/* A thread's pointer is its pthread_t. */
	PP_THREAD_POINTER_REACH = 0,
	/* glibc's struct pthread begins with tcbhead_t. */
	PP_GLIBC_PTHREAD_HEADER_SIZE = 704,
	PP_MUSL_TID_OFFSET = 48,
};

#endif
