/* The definitions that the library's interposed functions hide. */
#ifndef PP_PRELOAD_HOST_LIBC_INTERPOSE_H
#define PP_PRELOAD_HOST_LIBC_INTERPOSE_H

#include "preload/signal_safe/base/sys.h"

struct pp_real_function {
	const char *name, *version;
	void *_Atomic address;
};

/* At file scope, once for each function. PP_REAL(name) can then be called like `name`. */
#define PP_INTERPOSE(name) PP_INTERPOSE_VERSION(name, NULL)

/* For a function whose first version in libc behaves differently from today's `version`. */
#define PP_INTERPOSE_VERSION(name, version)                                                        \
	static struct pp_real_function next_##name                                                 \
		__attribute__((section("pp_real_function"), used, aligned(8))) = { #name, version, \
										   NULL }
#define PP_REAL(name) ((__typeof__(&(name)))pp_real_address(&next_##name))

/* Export an interposed function under another of libc's names for it. */
#define PP_ALIAS(alias, name)                                                                      \
	__asm__(".globl " #alias "\n.type " #alias ", @function\n.set " #alias ", " #name)

void *pp_real_address(struct pp_real_function *next);

/* Look them all up, since that is not safe in a signal handler or a vfork child. */
void pp_real_resolve_all(void);

#endif
