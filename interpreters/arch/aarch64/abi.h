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

/* The code of CPython 3.13's JIT gets no steps of its own. */
enum { PP_CPYTHON_TRAMPOLINE_BYTES = 0 };

/* Ruby's JIT code pushes a frame record, and then three registers of which each takes 16 bytes. */
enum { PP_RUBY_JIT_SAVED_BYTES = 56, PP_RUBY_JIT_HAS_RECORD = 1 };

#endif
