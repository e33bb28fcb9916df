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

/* The trampoline of CPython 3.13's JIT has a return address, six registers and padding. */
enum { PP_CPYTHON_TRAMPOLINE_BYTES = 64 };

/* Ruby's JIT code saves three registers. Below its return address may be a frame record. */
enum { PP_RUBY_JIT_SAVED_BYTES = 24, PP_RUBY_JIT_HAS_RECORD = 0 };

#endif
